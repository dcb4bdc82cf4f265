"""The objects in a set of grids, and the ground between them."""

import numpy as np

from dred.grids.links import MOST_OBJECTS
from dred.support.errors import DredError
from dred.support.types import Array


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
