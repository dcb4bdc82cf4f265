"""The grid simulator, with hands."""

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Step
from dred.domains.maze.domain import MazeSimulator
from dred.domains.minigrid.simulator import DIRECTION, FORWARD, RUNNING, X, Y
from dred.domains.minigrid.tiles import CLOSED, EMPTY, KEY, LOCKED, OPEN
from dred.grids.schema import NEIGHBOURS
from dred.support.jit import kernel
from dred.support.types import Array

PICKUP, DROP, TOGGLE, WAIT = range(3, 7)


class KeyDoorSimulator(MazeSimulator):
    """A key that is carried shows in the agent's own cell of the view."""

    STATE = (*MazeSimulator.STATE, "carrying")  # type: ignore[assignment]

    def __init__(self, slots: int, *rules: int | bool | None):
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
