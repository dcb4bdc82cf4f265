"""Tasks: a seed, a size and a frozen share, from which a map is drawn."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dred.core.errors import DredError, first_line
from dred.core.files import read_text
from dred.core.levels import Levels
from dred.core.text import stack_grids
from dred.domains.frozen_lake.maps import MAX_SIDE, task_map

MAX_ROWS = 1_000_000
_COLUMNS = ("seed", "size", "p")
Task = tuple[int, int, float]


def task_levels(tasks: Sequence[Task], max_steps: int, source: str) -> Levels:
    maps = stack_grids([task_map(*task, max_steps) for task in tasks], source)
    seeds, sizes, shares = zip(*tasks, strict=True)
    uids = [f"{size}x{size}-p{p}-s{seed}" for seed, size, p in tasks]
    structures = [f"{size}x{size}" for size in sizes]
    return Levels.of(
        maps,
        seed=seeds,
        size=sizes,
        p=shares,
        index=np.arange(len(tasks)),
        uid=uids,
        structure=structures,
    )


def read_tasks(path: Path, max_steps: int) -> Levels:
    """A Parquet or CSV table of seed, size and p, and perhaps split, index and uid."""
    rows = list(_parquet_rows(path) if path.suffix.lower() == ".parquet" else _csv_rows(path))
    if len(rows) > MAX_ROWS:
        raise DredError(f"{path} is past the limit of {MAX_ROWS:,} rows")
    tasks = [
        (
            int(_number(row, "seed", 0, 2**63 - 1, place)),
            int(_number(row, "size", 2, MAX_SIDE, place)),
            float(_number(row, "p", 0, 1, place)),
        )
        for place, row in rows
    ]
    levels = task_levels(tasks, max_steps, str(path))
    if "uid" in rows[0][1]:
        levels = levels.with_info(uid=[row["uid"] for _, row in rows])
    if "index" in rows[0][1]:
        levels = levels.with_info(
            index=[_number(row, "index", 0, 2**63 - 1, place) for place, row in rows]
        )
    if "split" in rows[0][1]:
        for place, row in rows:
            if row["split"].lower() not in ("train", "test"):
                raise DredError(f"{place}: split is {row['split']!r}, and should be train or test")
        levels = levels.with_info(split=[row["split"].lower() for _, row in rows])
    return levels


def _number(row: dict[str, str], column: str, low: int, high: int, place: str) -> float:
    """A whole number, except for p. A thousands mark could be a decimal one, so it is refused."""
    text = row[column]
    if column == "p" and re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", text):
        value = float(text.replace(",", "."))
    elif column != "p" and (whole := re.fullmatch(r"\+?(\d{1,19})([.,]00?)?", text)):
        value = int(whole[1])
    else:
        value = -1
    if not low <= value <= high:
        kind = "a number" if column == "p" else "a whole number, in plain digits,"
        raise DredError(f"{place}: {column} is {text!r}, and should be {kind} from {low} to {high}")
    return value


def _named(header: Sequence[str]) -> list[str] | None:
    names = [name.strip().lower() for name in header]
    return names if all(names.count(column) == 1 for column in _COLUMNS) else None


def _parquet_rows(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    try:
        table = pq.read_table(path)
    except (pa.ArrowException, OSError) as error:
        raise DredError(f"cannot read {path}: {first_line(error)}") from error
    if not (names := _named(table.column_names)):
        raise DredError(f"{path} needs one column each of seed, size and p")
    for number, row in enumerate(table.rename_columns(names).slice(0, MAX_ROWS + 1).to_pylist(), 1):
        yield f"{path}, row {number}", {name: str(value) for name, value in row.items()}


def _csv_rows(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """The separator is whichever gives a header. Anything above the header is passed over."""
    text = read_text(path)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            if not (names := next(filter(None, map(_named, reader)), None)):
                continue
            for raw in reader:
                cells, place = [cell.strip() for cell in raw], f"{path}, line {reader.line_num}"
                if any(cells[len(names) :]):
                    raise DredError(
                        f"{place} has more cells than the header: is a decimal comma unquoted?"
                    )
                if any(cells) and _named(cells) is None:
                    yield place, dict(zip(names, cells + [""] * len(names), strict=False))
            return
        except csv.Error as error:
            raise DredError(f"{path}, line {reader.line_num}: {error}") from error
    raise DredError(f"{path} has no header with one column each of seed, size and p")
