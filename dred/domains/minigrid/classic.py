"""A test set of classic mazes, as Cave Escape levels."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dred.core.levels import Levels
from dred.core.recipes import Quota, candidate_seeds
from dred.domains.gridworld.mazes import (
    Rng,
    converted,
    corridors,
    labyrinth,
    perfect_maze,
    sixteen_rooms,
)
from dred.domains.minigrid.metrics import measure
from dred.grids.text import stack_grids
from dred.support.types import Array, Config, Natural, Seed

KINDS: dict[str, Callable[[Rng], Array]] = {
    "perfect_maze_small": partial(perfect_maze, 11),
    "perfect_maze_medium": partial(perfect_maze, 21),
    "perfect_maze_large": partial(perfect_maze, 31),
    "sixteen_rooms": sixteen_rooms,
    "labyrinth": labyrinth,
    "corridors": corridors,
    "four_rooms": partial(converted, "MiniGrid-FourRooms-v0"),
    "simple_crossing": partial(converted, "MiniGrid-SimpleCrossingS11N5-v0"),
    "lava_crossing": partial(converted, "MiniGrid-LavaCrossingS11N5-v0"),
}


class ClassicRecipe:
    """`test` levels of each kind."""

    domain_name = "minigrid"

    def __init__(self, seed: Seed, test: Natural):
        self.seed, self.test = seed, test

    def quotas(self) -> list[Quota]:
        return [Quota("test", kind, self.test) for kind in KINDS]

    def candidates(self, quota: Quota, start: int, stop: int) -> Levels:
        seeds = candidate_seeds(self.seed, quota, start, stop)
        grids = stack_grids(
            [KINDS[quota.structure](np.random.default_rng(seed)) for seed in seeds], quota.structure
        )
        return Levels.of(grids, **measure(grids))

    def describe(self) -> Config:
        return {"seed": self.seed, "test": self.test, "kinds": list(KINDS)}
