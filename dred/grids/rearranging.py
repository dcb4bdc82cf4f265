"""Random levels and edits for any tile game. All keep the pieces and the counted tiles.

Levels are codes [n, height, width], with 0 for padding.
"""

import numpy as np

from dred.grids.census import Census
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
    """Half of the edits swap a piece with a random cell; the others change a cell's terrain."""
    made, rows = grids.reshape(len(grids), -1).copy(), np.arange(len(grids))
    changeable = census.changeable(grids).reshape(made.shape)
    terrain = np.sort(census.paints)

    def any_of(cells: Array) -> tuple[Array, Array]:
        return (cells + rng.random(cells.shape)).argmax(1), np.asarray(cells.any(1))

    for _ in range(edits):
        pieces = ~np.isin(made, terrain)
        (piece, has_piece), (cell, has_cell) = (
            any_of(changeable & pieces),
            any_of(changeable & ~pieces),
        )
        moves = has_piece & has_cell & (rng.random(len(rows)) < (0.5 if len(terrain) > 1 else 1))
        old, steps = made[rows, cell], rng.integers(1, max(len(terrain), 2), len(rows))
        new = np.where(
            moves, made[rows, piece], terrain.take(terrain.searchsorted(old) + steps, mode="wrap")
        )
        made[rows[has_cell], cell[has_cell]] = new[has_cell]
        made[rows[moves], piece[moves]] = old[moves]
    return made.reshape(grids.shape)
