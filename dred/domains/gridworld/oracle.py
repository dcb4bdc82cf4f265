"""The quickest way to the goal for an agent that knows the map. Turning costs a step."""

import numpy as np

from dred.domains.gridworld.simulator import DIRECTION, FORWARD, LEFT, RIGHT, X, Y
from dred.domains.gridworld.tiles import GOAL, LAVA, WALL
from dred.grids.paths import NEIGHBOURS
from dred.support.jit import kernel
from dred.support.types import Array


@kernel
def best_actions(grids: Array, agents: Array) -> Array:
    """The first action of a shortest route in each slot; a turn where there is no route."""
    n, height, width = grids.shape
    actions = np.full(n, LEFT)
    first = np.empty((height, width, 4), np.int8)
    queue = np.empty((height * width * 4, 3), np.int64)
    for i in range(n):
        first[:] = -1
        queue[0, 0], queue[0, 1], queue[0, 2] = agents[i, Y], agents[i, X], agents[i, DIRECTION]
        first[agents[i, Y], agents[i, X], agents[i, DIRECTION]] = LEFT
        head, tail = 0, 1
        while head < tail:
            y, x, facing = queue[head, 0], queue[head, 1], queue[head, 2]
            if grids[i, y, x] == GOAL:
                actions[i] = first[y, x, facing]
                break
            dy, dx = NEIGHBOURS[facing]
            moves = (
                (FORWARD, y + dy, x + dx, facing),
                (LEFT, y, x, (facing + 3) & 3),
                (RIGHT, y, x, (facing + 1) & 3),
            )
            for action, v, u, turned in moves:
                inside = 0 <= v < height and 0 <= u < width
                if (
                    inside
                    and grids[i, v, u] != WALL
                    and grids[i, v, u] != LAVA
                    and first[v, u, turned] < 0
                ):
                    first[v, u, turned] = action if head == 0 else first[y, x, facing]
                    queue[tail, 0], queue[tail, 1], queue[tail, 2] = v, u, turned
                    tail += 1
            head += 1
    return actions
