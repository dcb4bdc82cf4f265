"""Files of tasks: CSV, JSON Lines and Parquet. A row's text is kept exactly."""

import math
import re
from pathlib import Path
from typing import Any

from dred.data.tables import (
    JSON_SUFFIXES,
    TABLE_SUFFIXES,
    named_columns,
    place,
    read_lines,
    read_table,
    table_suffix,
)
from dred.support.errors import DredError
from dred.support.messages import warn

_WHOLE = re.compile(r"0|-?[1-9]\d*")
_REAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_COMMA = re.compile(r"-?\d+,\d+([eE][-+]?\d+)?")
_FRACTION = re.compile(r"-?(0,\d+|\d+,0\d*)([eE][-+]?\d+)?")  # which is no list, as 1,2 may be
_SWITCHES = {"true": True, "false": False}


def read_tasks(path: Path) -> list[Any]:
    """A dict for each row, or whatever each line of JSON holds."""
    if table_suffix(path) not in TABLE_SUFFIXES:
        raise DredError(
            f"{path} is not a CSV, JSONL or Parquet file of tasks: for a dataset or a text file "
            "of levels, give its domain too"
        )
    if table_suffix(path) in JSON_SUFFIXES:  # a row keeps its own keys, so they make no table
        return list(read_lines(path).values())
    table = named_columns(read_table(path, most=None))
    for note in table.attrs["notes"]:
        warn(note)
    columns = {name: column.tolist() for name, column in table.items()}
    separator = table.attrs.get("separator")
    has_commas = separator == ";" and any(
        _COMMA.fullmatch(cell.strip()) for cells in columns.values() for cell in cells
    )
    for name, cells in columns.items() if separator else ():
        columns[name], odd = _typed(cells, has_commas)
        if odd is not None:
            warn(
                f"{place(table, odd)}: {name} is {cells[odd]!r:.40}, which is not plainly a "
                "number, so the whole column stays text"
            )
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _number(cell: str) -> int | float | None:
    if len(cell) < 100 and _WHOLE.fullmatch(cell):
        return int(cell)
    is_real = len(cell) < 32 and _REAL.fullmatch(cell) and math.isfinite(float(cell))
    return float(cell) if is_real else None


def _typed(cells: list[str], has_commas: bool) -> tuple[list[Any], int | None]:
    """Numbers or switches, if all that are not empty are plainly so. `007` and `1,2` stay text.

    Also the first row that keeps a column of mostly numbers from being one. `has_commas` is for
    a file with semicolons and numbers such as `0,5`, as spreadsheets write in many countries.
    """
    filled = {row: cell.strip() for row, cell in enumerate(cells) if cell.strip()}
    values: dict[int, Any] = {row: _SWITCHES.get(cell.lower()) for row, cell in filled.items()}
    if None in values.values():
        values = {row: _number(cell) for row, cell in filled.items()}
        alike = values  # those that might be numbers
        if has_commas:
            alike = {row: _number(cell.replace(",", ".")) for row, cell in filled.items()}
            if any(map(_FRACTION.fullmatch, filled.values())):
                values = alike
            values = {r: None if _THOUSANDS.fullmatch(filled[r]) else v for r, v in values.items()}
        if odd := [row for row, value in values.items() if value is None]:
            return cells, odd[0] if 2 * list(alike.values()).count(None) <= len(alike) else None
        if float in map(type, values.values()):  # a float could not hold the longer ones exactly
            values = {row: float(v) if abs(v) <= 2**53 else v for row, v in values.items()}
    return [values.get(row) for row in range(len(cells))], None
