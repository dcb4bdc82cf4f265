"""Tasks: a seed, a size and a frozen share, from which a map is drawn."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.domains.frozen_lake.maps import MAX_SIDE, Draw, draw_agentscope_map, draw_map, task_map
from dred.grids.text import stack_grids
from dred.spaces.columns import Columns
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
    columns = Columns(path, (), needed=_COLUMNS)
    for note in columns.notes:
        warn(note)
    seeds = columns.numbers("seed", whole=True).tolist()
    sizes, shares = _within(columns, "size", 2, MAX_SIDE), _within(columns, "p", 0, 1)
    tasks = list(zip(seeds, sizes, shares, strict=True))
    uids = columns.text("uid") if columns.find("uid") else []
    # Its uid is the seed, size and p, joined by underscores.
    starts = (f"{seed}_{size}_" for seed, size, _ in tasks)
    if theirs := bool(uids) and all(map(str.startswith, uids, starts)):
        say(f"{path} has AgentScope's uids, so its maps are drawn as AgentScope draws them")
    levels = task_levels(tasks, max_steps, str(path), draw_agentscope_map if theirs else draw_map)
    if uids:
        levels = levels.with_info(uid=uids)
    if columns.find("index"):
        levels = levels.with_info(index=columns.numbers("index", whole=True))
    return levels.with_info(split=columns.splits) if columns.labels else levels


def _within(columns: Columns, name: str, low: int, high: int) -> list[Any]:
    numbers = columns.numbers(name, whole=name != "p")
    if (outside := (numbers < low) | (numbers > high)).any():
        raise columns.refusal(name, int(outside.argmax()), f"and should be from {low} to {high}")
    return numbers.tolist()
