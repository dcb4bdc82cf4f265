"""Tasks: a seed, a size and a frozen share, from which a map is drawn."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dred.core.levels import Levels
from dred.data.splits import labels_in, split_column
from dred.data.tables import as_text, place, read_table
from dred.domains.frozen_lake.maps import MAX_SIDE, Draw, draw_agentscope_map, draw_map, task_map
from dred.grids.text import stack_grids
from dred.support.errors import DredError
from dred.support.messages import say, warn

_COLUMNS = ("seed", "size", "p")
Task = tuple[int, int, float]


def task_levels(
    tasks: Sequence[Task], max_steps: int, source: str, draw: Draw = draw_map
) -> Levels:
    maps = stack_grids([task_map(*task, max_steps, draw) for task in tasks], source)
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
    """A table of seed, size and p, and perhaps split, index and uid."""
    table = read_table(path, _COLUMNS)
    for note in table.attrs["notes"]:
        warn(note)
    names = [name.lower() for name in table.columns]
    cells = (dict(zip(names, row, strict=True)) for row in as_text(table).to_numpy().tolist())
    rows = [(place(table, number), row) for number, row in enumerate(cells)]
    tasks = [
        (
            int(_number(row, "seed", 0, 2**63 - 1, where)),
            int(_number(row, "size", 2, MAX_SIDE, where)),
            float(_number(row, "p", 0, 1, where)),
        )
        for where, row in rows
    ]
    theirs = all(_is_agentscope(row, task) for (_, row), task in zip(rows, tasks, strict=True))
    if theirs:
        say(f"{path} has AgentScope's uids, so its maps are drawn as AgentScope draws them")
    levels = task_levels(tasks, max_steps, str(path), draw_agentscope_map if theirs else draw_map)
    if "uid" in rows[0][1]:
        levels = levels.with_info(uid=[row["uid"] for _, row in rows])
    if "index" in rows[0][1]:
        levels = levels.with_info(
            index=[_number(row, "index", 0, 2**63 - 1, where) for where, row in rows]
        )
    if labels := labels_in({name: column.tolist() for name, column in table.items()}):
        splits = split_column(labels, len(rows), lambda row: rows[row][0])
        if count := (splits == "validation").sum():  # a dataset has no such split
            say(f"Leaving out the {count:,} tasks of {path} that are for validation")
        levels = levels.with_info(split=splits)[splits != "validation"]
    return levels


def _number(row: dict[str, str], column: str, low: int, high: int, where: str) -> float:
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
        raise DredError(f"{where}: {column} is {text!r}, and should be {kind} from {low} to {high}")
    return value


def _is_agentscope(row: dict[str, str], task: Task) -> bool:
    """Its uid is the seed, size and p, joined by underscores."""
    return row.get("uid", "").startswith(f"{task[0]}_{task[1]}_")
