"""The maze domain."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from dred.core.levels import Levels
from dred.domains.gridworld.domain import GridWorld
from dred.domains.gridworld.simulator import MazeSimulator
from dred.domains.gridworld.tiles import CHARACTERS, EMPTY, GOAL, START, WALL
from dred.domains.gridworld.walls import edit_walls
from dred.grids.tiles import TileSet

SCHEMA = TileSet(
    {"wall": WALL, "empty": EMPTY},
    floors=(EMPTY,),
    start=START,
    goal=GOAL,
    frame=WALL,
    characters=CHARACTERS,
)


@dataclass(frozen=True)
class Maze(GridWorld):
    """A random level has up to `max_objects` walls, drawn with replacement."""

    name: ClassVar[str] = "maze"
    grid: ClassVar[TileSet] = SCHEMA

    def simulator(self, slots: int) -> MazeSimulator:
        return MazeSimulator(slots, *self.rules)

    def random_levels(self, n: int, rng: np.random.Generator) -> Levels:
        shape = SCHEMA.interior_shape(self.shape)
        cells, rows = shape[0] * shape[1], np.arange(n)
        levels = np.full((n, cells), EMPTY, np.uint8)
        owners = rows.repeat(rng.integers(0, self.max_objects + 1, n))
        levels[owners, rng.integers(0, cells, len(owners))] = WALL
        goals, starts = rng.integers(0, cells, (2, n))
        levels[rows, goals] = GOAL
        for row in np.flatnonzero(starts == goals):
            free = np.flatnonzero(levels[row] == EMPTY)
            starts[row] = rng.choice(free) if len(free) else goals[row] - 1
        levels[rows, starts] = START
        return Levels.of(SCHEMA.framed(levels.reshape(n, *shape)))

    def mutate(self, parents: Levels, edits: int, rng: np.random.Generator) -> Levels:
        return Levels.of(edit_walls(parents.data, edits, rng))
