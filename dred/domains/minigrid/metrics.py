"""Level metrics, over the 4-connected graph of navigable cells."""

import threading

import numpy as np

from dred.domains.gridworld.tiles import EMPTY, GOAL, LAVA, MOSS, PADDING, START, WALL
from dred.grids.paths import flood
from dred.support.jit import float_kernel, kernel
from dred.support.random import child
from dred.support.types import Array


class _Latest(threading.local):
    """Metrics by a hash of the level. A curriculum asks for those of each level that it replays."""

    def __init__(self) -> None:
        self.hashes, self.metrics = np.zeros(2**16, np.int64), np.zeros((2**16, 5))


_LATEST = _Latest()


def measure(levels: Array) -> dict[str, Array]:
    """Metrics of [n, height, width]. An unsolvable level has path -1 and resistance NaN."""
    found = _measure(np.ascontiguousarray(levels), _LATEST.hashes, _LATEST.metrics)
    path, resistance, navigable, moss, lava = found
    return {
        "shortest_path": path.astype(np.int32),
        "resistance": resistance,
        "navigable": navigable.astype(np.int32),
        "moss_density": moss,
        "lava_density": lava,
        "solvable": path > 0,
    }


@kernel
def _measure(levels: Array, hashes: Array, known: Array) -> Array:
    n, height, width = levels.shape
    out = np.empty((5, n))
    passable, distance = np.empty((height, width), np.bool_), np.empty((height, width), np.int32)
    queue, counts = np.empty(height * width, np.int32), np.empty(256, np.int64)
    cells, factors = levels.reshape(n, height * width), np.empty(height * width, np.int64)
    for cell in range(height * width):
        factors[cell] = child(width, cell)
    for i in range(n):
        total = height
        for cell in range(height * width):
            total += factors[cell] * np.int64(cells[i, cell])
        key = child(total, 0)
        slot = key % len(hashes)
        if hashes[slot] == key:
            for k in range(5):
                out[k, i] = known[slot, k]
            continue
        counts[:] = 0
        start_y = start_x = goal_y = goal_x = rows = columns = 0
        for y in range(height):
            for x in range(width):
                tile = levels[i, y, x]
                counts[tile] += 1
                passable[y, x] = (tile == EMPTY) | (tile == MOSS) | (tile >= GOAL)
                distance[y, x] = -1
                if tile != PADDING:
                    rows, columns = y + 1, x + 1
                if tile == START:
                    start_y, start_x = y, x
                elif tile == GOAL:
                    goal_y, goal_x = y, x
        floor = counts[EMPTY] + counts[MOSS] + counts[START] + counts[GOAL]
        rock = counts[WALL] + counts[LAVA] - 2 * (rows + columns - 2)
        reached = flood(passable, start_y, start_x, distance, queue) if counts[START] else floor
        path = distance[goal_y, goal_x] if counts[GOAL] else -1
        out[0, i] = path
        out[1, i] = _resistance(distance, goal_y, goal_x) if path > 0 else np.nan
        out[2, i] = reached
        out[3, i] = counts[MOSS] / max(floor, 1)
        out[4, i] = counts[LAVA] / max(rock, 1)
        hashes[slot] = key
        for k in range(5):
            known[slot, k] = out[k, i]
    return out


@float_kernel
def _resistance(distance: Array, goal_y: int, goal_x: int) -> float:
    """Effective resistance from the cell at distance 0 to the goal.

    With the start grounded it is the goal's diagonal entry of the inverse Laplacian. Numbering
    cells by row makes that matrix banded, and one pass of elimination gives the entry.
    """
    height, width = distance.shape
    number = np.empty((height, width), np.int32)
    nodes = 0
    for y in range(height):
        for x in range(width):
            number[y, x] = nodes
            nodes += distance[y, x] > 0
    band = np.zeros((nodes, width))  # band[i, k] is the Laplacian at (i, i + k)
    reach = np.zeros(nodes, np.int64)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            if distance[y, x] > 0:
                i = number[y, x]
                for v, u in ((y, x - 1), (y - 1, x), (y, x + 1), (y + 1, x)):
                    band[i, 0] += distance[v, u] >= 0
                    if distance[v, u] > 0 and number[v, u] > i:
                        reach[i] = number[v, u] - i
                        band[i, reach[i]] = -1.0
    current = np.zeros(nodes)
    current[number[goal_y, goal_x]] = 1.0
    total = 0.0
    for i in range(nodes):
        inverse = 1 / band[i, 0]
        total += current[i] * current[i] * inverse
        for k in range(1, reach[i] + 1):
            if band[i, k] != 0:
                factor = band[i, k] * inverse
                current[i + k] -= factor * current[i]
                reach[i + k] = max(reach[i + k], reach[i] - k)
                for j in range(np.uint64(reach[i] - k + 1)):
                    band[np.uint64(i + k), j] -= factor * band[np.uint64(i), np.uint64(k) + j]
    return total
