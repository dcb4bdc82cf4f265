"""What can be counted in a set of grids: their sizes, their objects, and the ground between."""

import numpy as np

from dred.grids.links import MOST_OBJECTS
from dred.grids.paths import distances
from dred.support.errors import DredError
from dred.support.types import Array

# A tile is ground if more than this share of the levels need it to link their objects.
_NEEDED_BY = 0.05


def find_objects(cells: Array, classes: int) -> Array:
    """The classes that occur in `cells` [n, height, width] but never twice in a grid, last first.

    Past `MOST_OBJECTS` they are refused.
    """
    most = np.array([(cells == kind).sum((1, 2)).max() for kind in range(classes)])
    objects = np.flatnonzero(most == 1)[::-1]
    if len(objects) > MOST_OBJECTS:
        raise DredError(
            f"{len(objects)} tiles occur at most once in a level, and vae=grid can place "
            f"{MOST_OBJECTS}: train it on more levels"
        )
    return objects


def find_ground(cells: Array, objects: Array, classes: int) -> Array:
    """Boolean [classes]: the objects, and as few tiles as link them about as often as all would.

    The tiles that stand beside objects least, for their number, are the first to be tried without.
    """
    placed = np.isin(cells, objects)
    first = placed & (placed.reshape(len(cells), -1).cumsum(1).reshape(cells.shape) == 1)
    beside = np.zeros_like(placed)
    beside[:, 1:] |= placed[:, :-1]
    beside[:, :-1] |= placed[:, 1:]
    beside[:, :, 1:] |= placed[:, :, :-1]
    beside[:, :, :-1] |= placed[:, :, 1:]
    counts, near = (np.bincount(c.ravel(), minlength=classes + 1) for c in (cells, cells[beside]))
    ground = (counts > 0) & (np.arange(classes + 1) < classes)
    for tile in np.argsort(near / np.maximum(counts, 1), kind="stable"):
        if tile not in objects:
            fewer = ground & (np.arange(classes + 1) != tile)
            stranded = placed & (distances(fewer[cells], first) < 0)
            if stranded.any((1, 2)).mean() <= _NEEDED_BY:
                ground = fewer
    return ground[:-1]
