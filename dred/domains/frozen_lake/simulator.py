"""A batch of lakes."""

import numpy as np

from dred.core.levels import Levels, pad
from dred.core.narration import NO_MOVE
from dred.core.protocols import Step
from dred.core.simulator import ArraySimulator
from dred.domains.frozen_lake.maps import CHARACTERS, FROZEN, GOAL, HOLE, OUTSIDE, START
from dred.grids.text import write_grids
from dred.support.jit import kernel
from dred.support.random import below
from dred.support.types import Array

ACTIONS = ("Left", "Down", "Right", "Up")
MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0))
"""(dy, dx) of each action, numbered as in Gymnasium."""
Y, X, TIME, RUNNING = range(4)
CLOCK = 16
"""The observation counts the steps that are left, up to one less than this."""


class LakeSimulator(ArraySimulator):
    """Observations are the cells within `reach` of the player, row by row, then the steps left."""

    STATE = ("maps", "players", "streams")

    def __init__(self, slots: int, reach: int, slippery: bool, max_steps: int):
        self.reach, self.slippery, self.max_steps = reach, slippery, max_steps
        self.maps = np.zeros((slots, 0, 0), np.uint8)
        self.players = np.zeros((slots, 4), np.int64)
        self.streams = np.zeros((slots, 1), np.int64)

    def reset(self, slots: Array, levels: Levels, seeds: Array) -> None:
        shape = tuple(np.maximum(levels.shape, self.maps.shape[1:]))
        self.maps, maps = pad(self.maps, shape), pad(levels.data, shape)
        self.maps[slots] = np.where(maps == START, FROZEN, maps)
        self.players[slots] = 0, 0, 0, 1
        self.players[slots, Y], self.players[slots, X] = np.nonzero(maps == START)[1:]
        self.streams[slots, 0] = seeds

    def observe(self) -> Array:
        return _observe(self.maps, self.players, self.reach, self.max_steps)

    def step(self, actions: Array) -> Step:
        if actions.shape != (len(self.players),) or (actions[actions != NO_MOVE] >> 2).any():
            raise ValueError(f"expected {len(self.players)} actions from 0 to 3")
        solved, terminated, truncated = _step(
            self.maps, self.players, self.streams, actions, self.slippery, self.max_steps
        )
        return Step(solved.astype(np.float64), terminated, truncated, solved)

    def text(self) -> list[str]:
        """Each slot's board as a prompt, with P for the player."""
        boards = self.maps.copy()
        boards[np.arange(len(boards)), self.players[:, Y], self.players[:, X]] = len(CHARACTERS)
        legend = "P is you, F is ice, H is a hole and G is the goal. Move Up, Down, Left or Right."
        return [
            f"{write_grids(board[None], CHARACTERS + 'P')}{legend} Moves left: "
            f"{self.max_steps - time}."
            for board, time in zip(boards, self.players[:, TIME], strict=True)
        ]


@kernel
def _step(
    maps: Array, players: Array, streams: Array, actions: Array, slippery: bool, limit: int
) -> Array:
    n, height, width = maps.shape
    out = np.zeros((3, n), np.bool_)
    for i in range(n):
        if not players[i, RUNNING]:
            continue
        # On slippery ice the move is the chosen one or either at right angles, with equal chance.
        dy, dx = MOVES[(actions[i] + 3 + below(streams[i], 3)) % 4 if slippery else actions[i] % 4]
        if actions[i] == NO_MOVE:
            dy = dx = 0
        y, x = players[i, Y] + dy, players[i, X] + dx
        if 0 <= y < height and 0 <= x < width and maps[i, y, x] != OUTSIDE:
            players[i, Y], players[i, X] = y, x
            out[0, i] = maps[i, y, x] == GOAL
            out[1, i] = out[0, i] or maps[i, y, x] == HOLE
        players[i, TIME] += 1
        out[2, i] = players[i, TIME] >= limit
        players[i, RUNNING] = not (out[1, i] or out[2, i])
    return out


@kernel
def _observe(maps: Array, players: Array, reach: int, limit: int) -> Array:
    n, height, width = maps.shape
    side = 2 * reach + 1
    out = np.zeros((n, side * side + 1), np.uint8)
    for i in range(n):
        top, left = players[i, Y] - reach, players[i, X] - reach
        for y in range(max(top, 0), min(top + side, height)):
            for x in range(max(left, 0), min(left + side, width)):
                out[i, (y - top) * side + x - left] = maps[i, y, x]
        out[i, -1] = min(limit - players[i, TIME], CLOCK - 1)
    return out
