"""Random levels and edits for any tile game. All keep the pieces and the counted tiles.

Levels are codes [n, height, width], with 0 for padding.
"""

import numpy as np
from scipy import ndimage

from dred.grids.census import SIDES, Census
from dred.support.types import Array


def shuffled(grids: Array, census: Census, kept: Array | float, rng: np.random.Generator) -> Array:
    """Each level's changeable cells in a random order.

    Only the share `kept` [n, 1, 1] of the terrain stays, and the rest becomes floor.
    """
    changeable = census.changeable(grids)
    is_cleared = np.isin(grids, census.paints) & (rng.random(grids.shape) >= kept)
    made = np.where(changeable & is_cleared, census.floor, grids).astype(grids.dtype)
    tiles = made[changeable]
    made[changeable] = tiles[np.argsort(np.nonzero(changeable)[0] + rng.random(len(tiles)))]
    return made


def edited(grids: Array, census: Census, edits: int, rng: np.random.Generator) -> Array:
    """Half of the edits move a piece over the ground; the others change terrain on or beside it."""
    made, rows = grids.reshape(len(grids), -1).copy(), np.arange(len(grids))
    near = ndimage.binary_dilation(np.isin(grids, census.ground), SIDES)
    changeable, paints = (
        (census.changeable(grids) & near).reshape(made.shape),
        np.sort(census.paints),
    )

    def any_of(cells: Array) -> tuple[Array, Array]:
        return (cells + rng.random(cells.shape)).argmax(1), np.asarray(cells.any(1))

    for _ in range(edits):
        is_paint = np.isin(made, paints)
        piece, has_piece = any_of(changeable & ~is_paint)
        moves = has_piece & (rng.random(len(rows)) < (0.5 if len(paints) > 1 else 1))
        fits = ~moves[:, None] | np.isin(made, census.ground)
        cell, has_cell = any_of(changeable & is_paint & fits)
        old, steps = made[rows, cell], rng.integers(1, max(len(paints), 2), len(rows))
        painted = paints.take(paints.searchsorted(old) + steps, mode="wrap")
        made[rows, cell] = np.select([~has_cell, moves], [old, made[rows, piece]], painted)
        made[rows[moves & has_cell], piece[moves & has_cell]] = old[moves & has_cell]
    return made.reshape(grids.shape)
