"""Path distances and regions on grids, by breadth-first search."""

import numpy as np

from dred.support.jit import kernel
from dred.support.types import Array

UNREACHABLE = -1
NEIGHBOURS = ((0, 1), (1, 0), (0, -1), (-1, 0))
"""(dy, dx) of east, south, west and north."""


@kernel
def flood(passable: Array, y: int, x: int, distance: Array, queue: Array) -> int:
    """Breadth-first search from (y, x) over cells where `distance` is still negative.

    Fills `distance` [height, width], lists the cells reached in `queue` as y << 16 | x, and returns
    their number.
    """
    height, width = passable.shape
    distance[y, x] = 0
    queue[0] = y << 16 | x
    head, tail = 0, 1
    while head < tail:
        y, x = queue[head] >> 16, queue[head] & 0xFFFF
        head += 1
        for dy, dx in NEIGHBOURS:
            v, u = y + dy, x + dx
            if 0 <= v < height and 0 <= u < width and passable[v, u] and distance[v, u] < 0:
                distance[v, u] = distance[y, x] + 1
                queue[tail] = v << 16 | u
                tail += 1
    return tail


@kernel
def distances(passable: Array, source: Array) -> Array:
    """Path distances from the marked cell of each grid; all arrays are [n, height, width]."""
    n, height, width = passable.shape
    out = np.full((n, height, width), UNREACHABLE, np.int32)
    queue = np.empty(height * width, np.int32)
    for i in range(n):
        for y in range(height):
            for x in range(width):
                if source[i, y, x]:
                    flood(passable[i], y, x, out[i], queue)
    return out


@kernel
def wall_distances(passable: Array, distance: Array, depth: int) -> Array:
    """The goal distance of each inner wall, or -1 for one too deep in the rock.

    A wall beside open cells is one step past the nearest of them. A deeper wall takes the least
    sum of such a wall's distance and at most `depth` steps through other walls.
    """
    height, width = passable.shape
    far = np.int32(1 << 30)
    previous = np.where(distance >= 0, distance, far)
    surface = np.full((height, width), far)
    for step in range(min(depth, height * width) + 1):
        current = np.full((height, width), far)
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                best = far
                for dy, dx in NEIGHBOURS:
                    best = min(best, previous[y + dy, x + dx] + 1)
                current[y, x] = far if passable[y, x] else min(best, previous[y, x])
        if step == 0:
            surface = current
        previous = current
    return np.where(surface < far, surface, np.where(previous < far, previous, np.int32(-1)))


@kernel
def with_wall_distances(passable: Array, distance: Array, depth: int) -> Array:
    """`distance` [n, height, width], changed in place to hold `wall_distances` at the walls."""
    for i in range(len(distance)):
        distance[i] = np.where(
            passable[i], distance[i], wall_distances(passable[i], distance[i], depth)
        )
    return distance


@kernel
def largest_regions(passable: Array) -> Array:
    """Boolean [n, height, width]: the largest connected part of each grid."""
    n, height, width = passable.shape
    out = np.zeros((n, height, width), np.bool_)
    distance = np.empty((height, width), np.int32)
    region, best = np.empty(height * width, np.int32), np.empty(height * width, np.int32)
    for i in range(n):
        distance[:] = UNREACHABLE
        most = 0
        for y in range(height):
            for x in range(width):
                if passable[i, y, x] and distance[y, x] < 0:
                    size = flood(passable[i], y, x, distance, region)
                    if size > most:
                        most, region, best = size, best, region
        for k in range(most):
            out[i, best[k] >> 16, best[k] & 0xFFFF] = True
    return out
