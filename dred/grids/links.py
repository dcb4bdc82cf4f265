"""How the cells of a grid are linked to the objects on it, through a given kind of ground."""

import numpy as np

from dred.grids.paths import NEIGHBOURS
from dred.grids.regions import chokepoints, regions, steps_from
from dred.support.jit import kernel
from dred.support.types import Array

MOST_OBJECTS = 6
_PER_OBJECT = 7
LINKS = 1 + MOST_OBJECTS * _PER_OBJECT + MOST_OBJECTS * (MOST_OBJECTS - 1) // 2


@kernel
def links(ground: Array, places: Array) -> Array:
    """[n, height, width, LINKS], from `ground` [n, height, width] and the objects' cells.

    `places` is [n, objects], with -1 for one that is absent. A cell gets the size of its region.
    For each object it gets: whether a path leads there; that path's length, as a logarithm and as
    a share of the longest; whether one avoids the other objects; whether all pass through some one
    cell; whether it is the object's own; and how much ground the object would keep without it. For
    each pair of objects it gets whether all paths between them pass through it. A cell off the
    ground counts as one step from its neighbours.
    """
    n, height, width = ground.shape
    out = np.zeros((n, height, width, LINKS), np.float32)
    for i in range(n):
        total = ground[i].sum()
        for region in regions(ground[i]):
            for cell in region:
                out[i, cell >> 16, cell & 0xFFFF, 0] = len(region) / total
        free = ground[i].copy()
        for place in places[i]:
            if place >= 0:
                free[place // width, place % width] = False
        for k, place in enumerate(places[i]):
            if place < 0:
                continue
            y, x, column = place // width, place % width, 1 + k * _PER_OBJECT
            own = np.zeros((height, width), np.bool_)
            own[y, x] = True
            _note_distances(ground[i], steps_from(own, ground[i]), out[i], column)
            direct = steps_from(own, free)
            out[i, y, x, column + 5] = 1
            gates, behind = chokepoints(ground[i], place)
            for cell in range(height * width):
                out[i, cell // width, cell % width, column + 4] = gates[cell] >= 0
                out[i, cell // width, cell % width, column + 3] = direct.flat[cell] >= 0
                kept = max(behind[place] - behind[cell], 1)
                out[i, cell // width, cell % width, column + 6] = 4 / kept
            for other in range(k):
                pair = 1 + MOST_OBJECTS * _PER_OBJECT + k * (k - 1) // 2 + other
                gate = gates[places[i, other]] if places[i, other] >= 0 else -1
                while gate >= 0:
                    out[i, gate // width, gate % width, pair] = 1
                    gate = gates[gate]
    return out


@kernel
def _note_distances(ground: Array, distance: Array, out: Array, column: int) -> None:
    height, width = ground.shape
    longest = distance.max() + 1
    for y in range(height):
        for x in range(width):
            steps = distance[y, x]
            for dy, dx in NEIGHBOURS:
                v, u = y + dy, x + dx
                if not ground[y, x] and 0 <= v < height and 0 <= u < width:
                    beside = distance[v, u]
                    if beside >= 0 and (steps < 0 or beside + 1 < steps):
                        steps = beside + 1
            if steps >= 0:
                out[y, x, column] = 1
                out[y, x, column + 1] = np.log(steps + 1.0) - 2
                out[y, x, column + 2] = 4 * steps / longest - 2
