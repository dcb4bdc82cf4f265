"""Users' tables and arrays, read whole or refused."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dred.support.errors import DredError, first_line
from dred.support.files import read_text
from dred.support.types import Array

MAX_ROWS = 1_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_MOST_TITLE_LINES = 50


class Table(NamedTuple):
    """Cells as text. `places` says where each row is, for messages."""

    names: list[str]
    rows: list[list[str]]
    places: list[str]


def read_table(
    path: Path, is_header: Callable[[Sequence[str]], bool], wanted: str, last: bool = False
) -> Table:
    """A Parquet or CSV file. `wanted` describes the header that `is_header` accepts.

    Where a title could pass for a header, the `last` one before the first row counts.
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


def _check_size(rows: int, path: Path) -> None:
    if rows > MAX_ROWS:
        raise DredError(f"{path} is past the limit of {MAX_ROWS:,} rows")


def _parquet(path: Path, is_header: Callable[[Sequence[str]], bool]) -> Table | None:
    try:
        _check_size(pq.read_metadata(path).num_rows, path)
        frame = pq.read_table(path).to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise DredError(f"cannot read {path}: {first_line(error)}") from error
    frame = frame.reset_index(drop=frame.index.names == [None])
    names = [str(name).strip() for name in frame.columns]
    rows = [list(map(str, row)) for row in frame.itertuples(index=False)]
    places = [f"{path}, row {number + 1}" for number in range(len(rows))]
    return Table(names, rows, places) if is_header(names) else None


def _separators(text: str) -> list[str]:
    """Those on the most lines first. A comma comes last in a tie, as it may be a decimal one."""
    lines = text[:100_000].split("\n")
    return sorted("\t;|,", key=lambda mark: -sum(mark in line for line in lines))


def _records(text: str, separator: str, path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each row that is not blank, with the place where it begins."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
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
        if any(cells):
            yield place, cells


def _csv(
    text: str, separator: str, path: Path, is_header: Callable[[Sequence[str]], bool], last: bool
) -> Table | None:
    """None if this separator gives no header. A title above the header is passed over."""
    top = text.lstrip().split("\n", _MOST_TITLE_LINES)[:_MOST_TITLE_LINES]
    rough = ([cell.strip(' "\t') for cell in line.split(separator)] for line in top)
    if not any(map(is_header, rough)):
        return None
    table = None
    for place, cells in _records(text, separator, path):
        if (table is None or (last and not table.rows and _is_title(table))) and is_header(cells):
            table = Table(cells, [], [])
        elif table is None:
            if all(NUMBER.fullmatch(cell) for cell in cells[:2]) and len(cells) > 1:
                raise DredError(f"{place} holds numbers, and is above the header")
        elif any(cells[len(table.names) :]):
            raise DredError(f"{place} has more cells than the header: is a decimal comma unquoted?")
        elif [cell.lower() for cell in cells] != [name.lower() for name in table.names]:
            table.rows.append((cells + [""] * len(table.names))[: len(table.names)])
            table.places.append(place)
            _check_size(len(table.rows), path)
    return table


def _is_title(table: Table) -> bool:
    names = [name for name in table.names if name]
    return len(names) == 1 or any(" " in name for name in names)


def open_array(path: Path) -> Array:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OSError, EOFError) as error:
        raise DredError(f"{path} is not a .npy array of numbers: {first_line(error)}") from error
