"""Random levels and random edits, for any grid domain."""

import numpy as np

from dred.grids.tiles import TileSet
from dred.support.jit import kernel
from dred.support.random import below, draw_seeds, shuffle
from dred.support.types import Array


def scatter(
    schema: TileSet, shape: tuple[int, ...], objects: Array, rng: np.random.Generator
) -> Array:
    """Levels of plain floor with each end and single once, and `objects[i]` other tiles."""
    n, floor, once = len(objects), schema.code_of("floor", "a random level"), _once(schema)
    interiors = np.full((n, *schema.interior_shape(shape)), floor, np.uint8)
    others = np.array([code for code in schema.codes if code not in (floor, *once)], np.int64)
    objects = objects if len(others) else np.zeros(n, np.int64)
    _scatter(interiors.reshape(n, -1), objects, once, others, draw_seeds(rng, n))
    return schema.framed(interiors)


def editable_cells(schema: TileSet, grids: Array) -> Array:
    """[n, height, width]: true where a cell is neither padding nor border."""
    if schema.frame is None:
        return grids != 0
    inside = np.zeros(grids.shape, bool)
    inside[:, 1:-1, 1:-1] = grids[:, 2:, 2:] != 0
    return inside


def edit(schema: TileSet, grids: Array, edits: int, rng: np.random.Generator) -> Array:
    """Copies of `grids` in which `edits` random cells each become a random tile.

    An end or a single moves when it is drawn, and goes to a random free cell when overwritten.
    """
    n, floor, children = len(grids), schema.code_of("floor", "editing a level"), grids.copy()
    editable, codes = editable_cells(schema, grids).reshape(n, -1), np.array(schema.codes)
    once, ends, seeds = _once(schema), len(schema.ends), draw_seeds(rng, n)
    _edit(children.reshape(n, -1), editable, edits, codes, floor, once, ends, seeds)
    return children


def _once(schema: TileSet) -> Array:
    """The codes that no level holds twice, in the order of placing: goal, start, singles."""
    return np.array([*reversed(schema.ends.values()), *schema.singles], np.int64)


@kernel
def _scatter(levels: Array, objects: Array, once: Array, others: Array, seeds: Array) -> None:
    cells = np.arange(levels.shape[1])
    for i in range(len(levels)):
        stream = seeds[i : i + 1]
        for k in range(min(len(once) + objects[i], len(cells))):
            other = k + below(stream, len(cells) - k)
            cells[k], cells[other] = cells[other], cells[k]
            levels[i, cells[k]] = once[k] if k < len(once) else others[below(stream, len(others))]


@kernel
def _edit(
    levels: Array,
    editable: Array,
    edits: int,
    codes: Array,
    floor: int,
    once: Array,
    ends: int,
    seeds: Array,
) -> None:
    is_once, owed = np.zeros(256, np.bool_), np.ones(len(once), np.bool_)
    for code in once:
        is_once[code] = True
    for i in range(len(levels)):
        stream, level = seeds[i : i + 1], levels[i]
        for k in range(ends, len(once)):  # a single that the parent lacks need not appear
            owed[k] = (level == once[k]).any()
        cells = np.flatnonzero(editable[i])
        shuffle(stream, cells)
        for cell in cells[:edits]:
            code = codes[below(stream, len(codes))]
            if is_once[code]:
                for other in cells:
                    if level[other] == code:
                        level[other] = floor
            level[cell] = code
        for k, code in enumerate(once):
            missing, free, fallback = owed[k], -1, -1
            shuffle(stream, cells)
            for cell in cells:
                missing &= level[cell] != code
                if level[cell] == floor:
                    free = int(cell)
                elif not is_once[level[cell]]:
                    fallback = int(cell)
            if missing:
                level[free if free >= 0 else fallback] = code
