"""How the cells of a grid are linked to the objects on it, through a given kind of ground."""

import numpy as np

from dred.grids.paths import NEIGHBOURS, flood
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
    queue, distance = np.empty(height * width, np.int32), np.empty((height, width), np.int32)
    for i in range(n):
        _note_regions(ground[i], distance, queue, out[i])
        free = ground[i].copy()
        for place in places[i]:
            if place >= 0:
                free[place // width, place % width] = False
        for k, place in enumerate(places[i]):
            if place < 0:
                continue
            y, x, column = place // width, place % width, 1 + k * _PER_OBJECT
            distance[:] = -1
            flood(ground[i], y, x, distance, queue)
            _note_distances(ground[i], distance, out[i], column)
            distance[:] = -1
            for cell in queue[: flood(free, y, x, distance, queue)]:
                out[i, cell >> 16, cell & 0xFFFF, column + 3] = 1
            out[i, y, x, column + 5] = 1
            gates, behind = chokepoints(ground[i], place)
            for cell in range(height * width):
                out[i, cell // width, cell % width, column + 4] = gates[cell] >= 0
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
def _note_regions(ground: Array, distance: Array, queue: Array, out: Array) -> None:
    distance[:] = -1
    total = ground.sum()
    for y in range(ground.shape[0]):
        for x in range(ground.shape[1]):
            if ground[y, x] and distance[y, x] < 0:
                size = flood(ground, y, x, distance, queue)
                for cell in queue[:size]:
                    out[cell >> 16, cell & 0xFFFF, 0] = size / total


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


@kernel
def chokepoints(ground: Array, root: int) -> tuple[Array, Array]:
    """For each cell: the last one that every path to it from `root` must pass through, or -1; and
    the number of cells that are reached only through it.

    These are the cut vertices of a depth-first search (Hopcroft and Tarjan, 1973).
    """
    height, width = ground.shape
    found, low = np.full(ground.size, -1), np.zeros(ground.size, np.int64)
    parent, gates = np.full(ground.size, -1), np.full(ground.size, -1)
    tried, order = np.zeros(ground.size, np.int64), np.zeros(ground.size, np.int64)
    cell, count = np.int64(root), 1
    found[root] = 0
    while cell >= 0:
        if tried[cell] == len(NEIGHBOURS):
            above = parent[cell]
            if above >= 0:
                low[above] = min(low[above], low[cell])
            cell = above
            continue
        dy, dx = NEIGHBOURS[tried[cell]]
        y, x = cell // width + dy, cell % width + dx
        tried[cell] += 1
        if 0 <= y < height and 0 <= x < width:
            beside = y * width + x
            if found[beside] >= 0:
                low[cell] = min(low[cell], found[beside])
            elif ground[y, x]:
                found[beside], low[beside], parent[beside] = count, count, cell
                order[count], cell, count = beside, beside, count + 1
    for cell in order[1:count]:
        above = parent[cell]
        gates[cell] = above if above != root and low[cell] >= found[above] else gates[above]
    behind = np.zeros(ground.size, np.int64)
    for cell in order[count - 1 : 0 : -1]:
        behind[gates[cell] if gates[cell] >= 0 else root] += behind[cell] + 1
    return gates, behind
