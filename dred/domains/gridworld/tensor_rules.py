"""The simulator's rules as tensor operations, for rollouts that stay on a GPU."""

import numpy as np
import torch
from torch import Tensor

from dred.domains.gridworld.simulator import (
    DIRECTION,
    FORWARD,
    LEFT,
    LIMIT,
    RIGHT,
    RUNNING,
    TIME,
    X,
    Y,
)
from dred.domains.gridworld.tiles import EMPTY, GOAL, LAVA, PADDING, UNSEEN, WALL
from dred.grids.paths import NEIGHBOURS


class GridRules:
    """Works on the state of a `GridSimulator`, as tensors. Nothing here waits for the device."""

    def __init__(self, view_size: int, see_through_walls: bool, device: str):
        self.size, self.see_through_walls = view_size, see_through_walls
        ahead = np.array(NEIGHBOURS)
        right = np.roll(ahead, -1, 0)
        column, row = np.divmod(np.arange(view_size**2), view_size)
        view = (view_size - 1 - row)[:, None] * ahead[:, None] + (column - view_size // 2)[
            :, None
        ] * right[:, None]
        self.ahead = torch.as_tensor(ahead, device=device)
        self.view = torch.as_tensor(view, device=device)  # [direction, cell, (dy, dx)]

    def observe(self, state: dict[str, Tensor]) -> Tensor:
        agents, size = state["agents"], self.size
        view = _tiles(state, self.view[agents[:, DIRECTION].long()]).view(-1, size, size)
        view[:, size // 2, size - 1] = EMPTY
        if not self.see_through_walls:
            view = view.masked_fill(~_lit(view != WALL), UNSEEN)
        return torch.cat([view.flatten(1), agents[:, DIRECTION, None].byte()], 1)

    def step(
        self, state: dict[str, Tensor], actions: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        agents = state["agents"]
        running = agents[:, RUNNING] > 0
        ahead = self.ahead[agents[:, DIRECTION].long()]
        tile = _tiles(state, ahead[:, None])[:, 0]
        moves = running & (actions == FORWARD) & (tile != WALL)
        agents[:, Y] += moves * ahead[:, 0]
        agents[:, X] += moves * ahead[:, 1]
        agents[:, DIRECTION] = (
            agents[:, DIRECTION] + running * (3 * (actions == LEFT) + (actions == RIGHT))
        ) % 4
        agents[:, TIME] += running
        solved = moves & (tile == GOAL)
        terminated = solved | (moves & (tile == LAVA))
        truncated = running & (agents[:, TIME] >= agents[:, LIMIT])
        agents[:, RUNNING] = running & ~terminated & ~truncated
        return (
            solved * (1 - 0.9 * (agents[:, TIME].double() / agents[:, LIMIT])),
            terminated,
            truncated,
            solved,
        )


def _tiles(state: dict[str, Tensor], offsets: Tensor) -> Tensor:
    """The tiles at `offsets` [slots, cells, 2] from each agent.

    Past an edge lies its border wall.
    """
    grids, agents = state["grids"], state["agents"]
    y = (agents[:, Y, None] + offsets[..., 0]).clamp(0, grids.shape[1] - 1)
    x = (agents[:, X, None] + offsets[..., 1]).clamp(0, grids.shape[2] - 1)
    tiles = grids.flatten(1).gather(1, y * grids.shape[2] + x)
    return tiles.masked_fill(tiles == PADDING, WALL)


def _lit(clear: Tensor) -> Tensor:
    """Which cells of views [slots, column, row] the light from the agent reaches."""
    size = clear.shape[1]
    lit = torch.zeros_like(clear)
    lit[:, size // 2, size - 1] = True

    def beside(cells: Tensor) -> Tensor:
        wider = cells.clone()
        wider[:, 1:] |= cells[:, :-1]
        wider[:, :-1] |= cells[:, 1:]
        return wider

    for row in range(size - 1, -1, -1):
        for _ in range(size - 1):
            lit[:, :, row] |= beside(lit[:, :, row] & clear[:, :, row])
        if row:
            lit[:, :, row - 1] = beside(lit[:, :, row] & clear[:, :, row])
    return lit
