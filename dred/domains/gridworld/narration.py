"""Grid worlds in words. They say only what the agent's view holds."""

import math

import numpy as np

from dred.core.narration import Narration, View
from dred.domains.gridworld.simulator import DIRECTIONS
from dred.domains.gridworld.tiles import GOAL, KEY, LOCKED
from dred.support.types import Array

MOVES = ("left", "right", "forward", "pickup", "drop", "toggle", "wait")
_SYMBOLS = np.array(list("?.#mLGSKDd/"))
_NAMES = (
    "unseen",
    "floor",
    "wall",
    "moss",
    "lava",
    "goal",
    "floor",
    "key",
    "door",
    "door",
    "floor",
)
_LEGEND = {"lava": "L is lava, which kills", "moss": "m is harmless moss", "key": "K is a key"}
_HANDS = (
    " D is a locked door, d a shut one and / an open one. pickup and drop act on the cell ahead, "
    "and toggle opens the door ahead if you hold the key."
)


def narration(tiles: list[str], actions: int, turns: int | None) -> Narration:
    legend = "".join(f", {_LEGEND[tile]}" for tile in tiles if tile in _LEGEND)
    rules = (
        "You are in a maze and see the cells ahead of you, a row to a line. ^ is you, facing the "
        f"top, . is floor, # is wall{legend} and G is the goal. left and right turn you on the "
        f"spot, and forward takes one step.{_HANDS * ('key' in tiles)} Reaching the goal pays up "
        "to 1, and more the sooner you arrive."
    )
    return Narration(rules, "Find the goal in the maze.", MOVES[:actions], turns)


def describe(observation: Array, view: View) -> str:
    size = math.isqrt(len(observation))
    cells, (y, x) = observation[:-1].reshape(size, size).T.copy(), (size - 1, size // 2)
    holding, cells[y, x] = " You hold the key." * int(cells[y, x] == KEY), 0
    sights = "".join(
        f" The {_NAMES[code]} is {y - row} ahead, {abs(column - x)} {MOVES[int(column >= x)]}."
        for code in (GOAL, KEY, LOCKED)
        for row, column in np.argwhere(cells == code)
    )
    if view == "words":
        ahead, left, right = (_NAMES[code] for code in cells[[y - 1, y, y], [x, x - 1, x + 1]])
        return f"Ahead: {ahead}. Left: {left}. Right: {right}.{sights}{holding}"
    symbols = _SYMBOLS[cells]
    symbols[y, x] = "^"
    facing = f"You face {DIRECTIONS[observation[-1]]}.{sights * (view == 'coordinates')}{holding}"
    return "\n".join([*(" ".join(row) for row in symbols), facing])
