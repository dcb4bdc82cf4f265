"""Add a maze player that learns nothing to the published results.

python -m experiments.wall_follower docs/results/mazes.csv
"""

import argparse
import math
from collections import deque
from pathlib import Path

import numpy as np

import dred
from dred.domains.gridworld.tiles import EMPTY, GOAL, WALL
from dred.domains.maze.domain import Maze
from dred.support.types import Array
from experiments.mazes import KEYS, SUITES, solved_rates
from experiments.record import update_pages
from experiments.rows import add_row

ACTIONS = "LRF"  # turn left, turn right, go forward


def way_to_goal(view: Array) -> str:
    """The fewest actions to the goal over cells in `view`, or none. `view` is [x, y], facing -y."""
    if GOAL not in view:
        return ""
    side = len(view)
    queue, seen = deque([((side // 2, side - 1, 0, -1), "")]), set()
    while queue:
        place, way = queue.popleft()
        x, y, dx, dy = place
        if place in seen or not (0 <= x < side and 0 <= y < side):
            continue
        seen.add(place)
        if view[x, y] == GOAL:
            return way
        if view[x, y] == EMPTY:
            after = (x, y, dy, -dx), (x, y, -dy, dx), (x + dx, y + dy, dx, dy)
            queue.extend(zip(after, (way + action for action in ACTIONS), strict=True))
    return ""


def plan(view: Array, following: bool) -> tuple[str, bool]:
    """The next actions, and whether there is now a wall to follow."""
    if way := way_to_goal(view):
        return way, following
    x, y = len(view) // 2, len(view) - 1
    left, ahead = view[x - 1, y] == WALL, view[x, y - 1] == WALL
    if following and not left:
        return "LF", True
    return "R" if ahead else "F", following or left or ahead


class WallFollower:
    """Goes straight to a wall, keeps it on its left, and walks to a goal that comes into view.

    It sees what a student sees. Its memory is the two results of `plan`.
    """

    def initial_memory(self, rows: int) -> Array:
        return np.array([("", False)] * rows, object)

    def act(self, observations: Array, memory: Array, seeds: Array) -> tuple[Array, Array]:
        side = math.isqrt(observations.shape[1])
        views = observations[:, :-1].reshape(-1, side, side)
        plans = [
            (todo, following) if todo else plan(view, following)
            for view, (todo, following) in zip(views, memory, strict=True)
        ]
        actions = np.array([ACTIONS.index(todo[0]) for todo, _ in plans])
        return actions, np.array([(todo[1:], following) for todo, following in plans], object)

    def representation(self, memory: Array) -> Array:
        return np.zeros((len(memory), 0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    path = parser.parse_args().csv
    played = dred.evaluate(WallFollower(), domain=Maze(), datasets=SUITES, threads=1)
    name = {"method": "wall follower", "preset": "scripted", "seed": 0}
    costs = dict.fromkeys(("train_steps", "scoring_steps", "seconds"), 0)
    add_row(path, name | costs | solved_rates(played), KEYS)
    update_pages()
