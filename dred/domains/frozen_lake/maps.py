"""Maps: uint8 [height, width] of the codes below."""

from collections.abc import Callable

import numpy as np

from dred.grids.tiles import TileSet
from dred.support.errors import DredError
from dred.support.types import Array

OUTSIDE, FROZEN, HOLE, GOAL, START = range(5)
CHARACTERS = " FHGS"
MAX_SIDE = 64
SCHEMA = TileSet(
    tiles={"hole": HOLE, "frozen": FROZEN},
    floors=(FROZEN,),
    start=START,
    goal=GOAL,
    characters=CHARACTERS,
)
_TRIES = 2000
Draw = Callable[[int, float, np.random.Generator], Array]


def shortest_paths(maps: Array) -> Array:
    """[n] steps from start to goal, or -1."""
    return np.where(maps == START, SCHEMA.goal_distances(maps), -1).max((1, 2))


def draw_map(size: int, p: float, rng: np.random.Generator) -> Array:
    """Cells frozen with chance `p`, and the start and goal on two random ones."""
    lake = np.where(rng.random((size, size)) < p, FROZEN, HOLE).astype(np.uint8)
    lake.flat[np.argsort(rng.random(size * size))[:2]] = START, GOAL
    return lake


def draw_agentscope_map(size: int, p: float, rng: np.random.Generator) -> Array:
    """As `draw_map`, from the random numbers that AgentScope's FrozenLake example takes."""
    lake = np.where(rng.random((size, size)) < p, FROZEN, HOLE).astype(np.uint8)
    start = goal = (0, 0)
    while start == goal:
        start, goal = ((int(rng.integers(size)), int(rng.integers(size))) for _ in range(2))
    lake[start], lake[goal] = START, GOAL
    return lake


def task_map(seed: int, size: int, p: float, max_steps: int, draw: Draw = draw_map) -> Array:
    """The first map from `seed` that can be solved in time.

    Task tables rely on this never changing.
    """
    rng = np.random.default_rng(seed)
    for _ in range(_TRIES):
        lake = draw(size, p, rng)
        if 0 < shortest_paths(lake[None])[0] <= max_steps:
            return lake
    raise DredError(
        f"seed {seed} gave no solvable map of size {size} and p {p} in {_TRIES:,} tries: raise p"
    )
