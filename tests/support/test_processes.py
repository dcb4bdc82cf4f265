import os
import time

import pytest
from helpers import wait_until

from dred.support.processes import helping


def sign(path):
    """Stands in for a result. Items named `bad` raise, and `fatal` ones end their helper."""
    with path.open("a") as file:
        file.write(f"{os.getpid()}\n")
    if path.name == "bad":
        raise ValueError
    if path.name == "fatal":
        os._exit(1)
    if path.name == "endless":
        time.sleep(600)


def test_helpers_take_each_item_once_from_the_back_and_pass_over_errors(tmp_path):
    paths = [tmp_path / name for name in ("mine", "a", "bad", "b", "c")]
    with helping(sign, paths, 2) as reach:
        reach(0)
        wait_until(paths[1].exists)
        reach(1)
        assert not paths[0].exists()
        signatures = [path.read_text().split() for path in paths[1:]]
    assert all(len(found) == 1 and found != [str(os.getpid())] for found in signatures)


def test_the_caller_goes_on_when_a_helper_dies(tmp_path):
    paths = [tmp_path / name for name in ("a", "b", "fatal")]
    with helping(sign, paths, 1) as reach:
        wait_until(paths[2].exists)
        assert [reach(position) for position in range(3)] == [0, 1, 2]
    assert [path.exists() for path in paths] == [False, False, True]


def test_no_helper_outlives_the_block(tmp_path):
    path = tmp_path / "endless"
    with helping(sign, [path], 1):
        wait_until(lambda: path.exists() and path.read_text())
    with pytest.raises(ProcessLookupError):
        os.kill(int(path.read_text()), 0)
