"""The maze simulator, with a key to carry and a door to open."""

from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Step
from dred.domains.gridworld.simulator import DIRECTION, FORWARD, RUNNING, MazeSimulator, X, Y
from dred.domains.gridworld.tiles import CLOSED, EMPTY, KEY, LOCKED, OPEN
from dred.grids import actions as taken
from dred.grids.paths import NEIGHBOURS
from dred.support.jit import kernel
from dred.support.types import Array

PICKUP, DROP, TOGGLE, WAIT = range(3, 7)


class KeyDoorSimulator(MazeSimulator):
    """A key that is carried shows in the agent's own cell of the view."""

    STATE = (*MazeSimulator.STATE, "carrying")

    def __init__(self, slots: int, *rules: Any):
        super().__init__(slots, *rules)
        self.carrying = np.zeros(slots, bool)

    def reset(self, slots: Array, levels: Levels, seeds: Array) -> None:
        super().reset(slots, levels, seeds)
        self.carrying[slots] = False

    def observe(self) -> Array:
        seen, size = super().observe(), self.view_size
        seen[self.carrying, size // 2 * size + size - 1] = KEY
        return seen

    def step(self, actions: Array) -> Step:
        if actions.shape == self.carrying.shape:  # any other is refused below
            actions = _handle(self.grids, self.agents, self.carrying, actions)
        return super().step(actions)


@kernel
def _handle(grids: Array, agents: Array, carrying: Array, actions: Array) -> Array:
    """Act on the key or the door ahead. Gives the actions, without moves that those block."""
    allowed = actions.copy()
    for i in range(len(agents)):
        if not agents[i, RUNNING] or actions[i] < FORWARD:
            continue
        dy, dx = NEIGHBOURS[agents[i, DIRECTION]]
        y, x = agents[i, Y] + dy, agents[i, X] + dx  # within the level, which has a border
        tile = grids[i, y, x]
        if actions[i] == FORWARD and KEY <= tile <= CLOSED:
            allowed[i] = WAIT
        elif actions[i] == PICKUP and tile == KEY and not carrying[i]:
            grids[i, y, x], carrying[i] = EMPTY, True
        elif actions[i] == DROP and tile == EMPTY and carrying[i]:
            grids[i, y, x], carrying[i] = KEY, False
        elif actions[i] == TOGGLE and tile == OPEN:
            grids[i, y, x] = CLOSED
        elif actions[i] == TOGGLE and (tile == CLOSED or (tile == LOCKED and carrying[i])):
            grids[i, y, x] = OPEN
    return allowed


@kernel
def with_handling(
    then: Array, now: Array, agents: Array, held: Array, holds: Array, moves: Array
) -> Array:
    """`moves`, with what each agent did to the key, or to the door that it faced."""
    for i in range(len(agents)):
        dy, dx = NEIGHBOURS[agents[i, DIRECTION]]
        y, x = agents[i, Y] + dy, agents[i, X] + dx
        if held[i] != holds[i]:
            moves[i] = taken.TAKE if holds[i] else taken.DROP
        elif then[i, y, x] != now[i, y, x]:
            moves[i] = taken.OPEN if now[i, y, x] == OPEN else taken.SHUT
    return moves
