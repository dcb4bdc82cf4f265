"""Users' tables and arrays, read whole or refused."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dred.support.errors import DredError, first_line
from dred.support.files import read_text
from dred.support.messages import warn
from dred.support.types import Array

MAX_ROWS = 1_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
MISSING = re.compile(r"|na|n/a|#n/a|<na>|nan|nat|null|[-?.]|#[a-z/0]+[!?]", re.IGNORECASE)
"""How programs and people write that a cell has no value."""
_MOST_TITLE_LINES = 50
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


class Table(NamedTuple):
    """Cells as text. `places` says where each row is, for messages."""

    names: list[str]
    rows: list[list[str]]
    places: list[str]


def read_table(
    path: Path, is_header: Callable[[Sequence[str]], bool], wanted: str, last: bool = False
) -> Table:
    """A Parquet or CSV file. `wanted` describes the header that `is_header` accepts.

    With `last`, a title could pass for a header, and is told from it by the rows below.
    """
    if path.suffix.lower() == ".parquet":
        table = _parquet(path, is_header)
    else:
        text = read_text(path)
        found = (_csv(text, separator, path, is_header, last) for separator in _separators(text))
        table = next(filter(None, found), None)
    if table is None:
        raise DredError(f"{path} has no header with {wanted}")
    if not table.rows:
        raise DredError(f"{path} holds no levels")
    return table


def ends_in_summary(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the last row says `Total` or the like, and has some column's sum or mean."""
    if len(rows) < 3 or not any(_SUMMARY.fullmatch(cell.strip()) for cell in rows[-1]):
        return False
    for place, last in enumerate(map(str.strip, rows[-1])):
        above = [cell for row in rows[:-1] if (cell := row[place].strip())]
        if above and all(map(NUMBER.fullmatch, [*above, last])):
            *numbers, found = (float(cell.replace(",", ".")) for cell in [*above, last])
            expected = [sum(numbers), sum(numbers) / len(numbers)]
            if len(set(numbers)) > 1 and np.isclose(expected, found, rtol=0.002).any():
                return True
    return False


def _check_size(rows: int, path: Path) -> None:
    if rows > MAX_ROWS:
        raise DredError(f"{path} is past the limit of {MAX_ROWS:,} rows")


def _parquet(path: Path, is_header: Callable[[Sequence[str]], bool]) -> Table | None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        _check_size(pq.read_metadata(path).num_rows, path)
        table = frame_table(pq.read_table(path).to_pandas(), str(path))
    except (pa.ArrowException, OSError) as error:
        raise DredError(f"cannot read {path}: {first_line(error)}") from error
    return table if is_header(table.names) else None


def frame_table(frame: Any, source: str) -> Table:
    """A DataFrame's cells. A named index is a column, and a missing value is empty."""
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    rows = [list(map(str, row)) for row in frame.itertuples(index=False)]
    for row, column in np.argwhere(frame.isna().to_numpy()):
        rows[row][column] = ""
    places = [f"{source}, row {number + 1}" for number in range(len(rows))]
    return Table([str(name).strip() for name in frame.columns], rows, places)


def _separators(text: str) -> list[str]:
    """Those on the most lines first. A comma comes last in a tie, as it may be a decimal one."""
    lines = text[:100_000].split("\n")
    return sorted("\t;|,", key=lambda mark: -sum(mark in line for line in lines))


def _records(text: str, separator: str, path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each row that is not blank, with the place where it begins."""
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        place = f"{path}, line {reader.line_num + 1}"
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            raise DredError(f"{place}: a quote is unclosed or out of place ({error})") from error
        later = (line for cell in cells for line in cell.split("\n")[1:])
        if any(NUMBER.fullmatch(part) for line in later for part in line.split(separator)[:-1]):
            raise DredError(f"{place}: a quote here runs on over other rows")
        if any(cells) or lines[reader.line_num - 1].strip() == '""':  # a lone cell that is empty
            yield place, cells


def _csv(
    text: str, separator: str, path: Path, is_header: Callable[[Sequence[str]], bool], last: bool
) -> Table | None:
    """None if this separator gives no header. A title above the header is passed over."""
    top = text.lstrip().split("\n", _MOST_TITLE_LINES)[:_MOST_TITLE_LINES]
    rough = ([cell.strip(' "\t') for cell in line.split(separator)] for line in top)
    if not any(map(is_header, rough)):
        return None
    records = _records(text, separator, path)
    first = list(islice(records, 2 * _MOST_TITLE_LINES))
    headers = [number for number, (_, cells) in enumerate(first) if is_header(cells)]
    start = (_below_titles(first, headers) if last else headers[0]) if headers else len(first)
    for place, cells in first[:start]:
        if all(NUMBER.fullmatch(cell) for cell in cells[:2]) and len(cells) > 1:
            raise DredError(f"{place} holds numbers, and is above the header")
    if not headers:
        return None
    table = Table(first[start][1], [], [])
    width, repeated = len(table.names), [name.lower() for name in table.names]
    for place, cells in chain(first[start + 1 :], records):
        if any(cells[width:]):
            raise DredError(f"{place} has more cells than the header: is a decimal comma unquoted?")
        if [cell.lower() for cell in cells] != repeated and (width == 1 or any(cells)):
            table.rows.append((cells + [""] * width)[:width])
            table.places.append(place)
            _check_size(len(table.rows), path)
    return table


def _below_titles(records: list[tuple[str, list[str]]], headers: list[int]) -> int:
    """The header's position, among those of the `headers` that it could be."""
    filled = [[cell for cell in cells if cell] for _, cells in records]
    width = len(filled[-1]) if len(filled) < 3 else np.median([len(row) for row in filled[-9:]])
    start = headers[0]
    while start + 1 in headers:
        here, below, rest = filled[start], filled[start + 1], filled[start + 2 :]
        # Above rows of numbers a row of words is no level, unless it says that values are missing.
        numeric = sum(any(map(NUMBER.fullmatch, row)) for row in rest) >= max(1, len(rest) / 2)
        is_prose = len(here) == 1 or any(" " in cell for cell in here)
        is_names = numeric and not any(map(MISSING.fullmatch, below))
        if not is_prose or not (is_names or len(here) < min(width, len(below))):
            break
        if len(here) >= len(below) and not any(" " in cell for cell in here):
            warn(f"{records[start][0]}: {here[0]} is taken for a title, and {below[0]} for a name")
        start += 1
    return start


def open_array(path: Path) -> Array:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OSError, EOFError) as error:
        raise DredError(f"{path} is not a .npy array of numbers: {first_line(error)}") from error
