"""How each cell of a grid is linked to each kind of piece on it."""

import numpy as np

from dred.grids.paths import NEIGHBOURS
from dred.grids.regions import chokepoints, regions, steps_from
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
        _note_regions(ground[i], out[i])
        _note_chokepoints(free, out[i])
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
def _note_regions(ground: Array, out: Array) -> None:
    (height, width), total = ground.shape, ground.sum()
    for region in regions(ground):
        ys, xs = region >> 16, region & 0xFFFF
        at_edge = min(ys.min(), xs.min(), height - 1 - ys.max(), width - 1 - xs.max()) == 0
        for k in range(len(region)):
            out[ys[k], xs[k], 0], out[ys[k], xs[k], 1] = len(region) / total, at_edge


@kernel
def _note_chokepoints(free: Array, out: Array) -> None:
    width, total = free.shape[1], free.sum()
    for region in regions(free):
        ys, xs, size = region >> 16, region & 0xFFFF, len(region)
        root = ys[-1] * width + xs[-1]  # the furthest from any cell cuts nothing off
        behind = chokepoints(free, root)[1]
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
