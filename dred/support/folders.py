"""Folders of results that users may also keep files in."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dred.support.files import (
    checksum,
    names_in,
    read_json,
    refuse_foreign,
    replace_files,
    write_json,
)

RECORD = ".dred.json"
_NEXT = ".dred.next"  # a complete set of new files, on their way into the folder


@contextmanager
def publishing(folder: Path, unrecorded: Callable[[Path], bool]) -> Iterator[Path]:
    """Yield a scratch folder whose files, once all are written, replace dred's own in `folder`.

    A record there says which those are. Without one, `unrecorded(folder)` tells whether an earlier
    release wrote the folder, so that files of the same names are its.

    One rename decides between the old files and the new. If the process is killed after it,
    `latest` finds the new ones, and the next call moves them in.
    """
    folder.mkdir(parents=True, exist_ok=True)
    _move_in(folder)
    staging = Path(tempfile.mkdtemp(".tmp", ".dred.", folder))
    try:
        yield staging
        names = names_in(staging)
        if not (folder / RECORD).is_file() and unrecorded(folder):
            _write_record(folder, [name for name in names if (folder / name).is_file()])
        refuse_foreign(folder, names, _unchanged(folder))
        _write_record(staging, names)
        staging.rename(folder / _NEXT)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    _move_in(folder)


def latest(folder: Path, name: str) -> Path:
    """Where the file `name` of the last publication is."""
    return path if (path := folder / _NEXT / name).exists() else folder / name


def _move_in(folder: Path) -> None:
    """Each step can be repeated. The old record says what may be replaced, so it goes last."""
    new = folder / _NEXT
    if (new / RECORD).is_file() and not new.is_symlink():
        old = _unchanged(folder)
        for name in old - read_json(new / RECORD).keys():
            (folder / name).unlink()
        replace_files(new, folder, {RECORD, *old.intersection(names_in(new))}, last=RECORD)
    shutil.rmtree(new, ignore_errors=True)


def _write_record(folder: Path, names: list[str]) -> None:
    write_json(folder / RECORD, {name: checksum(folder / name) for name in names})


def _unchanged(folder: Path) -> set[str]:
    """The files that are as the record says."""
    sums = read_json(folder / RECORD) if (folder / RECORD).is_file() else {}
    present = (name for name in names_in(folder) if name in sums)
    return {name for name in present if checksum(folder / name) == sums[name]}


def is_intact(folder: Path) -> bool:
    """Whether every file that the record names is as it was written."""
    found = _unchanged(folder)
    return bool(found) and found == read_json(folder / RECORD).keys()


def begins_with(path: Path, start: str) -> bool:
    """Whether `path` is a file that begins so, as one that dred wrote would."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(start)) == start.encode()
