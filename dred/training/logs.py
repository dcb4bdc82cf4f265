"""`logs.csv`, and its optional copy in TensorBoard."""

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


class Log:
    """One row an update.

    Opening it drops the rows past `rows`, which a resumed run writes again.
    """

    def __init__(self, path: Path, rows: int, tensorboard: bool):
        self.path, self.rows = path, rows
        self.columns: list[str] = []
        self.board = _board(path.parent / "tensorboard", rows + 1) if tensorboard else None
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
        if self.board:
            for name, value in known.items():
                self.board.add_scalar(name, value, row["update"])

    def sync(self) -> None:
        """Make the rows durable; a checkpoint must never be ahead of them."""
        with self._appending() as file:
            os.fsync(file.fileno())
        if self.board:
            self.board.flush()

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


def _board(folder: Path, first_update: int) -> Any:
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError as error:
        raise DredError("tensorboard=true needs TensorBoard: pip install tensorboard") from error
    return SummaryWriter(str(folder), purge_step=first_update)
