"""A user's table of levels, as columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dred.core.levels import Levels
from dred.data.csv_headers import MISSING, NUMBER
from dred.data.splits import labels_in, split_column
from dred.data.tables import MAX_ROWS, as_text, frame_table, named_columns, place, read_table
from dred.spaces.kinds import LARGEST_WHOLE, SWITCH, Choice, Kind, Real, Whole, part_of
from dred.support.errors import DredError
from dred.support.types import Array

if TYPE_CHECKING:
    import pandas as pd

LABELS = ("split", "structure")
NOTES = (*LABELS, "instruction")
"""Columns that describe a level, and are no part of it."""
MOST_CATEGORIES, _MOST_UNREPEATED = 64, 12
_REMARKS = re.compile(r"id|name|(note|comment|remark|description)s?", re.IGNORECASE)
_NUMBERING = re.compile(r"id|index|level_0", re.IGNORECASE)  # the last two from `reset_index`
_RESERVED = ("level", "level_id", "origin", "depth", "solvable")
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)*")  # as pandas writes and then reads its index
_WHOLE = re.compile(r"[-+]?\d+")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_DRESSED = re.compile(
    r"[-+(]?[$€£¥] ?[-+]?\d[\d.,]*\)?|[-+]?\d[\d.,]*\s*[%‰°$€£¥].?|[-+]?\d*[.,]\d+\s*[^\W\d][\w/]*"
    r"|[-+]?\d+\s[^\W\d][\w/]*|[-+]?\d{1,3}([\s'\u2019_.,]\d{3})+([.,]\d+)?|\u2212[\d.,]+|\([\d.,]+\)"
)
"""Numbers with a unit, a currency, grouped digits or an accountant's sign."""
_WORDS = {"true": 1, "yes": 1, "on": 1, "false": 0, "no": 0, "off": 0}
_SWITCHES = _WORDS | {"t": 1, "y": 1, "f": 0, "n": 0}


def plain(name: str) -> str:
    """What is left of a name when its case and spacing do not count."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


class Columns:
    """Names are matched whatever their case and spacing. `source` names the table in messages."""

    def __init__(self, table: Any, unnamed: Sequence[str], needed: Sequence[str] = ()):
        """An array has no names of its own, and gets `unnamed`. A file must have those `needed`."""
        self.source = "levels"
        self.stored: Levels | None = None
        """The levels themselves, if the table is a dataset's folder."""
        self._choices: dict[str, Choice] = {}
        if isinstance(table, str | PathLike):
            path = Path(table).expanduser()
            self.source = str(path)
            table = (
                _in_memory(self._unpack(path), ()) if path.is_dir() else read_table(path, needed)
            )
        else:
            table = _in_memory(table, unnamed)
        self._table = table = named_columns(table)
        self.notes: list[str] = table.attrs["notes"]
        self._cells: dict[str, list[str]] = {}
        for column, (name, texts) in enumerate(as_text(table).items()):
            name, cells = str(name), texts.tolist()
            name = name.lower() if name.lower() in NOTES else name
            if name in self._cells:
                raise DredError(f"{self.source} has two columns called {name}")
            if not _UNNAMED.fullmatch(name):
                self._cells[name] = cells
            elif column and any(cells) and not all(map(str.isdigit, cells)):
                raise DredError(f"{self.source}: column {column + 1} has values and no name")
        self.names = list(self._cells)
        self.labels = labels_in({name: column.tolist() for name, column in table.items()})
        if self.stored is not None:
            self.labels = {"split": self.stored.column("split", "train").tolist()}
        self.splits = split_column(self.labels, len(table), self.place)
        """[rows] of `train`, `validation` or `test`."""

    def _unpack(self, folder: Path) -> dict[str, Any]:
        """A dataset's parameters, from the `metrics` that were stored with its levels."""
        from dred.data.dataset import StoredDataset

        self.stored = levels = StoredDataset(folder).read()
        table: dict[str, Any] = {}
        categories: dict[str, list[str]] = {}
        for name, column in levels.info.items():
            if column.dtype == bool and "=" in name:
                name, _, category = name.partition("=")
                categories.setdefault(name, []).append(category)
                table[name] = np.where(column, category, table.get(name, ""))
            elif column.dtype.kind in "fb" and name != "solvable":
                table[name] = column
        self._choices = {name: Choice(*map(_typed, texts)) for name, texts in categories.items()}
        return table or {"seed": levels.data[:, 0]}

    def find(self, name: str) -> str | None:
        alike = [other for other in self.names if plain(other) == plain(name)]
        return name if name in alike else alike[0] if alike else None

    def text(self, name: str) -> list[str]:
        if (found := self.find(name)) is None:
            raise DredError(f"{self.source} has no column {name}: it has {', '.join(self.names)}")
        return self._cells[found]

    def place(self, row: int) -> str:
        return place(self._table, row)

    def refusal(self, name: str, row: int, reason: str) -> DredError:
        return DredError(f"{self.place(row)}: {name} is {self.text(name)[row]!r:.40}, {reason}")

    def _some(self, name: str, rows: Array | None) -> dict[int, str]:
        """The cells of `rows`, or all. With no rows, the column need not be there."""
        if rows is None:
            return dict(enumerate(self.text(name)))
        cells = self.text(name) if len(rows) else []
        return {row: cells[row] for row in rows.tolist()}

    def check_blank(self, name: str, rows: Array) -> None:
        """Refuse a value in `rows`, whose branches lack that parameter."""
        for row, cell in self._some(name, rows if self.find(name) else rows[:0]).items():
            if not MISSING.fullmatch(cell):
                raise self.refusal(
                    name, row, f"and this row's branch has no {name}: leave it blank"
                )

    def numbers(self, name: str, whole: bool = False, rows: Array | None = None) -> Array:
        """[rows] float64, or int64 from 0 if `whole`."""
        by_row = self._some(name, rows)
        cells = by_row.values()
        pattern = re.compile(r"\+?\d{1,19}([.,]00?)?") if whole else NUMBER
        for row, cell in by_row.items():
            if not pattern.fullmatch(cell) or not np.isfinite(float(cell.replace(",", "."))):
                kind = "a whole number from 0" if whole else "a number"
                raise self.refusal(name, row, f"and should be {kind}")
            if len(cell) > 15 and _is_inexact(cell, whole):
                raise self.refusal(name, row, "which is too large to be held exactly")
        self._check_marks(by_row)
        if whole:
            return np.array([int(re.split("[.,]", cell)[0]) for cell in cells], np.int64)
        return np.array([cell.replace(",", ".") for cell in cells], np.float64) + 0.0  # no -0.0

    def _check_marks(self, cells: dict[int, str]) -> None:
        """Refuse a comma or a point that could mark either thousands or decimals."""
        commas = [row for row, cell in cells.items() if "," in cell]
        points = [row for row, cell in cells.items() if "." in cell]
        is_doubtful = bool(commas) and any(map(_THOUSANDS.fullmatch, cells.values()))
        if is_doubtful and (points or not self._has_decimal_commas()):
            row, mark = commas[0], "comma"
        elif points and all(_THOUSANDS.fullmatch(cells[row]) for row in points):
            if not self._has_decimal_commas():
                return
            row, mark = points[0], "point"
        else:
            return
        raise DredError(
            f"{self.place(row)}: in {cells[row]}, the {mark} may mark thousands or decimals: "
            "write plain digits, with one decimal mark throughout"
        )

    def _has_decimal_commas(self) -> bool:
        """Whether some number's comma cannot be a thousands mark."""
        cells = (cell for column in self._cells.values() for cell in column if "," in cell)
        return any(NUMBER.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells)

    def categories(self, name: str, choice: Choice, rows: Array | None = None) -> Array:
        """[rows] float64: each cell's position among the categories."""
        by_row = self._some(name, rows)
        cells = by_row.values()
        exact = {str(value): number for number, value in enumerate(choice.values)}
        loose: dict[Any, int] = {_loose(text): number for text, number in exact.items()}
        if choice.is_switch:
            loose = {**_SWITCHES, 0: 0, 1: 1}
        found = {cell: exact.get(cell, loose.get(_loose(cell))) for cell in set(cells)}
        for row, cell in by_row.items():
            if found[cell] is None:
                listed = "true or false" if choice.is_switch else f"one of {', '.join(exact):.80}"
                raise self.refusal(name, row, f"and should be {listed}")
        return np.array([found[cell] for cell in cells], np.float64)

    def is_text(self, name: str) -> bool:
        return name not in self._choices and not any(map(NUMBER.fullmatch, self.text(name)))

    def is_prose(self, name: str) -> bool:
        """Whether a column is mostly empty, or holds row numbers, names, splits or remarks."""
        cells = self.text(name)
        if _NUMBERING.fullmatch(name) and len(self.names) > 1 and all(map(str.isdigit, cells)):
            return len(set(cells)) == len(cells)
        if not self.is_text(name) or any(map(_DRESSED.fullmatch, cells[:100])):
            return False
        if any(f"{label}.".startswith(f"{name}.") for label in self.labels):
            return True
        if _REMARKS.fullmatch(name) or cells.count("") > len(cells) / 2:
            return True
        count = len(set(cells))
        return count > MOST_CATEGORIES or count == len(cells) > _MOST_UNREPEATED

    def kind(self, name: str) -> Kind:
        """The kind that a column's cells imply, with their least and greatest values as bounds."""
        cells = self.text(name)
        if name in self._choices:
            return self._choices[name]
        if not self.is_text(name):
            values = self.numbers(name)
            if all(map(_WHOLE.fullmatch, cells)):
                return Whole(int(values.min()), int(values.max()))
            return Real(float(values.min()), float(values.max()))
        if all(cell.lower() in _WORDS or MISSING.fullmatch(cell) for cell in set(cells)):
            return SWITCH
        for row, cell in enumerate(cells):
            if _DRESSED.fullmatch(cell):
                raise self.refusal(name, row, "and should be a plain number, or a declared Choice")
        return self.choice(name)

    def widened(self, name: str, kind: Kind) -> Kind:
        """`kind`, grown to hold a column. New categories come last, so the old keep their ids."""
        if isinstance(kind, Choice):
            known = {_loose(str(value)) for value in kind.values}
            found = () if kind.is_switch else self.choice(name).values
            new = [value for value in found if _loose(str(value)) not in known]
            return Choice(*kind.values, *new) if new else kind
        values = np.append(self.numbers(name), [kind.low, kind.high])
        if isinstance(kind, Whole) and (values % 1).any():
            kind = Real(kind.low, kind.high)
        return part_of(kind, values)

    def choice(self, name: str) -> Choice:
        """A column's texts, as categories in alphabetical order."""
        if name in self._choices:
            return self._choices[name]
        spellings: dict[str, str] = {}
        has_signs = "+" in self.text(name)
        for row, cell in enumerate(self.text(name)):
            if MISSING.fullmatch(cell) and not (has_signs and cell == "-"):
                raise self.refusal(name, row, "which is a missing value: fill it in")
            if (first := spellings.setdefault(cell.casefold(), cell)) != cell and len(cell) > 1:
                raise self.refusal(name, row, f"and {first!r:.40} above: spell them alike")
        return Choice(*sorted(set(self.text(name))))

    def levels(self, data: Array, names: Collection[str]) -> tuple[Levels, list[str]]:
        """The levels `data` [rows, ...], which the columns `names` gave, and warnings about them.

        The other columns travel with them as text.
        """
        levels = Levels.of(data)
        if self.stored is not None:
            if not np.array_equal(levels.ids, self.stored.ids):
                raise DredError(
                    f"{self.source} holds levels of other parameters, or in other order"
                )
            return self.stored, []
        used = set(map(self.find, names))
        others = [name for name in self.names if name not in used]
        info: dict[str, Any] = {f"{n}_" if n in _RESERVED else n: self.text(n) for n in others}
        info |= {"split": self.splits} if self.labels else {}
        levels = Levels(data, levels.ids, {name: np.array(c, object) for name, c in info.items()})
        notes = []
        if unset := [name for name in others if name not in NOTES]:
            notes.append(f"{', '.join(unset)} will not be set, as the parameters lack them")
        if renamed := [name for name in others if name in _RESERVED]:
            notes.append(f"the column {renamed[0]} is kept as {renamed[0]}_, as dred uses its name")
        return levels, [*self.notes, *(f"{self.source}: {n}" for n in notes)]


def _is_inexact(cell: str, whole: bool) -> bool:
    """Whether an int64, or else a float64, has no room for a cell's digits."""
    if _WHOLE.fullmatch(cell):
        return abs(int(cell)) > (2**63 - 1 if whole else LARGEST_WHOLE)
    return whole and float(cell.replace(",", ".")) >= LARGEST_WHOLE  # rounded on its way here


def _typed(text: str) -> Any:
    if _WHOLE.fullmatch(text) and str(int(text)) == text:
        return int(text)
    return float(text) if re.fullmatch(r"-?\d+\.\d+(e[-+]\d+)?", text) else text


def _loose(text: str) -> Any:
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else text.casefold()


def _in_memory(table: Any, unnamed: Sequence[str]) -> "pd.DataFrame":
    import pandas as pd

    try:
        if isinstance(table, pd.Series) and table.name is not None and len(unnamed) != 1:
            table = table.to_frame()
        is_records = isinstance(table, list | tuple) and table and isinstance(table[0], Mapping)
        if is_records or isinstance(table, pd.DataFrame | Mapping):
            frame = pd.DataFrame(table)
        else:  # as objects, or one float would round a list's large whole numbers
            rows = np.asarray(table, object if isinstance(table, list | tuple) else None)
            frame = pd.DataFrame(rows) if rows.dtype.names else pd.DataFrame(rows, columns=unnamed)
    except (TypeError, ValueError):
        wanted = f"the columns {', '.join(unnamed)}" if unnamed else "named columns"
        raise DredError(f"levels should be a table with {wanted}") from None
    if not 0 < len(frame) <= MAX_ROWS:
        raise DredError(f"levels has {len(frame):,} rows, and should have 1 to {MAX_ROWS:,}")
    return frame_table(frame, "levels")
