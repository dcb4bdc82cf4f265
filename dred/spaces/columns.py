"""A user's table of levels, as columns."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dred.data.dataset import MANIFEST, SPLITS, StoredDataset
from dred.data.tables import MAX_ROWS, NUMBER, Table, read_table
from dred.support.errors import DredError
from dred.support.types import Array

LABELS = ("split", "structure")
_NAME = re.compile(r"[^\W\d][\w.]*")
_ROW_NUMBERS = re.compile(r"(Unnamed: \d+)?")  # as pandas writes and then reads its index
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def _is_header(cells: Sequence[str]) -> bool:
    return any(map(_NAME.fullmatch, cells)) and not any(map(NUMBER.fullmatch, cells))


class Columns:
    """Names are matched whatever their case. `source` names the table in messages."""

    def __init__(self, table: Any, unnamed: Sequence[str]):
        """An array has no names of its own, and gets `unnamed`."""
        self.source = str(table) if isinstance(table, Path) else "levels"
        if isinstance(table, Path) and (table / MANIFEST).is_file():
            levels = StoredDataset(table).read()
            numeric = levels.to_frame().select_dtypes("float")
            table = numeric if len(numeric.columns) else {"seed": levels.data[:, 0]}
        if isinstance(table, Path):
            self._table = read_table(table, _is_header, "the names of its columns", last=True)
        else:
            self._table = _in_memory(table, unnamed)
        names = [name for name in self._table.names if not _ROW_NUMBERS.fullmatch(name)]
        self.names = [name.lower() if name.lower() in LABELS else name for name in names]
        if repeated := [name for name in self.names if self.names.count(name) > 1]:
            raise DredError(f"{self.source} has two columns called {repeated[0]}")
        for column, name in enumerate(self._table.names):
            if column and not name and any(row[column] for row in self._table.rows):
                raise DredError(f"{self.source}: column {column + 1} has values and no name")

    def find(self, name: str) -> str | None:
        alike = [other for other in self.names if other.lower() == name.lower()]
        return name if name in alike else alike[0] if alike else None

    def text(self, name: str) -> list[str]:
        names = self._table.names
        column = (
            names.index(name) if name in names else [n.lower() for n in names].index(name.lower())
        )
        return [row[column] for row in self._table.rows]

    def place(self, row: int) -> str:
        return self._table.places[row]

    def numbers(self, name: str, whole: bool = False) -> Array:
        if self.find(name) is None:
            raise DredError(f"{self.source} has no column {name}: it has {', '.join(self.names)}")
        cells = self.text(name)
        pattern = re.compile(r"\+?\d{1,18}([.,]0)?") if whole else NUMBER
        for row, cell in enumerate(cells):
            if not pattern.fullmatch(cell) or not np.isfinite(float(cell.replace(",", "."))):
                kind = "a whole number from 0" if whole else "a number"
                raise DredError(f"{self.place(row)}: {name} is {cell!r:.40}, and should be {kind}")
        commas = [row for row, cell in enumerate(cells) if "," in cell]
        dotted = any("." in cell for cell in cells)
        if commas and (dotted or not self._has_decimal_commas()):
            raise DredError(
                f"{self.place(commas[0])}: in {cells[commas[0]]}, the comma may mark thousands or "
                "decimals: write plain digits and a decimal point"
            )
        if whole:
            return np.array([int(re.split("[.,]", cell)[0]) for cell in cells], np.int64)
        return np.array([cell.replace(",", ".") for cell in cells], np.float64) + 0.0  # no -0.0

    def _has_decimal_commas(self) -> bool:
        """Whether some number's comma cannot be a thousands mark."""
        cells = (cell for row in self._table.rows for cell in row if "," in cell)
        return any(NUMBER.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells)

    def is_text(self, name: str) -> bool:
        return not any(map(NUMBER.fullmatch, self.text(name)))

    def splits(self) -> list[str]:
        splits = [cell.lower() for cell in self.text("split")]
        for row, split in enumerate(splits):
            if split not in SPLITS:
                raise DredError(
                    f"{self.place(row)}: split is {split!r}, and should be train or test"
                )
        return splits


def _in_memory(table: Any, unnamed: Sequence[str]) -> Table:
    try:
        named = isinstance(table, pd.DataFrame | dict)
        frame = pd.DataFrame(table) if named else pd.DataFrame(np.asarray(table), columns=unnamed)
    except (TypeError, ValueError):
        raise DredError(f"levels should be a table with the columns {', '.join(unnamed)}") from None
    if not 0 < len(frame) <= MAX_ROWS:
        raise DredError(f"levels has {len(frame):,} rows, and should have 1 to {MAX_ROWS:,}")
    rows = [list(map(str, row)) for row in frame.itertuples(index=False)]
    places = [f"levels, row {number + 1}" for number in range(len(rows))]
    return Table([str(name).strip() for name in frame.columns], rows, places)
