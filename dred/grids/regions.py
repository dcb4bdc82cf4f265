"""The regions, steps and chokepoints of one grid, from which both models' features are made."""

import numpy as np

from dred.grids.paths import NEIGHBOURS, flood
from dred.support.jit import kernel
from dred.support.types import Array


@kernel
def regions(ground: Array) -> list[Array]:
    """Each connected part of `ground`, as its cells `y << 16 | x` in order of distance."""
    height, width = ground.shape
    distance, queue = np.full((height, width), -1, np.int32), np.empty(ground.size, np.int32)
    found = []
    for first in np.flatnonzero(ground):
        y, x = divmod(first, width)
        if distance[y, x] < 0:
            found.append(queue[: flood(ground, y, x, distance, queue)].copy())
    return found


@kernel
def steps_from(sources: Array, passable: Array) -> Array:
    """[height, width]: the steps from the nearest of the `sources`, or -1."""
    height, width = sources.shape
    steps, queue = np.full((height, width), -1, np.int32), np.empty(sources.size, np.int64)
    head = tail = 0
    for cell in np.flatnonzero(sources):
        steps[cell // width, cell % width], queue[tail] = 0, cell
        tail += 1
    while head < tail:
        y, x = divmod(queue[head], width)
        head += 1
        for dy, dx in NEIGHBOURS:
            v, u = y + dy, x + dx
            if 0 <= v < height and 0 <= u < width and passable[v, u] and steps[v, u] < 0:
                steps[v, u], queue[tail] = steps[y, x] + 1, v * width + u
                tail += 1
    return steps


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
