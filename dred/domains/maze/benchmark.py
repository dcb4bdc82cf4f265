"""The benchmark's tasks, mazes of our own to tune on, and a dataset to train on."""

import re
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from dred.core.levels import Levels
from dred.core.recipes import Quota, candidate_seeds
from dred.domains.gridworld import mazes
from dred.domains.gridworld.mazes import Rng
from dred.domains.gridworld.recipe import LayoutRecipe
from dred.domains.gridworld.tiles import EMPTY, GOAL, START, WALL
from dred.domains.maze.domain import Maze
from dred.grids.text import cropped, stack_grids
from dred.support.components import suggestion
from dred.support.errors import DredError
from dred.support.files import read_text
from dred.support.types import Array, Config, Natural, Seed


@cache
def fixed_mazes() -> dict[str, list[Array]]:
    """Each task's layouts: one, or for a corridor one for each goal."""
    text, found = read_text(Path(__file__).with_name("fixed.txt")), dict[str, list[Array]]()
    names = re.findall(r"^; (\w+),.* facing", text, re.MULTILINE)
    for name, level in zip(names, Maze().parse(text).data, strict=True):
        found.setdefault(name, []).append(cropped(level))
    return found


def perfect_maze(side: int, rng: Rng) -> Array:
    """By Kruskal's algorithm, from one corner to another."""
    grid = np.full((side, side), WALL, np.uint8)
    grid[1::2, 1::2] = EMPTY
    rooms = list(product(range(1, side, 2), repeat=2))
    pairs = [
        ((y, x), (y + v, x + u))
        for y, x in rooms
        for v, u in ((0, 2), (2, 0))
        if max(y + v, x + u) < side
    ]
    joined = DisjointSet(rooms)
    for one, other in (pairs[index] for index in rng.permutation(len(pairs))):
        if joined.merge(one, other):
            grid[(one[0] + other[0]) // 2, (one[1] + other[1]) // 2] = EMPTY
    corners = rng.permutation(list(product((1, side - 2), repeat=2)))
    grid[tuple(corners[0])], grid[tuple(corners[1])] = START, GOAL
    return grid


class MazeTask(NamedTuple):
    """With no `make`, its layouts are fixed. With no `limit`, that is twice the level's area."""

    make: Callable[[Rng], Array] | None = None
    limit: int | None = None
    direction: str = "east"
    opaque: bool = False


_FIXED = "SixteenRooms SixteenRoomsFewerDoors Labyrinth Labyrinth2 Maze Maze2 Maze3"
TASKS = dict.fromkeys([*_FIXED.split(), "SmallCorridor", "LargeCorridor"], MazeTask()) | {
    "PerfectMazeMedium": MazeTask(partial(perfect_maze, 21)),
    "SimpleCrossing": MazeTask(
        partial(mazes.converted, "MiniGrid-SimpleCrossingS11N5-v0"), 484, opaque=True
    ),
    "FourRooms": MazeTask(
        partial(mazes.converted, "MiniGrid-FourRooms-v0"), 100, direction="", opaque=True
    ),
    "PerfectMazeLarge": MazeTask(partial(perfect_maze, 51)),
    "PerfectMazeXL": MazeTask(partial(perfect_maze, 101)),
    "LabyrinthFlipped": MazeTask(direction="west"),
    # Ours, for tuning.
    "dug_15": MazeTask(partial(mazes.perfect_maze, 15), direction=""),
    "dug_21": MazeTask(partial(mazes.perfect_maze, 21), direction=""),
    "dug_41": MazeTask(partial(mazes.perfect_maze, 41), direction=""),
    "rooms": MazeTask(mazes.sixteen_rooms, direction=""),
    "rings": MazeTask(mazes.labyrinth, direction=""),
    "dead_ends": MazeTask(mazes.corridors, direction=""),
}


class TaskRecipe:
    """A row for each of a task's `episodes`. Fixed layouts take turns; `trial` counts rows."""

    domain_name = Maze.name

    def __init__(self, seed: Seed, episodes: Natural, tasks: list[str]):
        if unknown := [name for name in tasks if name not in TASKS]:
            raise DredError(f"unknown task {unknown[0]}{suggestion(unknown[0], TASKS)}")
        self.seed, self.episodes, self.tasks = seed, episodes, tasks

    def quotas(self) -> list[Quota]:
        return [Quota("test", name, self.episodes) for name in self.tasks]

    def candidates(self, quota: Quota, start: int, stop: int) -> Levels:
        task, seeds = TASKS[quota.structure], candidate_seeds(self.seed, quota, start, stop)
        if task.make:
            grids = [task.make(np.random.default_rng(seed)) for seed in seeds]
        else:
            layouts = fixed_mazes()[quota.structure]
            grids = [
                layouts[row * len(layouts) // self.episodes % len(layouts)]
                for row in range(start, stop)
            ]
        levels = Levels.of(
            stack_grids(grids, quota.structure),
            layout_id=seeds,  # so that no repeat is dropped
            trial=np.arange(start, stop),
            max_steps=task.limit or 2 * grids[0].size,
            direction=task.direction,
            opaque=task.opaque,
        )
        return levels.with_info(**Maze().metrics(levels))

    def describe(self) -> Config:
        return dict(vars(self))


class MazeRecipe(LayoutRecipe):
    """Layouts from Wave Function Collapse, with a start and a goal."""

    domain_name = Maze.name

    def candidates(self, quota: Quota, start: int, stop: int) -> Levels:
        made = super().candidates(quota, start, stop)
        return made.with_info(**Maze().metrics(made))
