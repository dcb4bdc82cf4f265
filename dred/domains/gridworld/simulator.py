"""A batch of MiniGrid worlds in Numba. The rules are those of the `minigrid` package."""

from typing import Any, ClassVar

import numpy as np

from dred.core.levels import Levels, pad
from dred.core.protocols import Step
from dred.core.simulator import ArraySimulator
from dred.domains.gridworld.tiles import (
    CLOSED,
    EMPTY,
    GOAL,
    LAVA,
    LOCKED,
    PADDING,
    START,
    UNSEEN,
    WALL,
)
from dred.grids.paths import NEIGHBOURS
from dred.support.errors import DredError
from dred.support.jit import kernel
from dred.support.random import mix
from dred.support.types import Array

LEFT, RIGHT, FORWARD = range(3)
DIRECTIONS = ("east", "south", "west", "north")
X, Y, DIRECTION, TIME, LIMIT, RUNNING = range(6)
"""The columns of the `agents` array."""
MOST_STEPS = 2**31 - 1  # that its integers can count


def step_limit(height: int, width: int) -> int:
    return 10 * height * width // 9


class GridSimulator(ArraySimulator):
    """Observations are [slots, view * view + 1]: the view's tiles by [x, y], then the direction.

    A level's `direction` and `max_steps` columns, where it has them, replace the domain's rules.
    """

    STATE: ClassVar[tuple[str, ...]] = ("grids", "agents")

    def __init__(
        self,
        slots: int,
        view_size: int,
        see_through_walls: bool,
        fixed_start: bool,
        max_steps: int | None,
    ):
        self.view_size = view_size
        self.see_through_walls = see_through_walls
        self.fixed_start = fixed_start
        self.max_steps = max_steps
        self.grids = np.zeros((slots, 0, 0), np.uint8)
        self.agents = np.zeros((slots, 6), np.int32)

    def reset(self, slots: Array, levels: Levels, seeds: Array) -> None:
        data = levels.data
        if data.shape[1:] != self.grids.shape[1:]:
            shape = tuple(np.maximum(data.shape[1:], self.grids.shape[1:]))
            self.grids, data = pad(self.grids, shape), pad(data, shape)
        if not _reset(
            self.grids, self.agents, slots, data, seeds, self.fixed_start, self.max_steps or 0
        ):
            raise DredError(
                "these levels have no start: layouts can be played only once a recipe has "
                "placed tiles on them (dataset.source_dataset)"
            )
        if "direction" in levels.info:
            for code, name in enumerate(DIRECTIONS):
                self.agents[slots[levels.info["direction"] == name], DIRECTION] = code
        if "max_steps" in levels.info:
            own = levels.info["max_steps"] > 0
            self.agents[slots[own], LIMIT] = np.minimum(levels.info["max_steps"][own], MOST_STEPS)

    def observe(self) -> Array:
        seen = _observe(self.grids, self.agents, self.view_size)
        if not self.see_through_walls:
            occlude_views(seen, self.view_size, np.ones(len(seen), bool))
        return seen

    def step(self, actions: Array) -> Step:
        if actions.shape != (len(self.agents),):
            raise ValueError(f"expected {len(self.agents)} actions, got shape {actions.shape}")
        return Step(*_step(self.grids, self.agents, actions))


class MazeSimulator(GridSimulator):
    """A level whose `opaque` column is true has walls that hide what is behind them."""

    STATE = (*GridSimulator.STATE, "opaque")

    def __init__(self, slots: int, *rules: Any):
        super().__init__(slots, *rules)
        self.opaque = np.zeros(slots, bool)

    def reset(self, slots: Array, levels: Levels, seeds: Array) -> None:
        super().reset(slots, levels, seeds)
        self.opaque[slots] = levels.info.get("opaque", False)

    def observe(self) -> Array:
        seen = super().observe()
        if self.opaque.any():
            occlude_views(seen, self.view_size, self.opaque)
        return seen


_step_limit = kernel(step_limit)


@kernel
def _reset(
    grids: Array,
    agents: Array,
    slots: Array,
    levels: Array,
    seeds: Array,
    fixed_start: bool,
    limit: int,
) -> bool:
    for i in range(len(slots)):
        grid, agent = grids[slots[i]], agents[slots[i]]
        height = width = 0
        agent[RUNNING] = 0
        for y in range(grid.shape[0]):
            for x in range(grid.shape[1]):
                tile = levels[i, y, x]
                if tile != PADDING:
                    height, width = y + 1, x + 1
                if tile == START:
                    tile = EMPTY
                    agent[X], agent[Y], agent[RUNNING] = x, y, 1
                grid[y, x] = tile
        if not agent[RUNNING]:
            return False
        agent[DIRECTION] = 0 if fixed_start else mix(seeds[i]) & 3
        agent[TIME] = 0
        agent[LIMIT] = limit if limit else _step_limit(height, width)
    return True


@kernel
def _step(grids: Array, agents: Array, actions: Array) -> tuple[Array, Array, Array, Array]:
    n, height, width = grids.shape
    reward = np.zeros(n)
    terminated, truncated, solved = (
        np.zeros(n, np.bool_),
        np.zeros(n, np.bool_),
        np.zeros(n, np.bool_),
    )
    for i in range(n):
        if not agents[i, RUNNING]:
            continue
        agents[i, TIME] += 1
        if actions[i] == LEFT:
            agents[i, DIRECTION] = (agents[i, DIRECTION] + 3) & 3
        elif actions[i] == RIGHT:
            agents[i, DIRECTION] = (agents[i, DIRECTION] + 1) & 3
        elif actions[i] == FORWARD:
            dy, dx = NEIGHBOURS[agents[i, DIRECTION]]
            y, x = agents[i, Y] + dy, agents[i, X] + dx
            tile = grids[i, y, x] if 0 <= y < height and 0 <= x < width else WALL
            if tile != WALL:
                agents[i, Y], agents[i, X] = y, x
            solved[i] = tile == GOAL
            terminated[i] = solved[i] or tile == LAVA
            if solved[i]:
                reward[i] = 1 - 0.9 * (agents[i, TIME] / agents[i, LIMIT])
        truncated[i] = agents[i, TIME] >= agents[i, LIMIT]
        agents[i, RUNNING] = not (terminated[i] or truncated[i])
    return reward, terminated, truncated, solved


@kernel
def _observe(grids: Array, agents: Array, size: int) -> Array:
    out = np.empty((len(agents), size * size + 1), np.uint8)
    half, (n, height, width) = size // 2, grids.shape
    cells = grids.reshape(n, height * width)
    by_row, by_column = np.empty(size, np.uint64), np.empty(size, np.uint64)
    for i in range(n):
        # A cell's place in the grid is one term for its row of the view and one for its column.
        # Clamping puts whatever lies past an edge on the border, which is wall.
        dy, dx = NEIGHBOURS[agents[i, DIRECTION]]
        for k in range(size):
            ahead, right = size - 1 - k, k - half
            y = min(max(agents[i, Y] + ahead * dy + right * dx, 0), height - 1) * width
            x = min(max(agents[i, X] + ahead * dx - right * dy, 0), width - 1)
            by_row[k], by_column[k] = (y, x) if dy else (x, y)
        for column in range(size):
            for row in range(size):
                tile = cells[i, by_row[row] + by_column[column]]
                out[i, np.uint64(column * size + row)] = WALL if tile == PADDING else tile
        out[i, half * size + size - 1] = EMPTY
        out[i, size * size] = agents[i, DIRECTION]
    return out


@kernel
def occlude_views(views: Array, size: int, chosen: Array) -> None:
    """Hide, in the `chosen` observations, what lies behind walls."""
    lit = np.empty((size, size), np.bool_)
    for i in range(len(views)):
        if chosen[i]:
            _occlude(views[i], lit)


@kernel
def _occlude(view: Array, lit: Array) -> None:
    """Light spreads from the agent sideways and forwards through all but walls and shut doors."""
    size = len(lit)
    lit[:] = False
    lit[size // 2, size - 1] = True
    for row in range(size - 1, -1, -1):
        for side in (1, -1):
            for k in range(size - 1):
                column = k if side == 1 else size - 1 - k
                if lit[column, row] and view[column * size + row] not in (WALL, LOCKED, CLOSED):
                    lit[column + side, row] = True
                    if row:
                        lit[column, row - 1] = lit[column + side, row - 1] = True
        for column in range(size):
            if not lit[column, row]:
                view[column * size + row] = UNSEEN
