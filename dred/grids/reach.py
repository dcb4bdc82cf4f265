"""How each cell of a grid is linked to each kind of piece on it."""

import numpy as np

from dred.grids.links import chokepoints
from dred.grids.paths import NEIGHBOURS, flood
from dred.support.jit import kernel
from dred.support.types import Array

OF_CELL, OF_KIND = 5, 4


@kernel
def reach(ground: Array, pieces: Array, kinds: int) -> Array:
    """[n, height, width, OF_CELL + kinds * OF_KIND], from `ground` and `pieces` [n, height, width].

    `pieces` holds a kind from 1, or 0. A cell gets its region's share of the ground, and whether
    that touches the edge; and over the ground that is free of pieces, its region's share, whether
    it is a chokepoint, and how much it cuts off. For each kind it gets whether a path leads to one,
    whether one avoids other pieces, the nearest one's nearness, and whether one is in line.
    """
    n, height, width = ground.shape
    out = np.zeros((n, height, width, OF_CELL + kinds * OF_KIND), np.float32)
    for i in range(n):
        free = ground[i] & (pieces[i] == 0)
        _note_regions(ground[i], False, out[i])
        _note_regions(free, True, out[i])
        for kind in range(kinds):
            own, column = pieces[i] == kind + 1, OF_CELL + kind * OF_KIND
            if not own.any():
                continue
            steps, direct = steps_from(own, ground[i]), steps_from(own, free)
            for y in range(height):
                for x in range(width):
                    if steps[y, x] >= 0:
                        out[i, y, x, column] = 1
                        out[i, y, x, column + 1] = direct[y, x] >= 0
                        out[i, y, x, column + 2] = 3 - np.log(steps[y, x] + 1.0)
                    for dy, dx in NEIGHBOURS:
                        v, u = y + dy, x + dx
                        while own[y, x] and 0 <= v < height and 0 <= u < width and ground[i, v, u]:
                            out[i, v, u, column + 3] = 1
                            v, u = v + dy, u + dx
    return out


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
def _note_regions(ground: Array, is_free: bool, out: Array) -> None:
    height, width = ground.shape
    distance, queue = np.full((height, width), -1, np.int32), np.empty(ground.size, np.int32)
    total = ground.sum()
    for first in np.flatnonzero(ground):
        if distance[first // width, first % width] >= 0:
            continue
        size = flood(ground, first // width, first % width, distance, queue)
        ys, xs = queue[:size] >> 16, queue[:size] & 0xFFFF
        if not is_free:
            at_edge = min(ys.min(), xs.min(), height - 1 - ys.max(), width - 1 - xs.max()) == 0
            for k in range(size):
                out[ys[k], xs[k], 0], out[ys[k], xs[k], 1] = size / total, at_edge
            continue
        root = ys[-1] * width + xs[-1]  # the furthest from any cell cuts nothing off
        behind = chokepoints(ground, root)[1]
        behind[root] = 0
        for k in range(size):
            cut = behind[ys[k] * width + xs[k]]
            out[ys[k], xs[k], 2], out[ys[k], xs[k], 3] = size / total, cut > 0
            out[ys[k], xs[k], 4] = np.log(min(cut, size - 1 - cut) + 1.0)


@kernel
def mean_steps(starts: Array, ends: Array, ground: Array) -> Array:
    """[n]: from each of the `starts` to the nearest of the `ends`, or NaN. All are [n, ...]."""
    means = np.full(len(ground), np.nan)
    for i in range(len(ground)):
        steps = steps_from(ends[i], ground[i]).ravel()[np.flatnonzero(starts[i])]
        if (steps >= 0).any():
            means[i] = steps[steps >= 0].mean()
    return means
