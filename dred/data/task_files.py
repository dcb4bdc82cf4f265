"""Files of tasks: CSV, JSON Lines and Parquet. A row's text is kept exactly."""

import csv
import io
import json
import math
import re
from pathlib import Path
from typing import Any

from dred.data.tables import ends_in_summary
from dred.support.errors import DredError, first_line
from dred.support.files import read_text
from dred.support.messages import warn

_WHOLE = re.compile(r"0|-?[1-9]\d*")
_REAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_SWITCHES = {"true": True, "false": False}
_MOST_TITLE_LINES, _LONGEST_NAME, _LOOKED_AT = 5, 64, 100


def read_tasks(path: Path) -> list[Any]:
    """A dict for each row, or whatever each line of JSON holds."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    readers = {
        ".csv": _csv,
        ".tsv": _csv,
        ".jsonl": _lines,
        ".ndjson": _lines,
        ".parquet": _parquet,
    }
    if suffix not in readers:
        raise DredError(
            f"{path} is not a CSV, JSONL or Parquet file of tasks: for a dataset or a text file "
            "of levels, give its domain too"
        )
    return readers[suffix](path)


def _lines(path: Path) -> list[Any]:
    tasks = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            tasks += [json.loads(line)] if line.strip() else []
        except (json.JSONDecodeError, RecursionError) as error:
            raise DredError(f"{path}, line {number} is not JSON: {first_line(error)}") from None
    return tasks


def _parquet(path: Path) -> list[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.read_table(path)
    except (pa.ArrowException, OSError) as error:
        raise DredError(f"cannot read {path}: {first_line(error)}") from error
    return table.select([n for n in table.column_names if not n.startswith("__index")]).to_pylist()


def _records(text: str, separator: str, most: int | None = None) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line where it begins."""
    first = text[: text.find("\n")]
    spaced = 0 < first.count(separator) == first.count(f"{separator} ")
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=spaced, strict=most is None
    )
    found, line = [], 1
    try:
        for cells in reader:
            found += [(line, cells)] if any(map(str.strip, cells)) else []
            line = reader.line_num + 1
            if len(found) == most:
                break
    except csv.Error as error:
        if most is None:
            raise DredError(f"line {line}: {error}; check its quotes") from None
    return found


def _header(records: list[tuple[int, list[str]]]) -> tuple[int, int] | None:
    """The place and the width of a header of several names, if the rows below it are as wide."""
    for place, (_, cells) in enumerate(records[: _MOST_TITLE_LINES + 1]):
        names = [cell.strip() for cell in cells if cell.strip()]
        if len(names) > 1 or (len(cells) > 1 and not cells[0].strip()):
            widths = [len(row) for _, row in records[place + 1 :]]
            fits = 2 * widths.count(len(cells)) >= len(widths)
            if fits and all(len(n) <= _LONGEST_NAME and not _REAL.fullmatch(n) for n in names):
                return place, len(cells)
    return None


def _csv(path: Path) -> list[Any]:
    text = read_text(path)
    headers = {mark: _header(_records(text, mark, _LOOKED_AT)) for mark in "\t;|,"}
    fitting = {mark: (found[0], -found[1]) for mark, found in headers.items() if found}
    separator = min(fitting, key=fitting.__getitem__, default=",")
    try:
        records = _records(text, separator)
    except DredError as error:
        raise DredError(f"{path}, {error}") from None
    if not records:
        return []
    top = fitting[separator][0] if fitting else 0
    names = [name.strip() for name in records[top][1]]
    if top:
        warn(f"{path}: line {records[top][0]} is taken as the header, and what is above as a title")
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise DredError(f"{path} has two columns called {repeated[0]}")
    rows = records[top + 1 :]
    for line, cells in rows:
        if len(cells) < len(names) or any(cells[len(names) :]):
            raise DredError(
                f"{path}, line {line} has {len(cells)} cells, and the header {len(names)}: text "
                "with a separator in it needs quotes"
            )
    if ends_in_summary([cells[: len(names)] for _, cells in rows]):
        warn(f"{path}, line {rows.pop()[0]} sums up the rows above, and is left out")
    columns = {}
    commas = separator != "," and any(_has_decimal_comma(cell) for _, row in rows for cell in row)
    for place, name in enumerate(names):
        cells = [row[place] for _, row in rows]
        if name:
            columns[name], odd = _typed(cells, commas)
            if odd is not None:
                warn(
                    f"{path}, line {rows[odd][0]}: {name} is {cells[odd]!r:.40}, which is not "
                    "plainly a number, so the whole column stays text"
                )
        elif place and any(cells):  # pandas writes its row numbers first, with no name
            raise DredError(f"{path}: column {place + 1} has values and no name")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _has_decimal_comma(cell: str) -> bool:
    """One that cannot mark thousands."""
    is_short = "," in cell and len(cell) < 32 and not _THOUSANDS.fullmatch(cell.strip())
    return is_short and bool(_REAL.fullmatch(cell.strip().replace(",", ".")))


def _number(cell: str, decimal_commas: bool) -> int | float | None:
    if len(cell) < 100 and _WHOLE.fullmatch(cell):
        return int(cell)
    if decimal_commas and "." in cell and _THOUSANDS.fullmatch(cell):
        return None
    cell = cell.replace(",", ".") if decimal_commas else cell
    is_real = len(cell) < 32 and _REAL.fullmatch(cell) and math.isfinite(float(cell))
    return float(cell) if is_real else None


def _typed(cells: list[str], decimal_commas: bool) -> tuple[list[Any], int | None]:
    """Numbers or switches, if all that are not empty are plainly so. `007` stays text.

    Also the first row that keeps a column of mostly numbers from being one.
    """
    filled = {row: cell.strip() for row, cell in enumerate(cells) if cell.strip()}
    values: dict[int, Any] = {row: _SWITCHES.get(cell.lower()) for row, cell in filled.items()}
    if None in values.values():
        values = {row: _number(cell, decimal_commas) for row, cell in filled.items()}
        if odd := [row for row, value in values.items() if value is None]:
            return cells, odd[0] if 2 * len(odd) <= len(values) else None
        if float in map(type, values.values()):  # a float could not hold the longer ones exactly
            values = {row: float(v) if abs(v) <= 2**53 else v for row, v in values.items()}
    return [values.get(row) for row in range(len(cells))], None
