"""Random levels and random edits, for any grid domain."""

import numpy as np

from dred.grids.schema import GridSchema
from dred.support.jit import kernel
from dred.support.random import below, draw_seeds, shuffle
from dred.support.types import Array


def scatter(
    schema: GridSchema, shape: tuple[int, ...], objects: Array, rng: np.random.Generator
) -> Array:
    """Levels of plain floor with a goal, a start and `objects[i]` other tiles, all uniform."""
    interiors = np.full((len(objects), *schema.interior_shape(shape)), schema.floors[0], np.uint8)
    tiles = np.array([code for code in schema.tiles.values() if code != schema.floors[0]])
    flat = interiors.reshape(len(objects), -1)
    _scatter(flat, objects, tiles, schema.start, schema.goal, draw_seeds(rng, len(objects)))
    return schema.framed(interiors)


def editable_cells(schema: GridSchema, grids: Array) -> Array:
    """[n, height, width]: true where a cell is neither padding nor border."""
    if schema.frame is None:
        return grids != 0
    inside = np.zeros(grids.shape, bool)
    inside[:, 1:-1, 1:-1] = grids[:, 2:, 2:] != 0
    return inside


def edit(schema: GridSchema, grids: Array, edits: int, rng: np.random.Generator) -> Array:
    """Copies of `grids` in which `edits` random cells each become a random tile, start or goal.

    A start or goal that was overwritten is put back on a random free cell.
    """
    editable = editable_cells(schema, grids)
    children = grids.copy()
    codes = np.array(schema.codes)
    n = len(grids)
    _edit(
        children.reshape(n, -1),
        editable.reshape(n, -1),
        edits,
        codes,
        schema.floors[0],
        draw_seeds(rng, n),
    )
    return children


@kernel
def _scatter(
    levels: Array, objects: Array, tiles: Array, start: int, goal: int, seeds: Array
) -> None:
    cells = np.arange(levels.shape[1])
    for i in range(len(levels)):
        stream = seeds[i : i + 1]
        for k in range(min(objects[i] + 2, len(cells))):
            other = k + below(stream, len(cells) - k)
            cells[k], cells[other] = cells[other], cells[k]
            levels[i, cells[k]] = (
                goal if k == 0 else start if k == 1 else tiles[below(stream, len(tiles))]
            )


@kernel
def _edit(
    levels: Array, editable: Array, edits: int, codes: Array, floor: int, seeds: Array
) -> None:
    start, goal = codes[-2], codes[-1]
    for i in range(len(levels)):
        stream, level = seeds[i : i + 1], levels[i]
        cells = np.flatnonzero(editable[i])
        shuffle(stream, cells)
        for cell in cells[:edits]:
            code = codes[below(stream, len(codes))]
            for other in cells:
                if level[other] == code and code in (start, goal):
                    level[other] = floor
            level[cell] = code
        for code in (goal, start):
            missing, free, fallback = True, -1, -1
            shuffle(stream, cells)
            for cell in cells:
                missing &= level[cell] != code
                if level[cell] == floor:
                    free = int(cell)
                elif level[cell] != start and level[cell] != goal:
                    fallback = int(cell)
            if missing:
                level[free if free >= 0 else fallback] = code
