"""The quickest way to the goal, by search over cell, direction, key held and door open."""

import numpy as np

from dred.domains.gridworld.simulator import DIRECTION, FORWARD, LEFT, RIGHT, X, Y
from dred.domains.gridworld.tiles import CLOSED, GOAL, KEY, LOCKED, WALL
from dred.domains.key_door.simulator import PICKUP, TOGGLE
from dred.grids.paths import NEIGHBOURS
from dred.support.jit import kernel
from dred.support.types import Array


@kernel
def quickest(grids: Array, agents: Array, carrying: Array) -> tuple[Array, Array]:
    """Each slot's first action and number of steps; a turn and -1 where there is no route."""
    n, height, width = grids.shape
    actions, steps = np.full(n, LEFT), np.full(n, -1)
    seen = np.empty((height, width, 4, 2, 2), np.bool_)
    queue = np.empty((seen.size, 7), np.int64)  # a state, then its first action and its steps
    for i in range(n):
        seen[:] = False
        queue[0] = (
            agents[i, Y],
            agents[i, X],
            agents[i, DIRECTION],
            np.int32(carrying[i]),
            np.int32(0),
            np.int32(0),
            np.int32(0),
        )
        seen[agents[i, Y], agents[i, X], agents[i, DIRECTION], int(carrying[i]), 0] = True
        head, tail = 0, 1
        while head < tail:
            y, x, facing, held, opened, first, taken = queue[head]
            if grids[i, y, x] == GOAL:
                actions[i], steps[i] = first, taken
                break
            dy, dx = NEIGHBOURS[facing]
            tile = grids[i, y + dy, x + dx]
            is_key, is_shut = tile == KEY and not held, LOCKED <= tile <= CLOSED and not opened
            for action, legal, v, u, turned, holds, has_opened in (
                (
                    FORWARD,
                    not (tile == WALL or is_key or is_shut),
                    y + dy,
                    x + dx,
                    facing,
                    held,
                    opened,
                ),
                (LEFT, True, y, x, (facing + 3) & 3, held, opened),
                (RIGHT, True, y, x, (facing + 1) & 3, held, opened),
                (PICKUP, is_key, y, x, facing, 1, opened),
                (TOGGLE, is_shut and (held == 1 or tile == CLOSED), y, x, facing, held, 1),
            ):
                if legal and not seen[v, u, turned, holds, has_opened]:
                    seen[v, u, turned, holds, has_opened] = True
                    queue[tail] = (
                        v,
                        u,
                        turned,
                        holds,
                        has_opened,
                        first if head else action,
                        taken + 1,
                    )
                    tail += 1
            head += 1
    return actions, steps
