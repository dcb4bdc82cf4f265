"""Lakes in words."""

import math

import numpy as np

from dred.core.narration import Narration, View
from dred.domains.frozen_lake.maps import FROZEN, GOAL, HOLE, OUTSIDE
from dred.domains.frozen_lake.simulator import ACTIONS, MOVES
from dred.support.types import Array

_SYMBOLS, _UNDERFOOT = np.array(list(" _OG")), " PX√"


def narration(slippery: bool, turns: int) -> Narration:
    ice = "The ice is slippery: a move may carry you to either side instead. " * slippery
    rules = (
        "You are crossing a frozen lake, drawn a row to a line. P is you, _ is ice, O is a hole "
        "and G is the goal; X is you in a hole, and √ is you on the goal. Each turn you move one "
        f"cell left, down, right or up. {ice}Reaching the goal pays 1. A hole ends the game with "
        "nothing, and so does running out of turns."
    )
    moves = tuple(name.lower() for name in ACTIONS)
    return Narration(rules, "Reach the goal and avoid holes.", moves, turns)


def describe(observation: Array, view: View) -> str:
    side = math.isqrt(len(observation))
    cells, middle = observation[:-1].reshape(side, side), side // 2
    rows, columns = (np.flatnonzero((cells != OUTSIDE).any(axis)) for axis in (1, 0))
    goals = np.argwhere(cells == GOAL)  # none on a lake that is wider than the view
    if view == "words":
        # A move's name comes after what is said of it, so that its token can carry that.
        around = {
            a.lower(): cells[middle + y, middle + x]
            for a, (y, x) in zip(ACTIONS, MOVES, strict=True)
        }
        holes, safe = (
            " ".join(move for move, tile in around.items() if tile in tiles) or "none"
            for tiles in ((HOLE,), (FROZEN, GOAL))
        )
        way = _way(*goals[0] - middle) if len(goals) else "far"
        return f"Holes: {holes}. Safe: {safe}. Goal: {way}."
    symbols = _SYMBOLS[cells]
    symbols[middle, middle] = _UNDERFOOT[cells[middle, middle]]
    grid = "\n".join(" ".join(row) for row in symbols[np.ix_(rows, columns)])
    if view == "grid" or not len(goals):
        return grid
    you, goal = (f"{y - rows[0]},{x - columns[0]}" for y, x in ((middle, middle), goals[0]))
    return f"{grid}\nYou {you} Goal {goal}"


def _way(down: int, right: int) -> str:
    ways = (("", "down", "up")[np.sign(down)], ("", "right", "left")[np.sign(right)])
    return " ".join(filter(None, ways)) or "here"
