"""Maps: uint8 [height, width] of the codes below."""

import numpy as np

from dred.core.errors import DredError
from dred.core.grids import GridSchema
from dred.core.types import Array

OUTSIDE, FROZEN, HOLE, GOAL, START = range(5)
CHARACTERS = " FHGS"
MAX_SIDE = 64
SCHEMA = GridSchema(
    tiles={"hole": HOLE, "frozen": FROZEN}, floors=(FROZEN,), hints=(), start=START, goal=GOAL
)
_TRIES = 2000


def shortest_paths(maps: Array) -> Array:
    """[n] steps from start to goal, or -1."""
    return np.where(maps == START, SCHEMA.goal_distances(maps), -1).max((1, 2))


def draw_map(size: int, p: float, rng: np.random.Generator) -> Array:
    """Cells frozen with chance `p`, and the start and goal on two random ones."""
    lake = np.where(rng.random((size, size)) < p, FROZEN, HOLE).astype(np.uint8)
    lake.flat[np.argsort(rng.random(size * size))[:2]] = START, GOAL
    return lake


def task_map(seed: int, size: int, p: float, max_steps: int) -> Array:
    """The first map from `seed` that can be solved in time.

    Task tables rely on this never changing.
    """
    rng = np.random.default_rng(seed)
    for _ in range(_TRIES):
        lake = draw_map(size, p, rng)
        if 0 < shortest_paths(lake[None])[0] <= max_steps:
            return lake
    raise DredError(
        f"seed {seed} gave no solvable map of size {size} and p {p} in {_TRIES:,} tries: raise p"
    )
