"""Counting and editing the walls of a maze."""

import numpy as np

from dred.domains.gridworld.tiles import EMPTY, GOAL, SCHEMA, WALL
from dred.grids.edits import editable_cells
from dred.support.jit import kernel
from dred.support.random import below, draw_seeds
from dred.support.types import Array


def count_walls(grids: Array) -> Array:
    """[n]: the walls inside the border."""
    return np.asarray(((grids == WALL) & editable_cells(SCHEMA, grids)).sum((1, 2)))


def edit_walls(grids: Array, edits: int, rng: np.random.Generator) -> Array:
    """Copies in which each edit does nothing, flips a wall or moves the goal, as in `minimax`."""
    children, n = grids.copy(), len(grids)
    editable = editable_cells(SCHEMA, children).reshape(n, -1)
    _edit(children.reshape(n, -1), editable, edits, draw_seeds(rng, n))
    return children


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
