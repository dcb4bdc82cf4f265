"""`logs.csv`."""

import csv
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from dred.support.errors import DredError
from dred.support.files import atomic
from dred.support.types import Stats
from dred.training.callbacks import Callback, TensorBoard


class LogFile:
    """One row an update.

    Opening it drops the rows past `rows`, which a resumed run writes again.
    """

    def __init__(self, path: Path, rows: int, tensorboard: bool = False):
        self.path, self.rows = path, rows
        self.columns: list[str] = []
        self.board = TensorBoard() if tensorboard else Callback()
        self.board.on_start(path.parent, {}, rows)
        if path.exists():
            self._rewrite([])

    def write(self, row: Stats) -> None:
        if added := [name for name in row if name not in self.columns]:
            self._rewrite(added)
        known = {name: value for name, value in row.items() if not math.isnan(value)}
        text = {
            name: value if isinstance(value, int) else f"{value:.6g}"
            for name, value in known.items()
        }
        with self._appending() as file:
            csv.DictWriter(file, self.columns, lineterminator="\n").writerow(text)
        self.rows += 1
        self.board.on_update(row)

    def sync(self) -> None:
        """Make the rows durable; a checkpoint must never be ahead of them."""
        with self._appending() as file:
            os.fsync(file.fileno())

    @contextmanager
    def _appending(self) -> Iterator[Any]:
        try:
            with self.path.open("a", newline="") as file:
                yield file
        except OSError as error:
            raise DredError(f"cannot write {self.path}: {error.strerror}") from error

    def _rewrite(self, added: list[str]) -> None:
        self.path.touch()
        with (
            atomic(self.path) as scratch,
            scratch.open("w", newline="") as new,
            self.path.open(newline="") as old,
        ):
            reader = csv.DictReader(old)
            self.columns = [*(reader.fieldnames or ()), *added]
            writer = csv.DictWriter(new, self.columns, lineterminator="\n")
            if self.columns:
                writer.writeheader()
            writer.writerows(islice(reader, self.rows))
