"""Reading text, and locking a folder."""

import filelock
import pytest

from dred import DredError
from dred.support.files import read_text

TRAIN = "train method=plr updates=2"


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("one\r\ntwo\rcaf\xe9".encode("latin-1"), "line 3: not valid UTF-8"),
        ("one\ntwo".encode("utf-16") + b"\x00\xd8x\x00", "line 2: not valid UTF-16"),
    ],
)
def test_text_that_is_not_valid_in_its_encoding_is_refused(tmp_path, saved, message):
    (tmp_path / "notes.txt").write_bytes(saved)
    with pytest.raises(DredError, match=f"notes.txt, {message}"):
        read_text(tmp_path / "notes.txt")


def test_a_file_system_without_locks_is_named(cli, monkeypatch):
    def unsupported(*_, **__):
        raise NotImplementedError("no flock")

    monkeypatch.setattr(filelock.FileLock, "acquire", unsupported)
    assert "file system with flock" in cli.fails(TRAIN)
