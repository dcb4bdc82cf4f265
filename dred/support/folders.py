"""Folders of results that users may also keep files in."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dred.support.files import checksum, names_in, read_json, replace_files, write_json

RECORD = ".dred.json"


@contextmanager
def publishing(folder: Path, unrecorded: Callable[[Path], bool]) -> Iterator[Path]:
    """Yield a scratch folder whose files, once all are written, replace dred's own in `folder`.

    A record there says which those are. Without one, `unrecorded(folder)` tells whether an earlier
    release wrote the folder, so that files of the same names are its.
    """
    folder.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(".tmp", ".dred.", folder))
    try:
        yield staging
        names = names_in(staging)
        if (folder / RECORD).is_file():
            sums = read_json(folder / RECORD)
            present = (name for name in names_in(folder) if name in sums)
            owned = [RECORD, *(name for name in present if checksum(folder / name) == sums[name])]
        else:
            owned = names if unrecorded(folder) else []
        write_json(staging / RECORD, {name: checksum(staging / name) for name in names})
        replace_files(staging, folder, owned, last=RECORD)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def is_intact(folder: Path) -> bool:
    """Whether every file that the record names is as it was written."""
    sums = read_json(folder / RECORD) if (folder / RECORD).is_file() else {}
    present = (name for name in names_in(folder) if name in sums)
    return bool(sums) and sums == {name: checksum(folder / name) for name in present}


def begins_with(path: Path, start: str) -> bool:
    """Whether `path` is a file that begins so, as one that dred wrote would."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(start)) == start.encode()
