"""The maze domain."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from dred.core.levels import Levels
from dred.data.tables import open_array
from dred.domains.minigrid import tiles
from dred.domains.minigrid.domain import CaveEscape
from dred.domains.minigrid.parsing import ARROWS, parse_levels
from dred.domains.minigrid.simulator import DIRECTIONS, GridSimulator, occlude_views
from dred.domains.minigrid.tiles import EMPTY, GOAL, LAVA, MOSS, START, WALL
from dred.grids.edits import editable_cells
from dred.grids.schema import GridSchema
from dred.grids.text import checked_codes, write_grids
from dred.support.jit import kernel
from dred.support.random import below, draw_seeds
from dred.support.types import Array

SCHEMA = GridSchema({"wall": WALL, "empty": EMPTY}, (EMPTY,), (), START, GOAL, frame=WALL)


def maze_fault(level: Array) -> tuple[int, str] | None:
    rows = np.nonzero(np.isin(level, (MOSS, LAVA)))[0]
    return (int(rows[0]), "a maze has no moss or lava") if len(rows) else tiles.fault(level)


class MazeSimulator(GridSimulator):
    """A level whose `opaque` column is true has walls that hide what is behind them."""

    STATE = (*GridSimulator.STATE, "opaque")  # type: ignore[assignment]

    def __init__(self, slots: int, *rules: int | bool | None):
        super().__init__(slots, *rules)  # type: ignore[arg-type]
        self.opaque = np.zeros(slots, bool)

    def reset(self, slots: Array, levels: Levels, seeds: Array) -> None:
        super().reset(slots, levels, seeds)
        self.opaque[slots] = levels.info.get("opaque", False)

    def observe(self) -> Array:
        seen = super().observe()
        if self.opaque.any():
            occlude_views(seen, self.view_size, self.opaque)
        return seen


@dataclass(frozen=True)
class Maze(CaveEscape):
    """A random level has up to `max_objects` walls, drawn with replacement."""

    name: ClassVar[str] = "maze"
    grid: ClassVar[GridSchema] = SCHEMA
    characters: ClassVar[str] = tiles.CHARACTERS

    def simulator(self, slots: int) -> MazeSimulator:
        return MazeSimulator(slots, *self.rules)

    def fault(self, level: Array) -> tuple[int, str] | None:
        return maze_fault(level)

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
        """As the `minimax` library: each edit does nothing, flips a wall or moves the goal."""
        children, n = parents.data.copy(), len(parents)
        editable = editable_cells(SCHEMA, children).reshape(n, -1)
        _edit(children.reshape(n, -1), editable, edits, draw_seeds(rng, n))
        return Levels.of(children)

    def metrics(self, levels: Levels) -> dict[str, Array]:
        distances = SCHEMA.goal_distances(levels.data)
        paths = np.where(levels.data == START, distances, -1).max((1, 2))
        walls = ((levels.data == WALL) & editable_cells(SCHEMA, levels.data)).sum((1, 2))
        return {"shortest_path": paths, "walls": walls, "solvable": paths > 0}

    def parse(self, text: str, source: str = "text") -> Levels:
        """An arrow (> v < ^) is a start with its direction."""
        return parse_levels(text, source, self.characters, self.fault)

    def import_levels(self, path: Path) -> Iterator[Levels]:
        arrays = open_array(path)
        if arrays.ndim == 4 and arrays.shape[3] == 3:  # MiniGrid's own, known by their objects
            codes = np.full(256, 255)
            codes[self.encoding[::-1, 0]] = np.arange(len(self.encoding))[::-1]
            arrays = codes[arrays[..., 0].astype(np.uint8)].transpose(0, 2, 1)
        yield Levels.of(checked_codes(arrays, str(path), self.grid.codes, self.fault))

    def format(self, levels: Levels) -> str:
        grids = levels.data.copy()
        for offset, name in enumerate(DIRECTIONS):
            facing = levels.column("direction", "")[:, None, None] == name
            grids[facing & (levels.data == START)] = len(self.characters) + offset
        return write_grids(grids, self.characters + ARROWS)


@kernel
def _edit(levels: Array, editable: Array, edits: int, seeds: Array) -> None:
    for i in range(len(levels)):
        stream, level, cells = seeds[i : i + 1], levels[i], np.flatnonzero(editable[i])
        goal = np.argmax(level == GOAL)
        for _ in range(edits):
            kind, cell = below(stream, 3), cells[below(stream, len(cells))]
            if kind == 1 and level[cell] < GOAL:
                level[cell] = WALL + EMPTY - level[cell]
            elif kind == 2:
                for _ in range(len(cells)):  # a level may have no free cell
                    if level[cell] == EMPTY:
                        level[goal], level[cell], goal = EMPTY, GOAL, cell
                        break
                    cell = cells[below(stream, len(cells))]
