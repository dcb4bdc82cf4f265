"""Telling that a report is up to date, without loading torch or any run."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import dred
from dred.support.errors import DredError
from dred.support.files import fingerprint, read_json, write_json
from dred.support.folders import is_intact
from dred.support.types import Config


class Stamp:
    """A hash of a report's settings, and of the size and times of every file that it reads."""

    def __init__(self, out: Path, runs: Path, settings: Config):
        self._out, self._runs, self._settings = out, runs, settings
        self._file = out / ".cache/inputs.json"
        self._at_start = self._hash(())

    def _hash(self, datasets: Iterable[str]) -> str:
        files = [*self._runs.glob("[!.]*"), *self._runs.glob("*/*")]
        files += [file for path in map(Path, datasets) for file in (path, *path.glob("*"))]
        found = {str(f): f.stat() for f in files if f.is_file() and not f.is_relative_to(self._out)}
        times = {name: (s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in found.items()}
        return fingerprint([dred.__version__, str(Path.cwd()), self._settings, times])

    def holds(self) -> bool:
        with suppress(DredError, KeyError, TypeError):
            last = read_json(self._file)
            return last["stamp"] == self._hash(last["inputs"]) and is_intact(self._out)
        return False

    def write(self, datasets: list[Path] | None) -> None:
        """It will not hold if `datasets` is None, or if a run changed while it was being read."""
        inputs = sorted(set(map(str, datasets or ())))
        is_current = datasets is not None and self._at_start == self._hash(())
        write_json(self._file, {"inputs": inputs, "stamp": is_current and self._hash(inputs)})
