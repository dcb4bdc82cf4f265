"""Users' tables and arrays, read whole or refused."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dred.data.csv_headers import NUMBER, YEAR, Header, Record, find_header, has_each, records
from dred.support.errors import DredError, first_line
from dred.support.files import read_text
from dred.support.types import Array

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 1_000_000
JSON_SUFFIXES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *JSON_SUFFIXES)
_TOTAL = re.compile(r"(Grand [Tt]|T)otals?|(GRAND )?TOTALS?")
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def table_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, needed: Sequence[str] = (), most: int | None = MAX_ROWS) -> pd.DataFrame:
    """A CSV, TSV, JSONL or Parquet file. A CSV file's cells stay text, exactly as written.

    `place` says where a row was, and `attrs["notes"]` holds what the user should be warned of.

    Args:
        needed: names, in lower case, of which the table must have one column each.
        most: the limit on rows.
    """
    suffix = table_suffix(path)
    if suffix == ".parquet":
        table = _parquet(path, most)
    else:
        table = _json(path) if suffix in JSON_SUFFIXES else _csv(path, needed)
    _check_size(len(table), most, path)
    if not has_each(list(table.columns), needed):
        raise DredError(f"{path} has no header with one column each of {', '.join(needed)}")
    table.attrs = {"source": str(path), "notes": [], **table.attrs}
    return table


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that has a name is a column like the others."""
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named) if named else frame


def frame_table(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """A user's DataFrame, as `read_table` would give it."""
    frame = with_named_index(frame)
    columns = [list(column) for _, column in frame.items()]
    table = _of_columns([str(name) for name in frame.columns], columns, len(frame))
    table.attrs = {"source": source, "notes": []}
    return table


def place(table: pd.DataFrame, row: int) -> str:
    """Where a row is, for messages."""
    return f"{table.attrs['source']}, {table.index.name} {table.index[row]}"


def named_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Without the first column if it has no name, as pandas's index has none, or empty ones."""
    source, names = table.attrs["source"], list(table.columns)
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise DredError(f"{source} has two columns called {repeated[0]}")
    for column, name in enumerate(names):
        if column and not name and any(str(cell).strip() for cell in table.iloc[:, column]):
            raise DredError(f"{source}: column {column + 1} has values and no name")
    return table.loc[:, [bool(name) for name in names]]


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Each cell as text with no space around it, for a table of short values. Missing is empty."""
    if table.empty:
        raise DredError(f"{table.attrs['source']} holds no levels")
    text = table.copy()
    for column, (_, cells) in enumerate(table.items()):
        found = [str(cell).strip() for cell in cells.mask(cells.isna(), "").tolist()]
        text.isetitem(column, _objects(found))
        if separator := table.attrs.get("separator"):
            for row in (row for row, cell in enumerate(found) if "\n" in cell):
                later = (line.split(separator)[:-1] for line in found[row].split("\n")[1:])
                if any(NUMBER.fullmatch(part) for line in later for part in line):
                    raise DredError(f"{place(table, row)}: a quote here runs on over other rows")
    return text


def read_lines(path: Path) -> dict[int, Any]:
    """What each line of a JSONL file holds, by its number."""
    text, values = read_text(path), {}
    first, _, rest = text.strip().partition("\n")
    if first.startswith("[") and not (rest and first.rstrip().endswith("]")):
        raise DredError(f"{path} holds one JSON array: write each row on a line of its own")
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                values[number] = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise DredError(f"{path}, line {number} is not JSON: {first_line(error)}") from None
    return values


def _check_size(rows: int, most: int | None, path: Path) -> None:
    if most is not None and rows > most:
        raise DredError(f"{path} is past the limit of {most:,} rows")


def _objects(cells: Sequence[Any]) -> Array:
    return np.fromiter(cells, object, len(cells))


def _of_columns(
    names: Sequence[str], columns: Sequence[Sequence[Any]], rows: int | list[int]
) -> pd.DataFrame:
    """Of objects, since pandas's own types would round whole numbers that have gaps.

    `rows` is their number, or the line of each.
    """
    import pandas as pd

    if isinstance(rows, int):
        index: pd.Index[int] = pd.RangeIndex(1, rows + 1, name="row")
    else:
        index = pd.Index(rows, name="line")
    cells = np.empty((len(index), len(names)), object)
    for number, column in enumerate(columns):
        cells[:, number] = _objects(column)
    return pd.DataFrame(cells, index, [name.strip() for name in names], object)


def _json(path: Path) -> pd.DataFrame:
    rows = read_lines(path)
    for line, row in rows.items():
        if not isinstance(row, dict):
            raise DredError(f"{path}, line {line} should be a JSON object, with named values")
    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    return _of_columns(names, [[row.get(n) for row in rows.values()] for n in names], list(rows))


def _parquet(path: Path, most: int | None) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        _check_size(pq.read_metadata(path).num_rows, most, path)
        table = pq.read_table(path)
    except (pa.ArrowException, OSError) as error:
        raise DredError(f"cannot read {path}: {first_line(error)}") from error
    columns: dict[str, Any] = {}
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, str) and index in table.column_names:
            columns[index] = None  # it comes first, as after `reset_index`
        elif isinstance(index, dict) and index["name"] is not None:  # a range has no column
            numbers = range(index["start"], index["stop"], index["step"])
            columns |= {str(index["name"]): numbers} if len(numbers) == len(table) else {}
    columns = {
        n: c for n, c in (columns | table.to_pydict()).items() if not n.startswith("__index")
    }
    return _of_columns(list(columns), list(columns.values()), len(table))


def _csv(path: Path, needed: Sequence[str]) -> pd.DataFrame:
    from dred.support.tables import unescaped

    text = read_text(path)
    header = find_header(text, path, needed)
    if header is None and (needed or not text.strip()):
        return _of_columns([], [], 0)
    header = header or Header(",", 1, [], [], [])  # the first row is broken, as reading will tell
    skipped = header.line - 1
    try:
        body = "\n" * skipped + text.split("\n", skipped)[-1]  # a title's quotes do not count
        (_, names), *rows = records(body, header.separator, header.is_spaced)
    except DredError as error:
        raise DredError(f"{path}, {error}") from None
    notes = _about_header(header, path, is_known=bool(needed))
    rows = _without_repeats(_filled_out(rows, len(names), path), names, path)
    if _ends_in_summary([cells for _, cells in rows]):
        line, last = rows[-1]
        # A task may well be called `mean`, and have a number that happens to be one.
        is_sure = any(_TOTAL.fullmatch(cell.strip()) or cell.endswith(":") for cell in last)
        is_sure |= any(not cell and all(r[n] for _, r in rows[:-1]) for n, cell in enumerate(last))
        rows = rows[:-1] if is_sure else rows
        fate = "is left out" if is_sure else "is kept: delete it if it is no level"
        notes.append(f"{path}, line {line} sums up the rows above, and {fate}")
    cells = [names, *(cells for _, cells in rows)]
    names, *cells = unescaped(cells) if re.search("'[-+=@\t\n]", text) else cells
    table = _of_columns(names, list(zip(*cells, strict=True)), [line for line, _ in rows])
    table.attrs = {"separator": header.separator, "notes": notes}
    return table


def _about_header(header: Header, path: Path, is_known: bool) -> list[str]:
    """Refuse, or note, a sign that rows of data are taken for a title or for the header."""
    for line, cells in header.above:
        if len(cells) > 1 and all(NUMBER.fullmatch(cell.strip()) for cell in cells[:2]):
            raise DredError(f"{path}, line {line} holds numbers, and is above the header")
    if is_known:
        return []
    if header.above:
        return [f"{path}: line {header.line} is taken as the header, and what is above as a title"]
    numbers = [
        name
        for name, is_numeric in zip(header.names, header.numeric, strict=True)
        if is_numeric and NUMBER.fullmatch(name) and not YEAR.fullmatch(name)
    ]
    if not numbers:
        return []
    are_all = len(numbers) == len(header.names)
    are_places = numbers == list(map(str, range(len(numbers))))  # pandas's names for an array
    if (are_all and not are_places) or not all(map(str.isdigit, numbers)):
        raise DredError(f"{path} has no header: line {header.line} holds the number {numbers[0]}")
    return [f"{path}: line {header.line} is taken as the header, though it holds {numbers[0]}"]


def _filled_out(rows: list[Record], width: int, path: Path) -> list[Record]:
    """Each as wide as the header. A row may stop before columns that are mostly empty."""
    if all(len(cells) == width for _, cells in rows):
        return rows
    counts = Counter(n for _, cells in rows for n, cell in enumerate(cells[:width]) if cell.strip())
    least = max((n + 1 for n, count in counts.items() if 2 * count > len(rows)), default=0)
    for line, cells in rows:
        if len(cells) < least or any(map(str.strip, cells[width:])):
            count = "1 cell" if len(cells) == 1 else f"{len(cells)} cells"
            hint = ": text or a number with a separator in it needs quotes" * (len(cells) > width)
            raise DredError(f"{path}, line {line} has {count}, and the header {width}{hint}")
    return [(line, (cells + [""] * width)[:width]) for line, cells in rows]


def _without_repeats(rows: list[Record], names: list[str], path: Path) -> list[Record]:
    """Files that were joined have their header again, which shows in a column of numbers."""
    folded = [name.strip().lower() for name in names]
    kept = [
        (line, cells)
        for line, cells in rows
        if cells[0].strip().lower() != folded[0] or [c.strip().lower() for c in cells] != folded
    ]
    if len(kept) == len(rows):
        return rows
    if any(Header(",", 0, names, [], [cells for _, cells in kept]).numeric):
        return kept
    if len(names) > 1:
        line = min({line for line, _ in rows} - {line for line, _ in kept})
        raise DredError(f"{path}, line {line} repeats the header: delete it")
    return rows


def _ends_in_summary(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the last row says `Total` or the like, and has some column's sum or mean."""
    if len(rows) < 3 or not any(_SUMMARY.fullmatch(cell.strip()) for cell in rows[-1]):
        return False
    for column, last in enumerate(map(str.strip, rows[-1])):
        above = [cell for row in rows[:-1] if (cell := row[column].strip())]
        if above and all(map(NUMBER.fullmatch, [*above, last])):
            *numbers, found = (float(cell.replace(",", ".")) for cell in [*above, last])
            expected = [sum(numbers), sum(numbers) / len(numbers)]
            counts_rows = (np.diff([*numbers, found]) == 1).all()  # as 0, 1, 2, 3 does
            if (
                len(set(numbers)) > 1
                and not counts_rows
                and np.isclose(expected, found, rtol=0.002).any()
            ):
                return True
    return False


def open_array(path: Path) -> Array:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OSError, EOFError) as error:
        raise DredError(f"{path} is not a .npy array of numbers: {first_line(error)}") from error
