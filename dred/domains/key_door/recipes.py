"""Levels that need their key: generated ones, and the DEGen paper's eight (Mead et al., 2026)."""

import numpy as np

from dred.core.levels import Levels
from dred.core.recipes import Quota
from dred.domains.gridworld.recipe import LayoutRecipe
from dred.domains.gridworld.tiles import EMPTY, GOAL, KEY, LOCKED, START, WALL
from dred.domains.key_door.domain import KeyDoor, place, reachable
from dred.domains.maze.benchmark import fixed_mazes
from dred.support.types import Array, Config, Natural

Cell = tuple[int, int]


class KeyDoorRecipe(LayoutRecipe):
    """A layout gets a door that shuts the goal off from the start, and a key on the start's side.

    Each is uniform over the cells that would do. A layout with no such cell is passed over.
    """

    domain_name = KeyDoor.name

    def candidates(self, quota: Quota, start: int, stop: int) -> Levels:
        made = super().candidates(quota, start, stop)
        grids = made.data.copy()
        for row, level in enumerate(made.ids):
            grid, rng = grids[row : row + 1], np.random.default_rng(level)
            cells = np.argwhere(grid[0] == EMPTY)
            trials = grid.repeat(len(cells), 0)
            trials[(np.arange(len(cells)), *cells.T)] = LOCKED
            inside = reachable(trials, (LOCKED,))
            has_goal, has_room = ((inside & (trials == code)).any((1, 2)) for code in (GOAL, EMPTY))
            shut = has_room & ~has_goal
            if shut.any():
                chosen = rng.choice(np.flatnonzero(shut))
                grid[0] = trials[chosen]
                place(grid, KEY, inside[chosen] & (grid == EMPTY), rng)
        levels = Levels.of(grids, layout_id=made.info["layout_id"])
        metrics = KeyDoor().metrics(levels)
        return levels.with_info(**metrics)[metrics["needs_key"] > 0]


def _four_rooms(gaps: list[Cell], start: Cell, goal: Cell) -> Array:
    grid = np.full((15, 15), EMPTY, np.uint8)
    grid[::7] = grid[:, ::7] = WALL
    for (x, y), code in (*((gap, EMPTY) for gap in gaps), (start, START), (goal, GOAL)):
        grid[y, x] = code
    return grid


def degen_levels() -> dict[str, Array]:
    mazes = {name: layouts[0].copy() for name, layouts in fixed_mazes().items()}
    mazes["SixteenRooms"][10, 11] = WALL
    rooms = _four_rooms([(4, 7), (7, 11)], (2, 2), (12, 2))
    # The layout, then the key's and the door's (x, y).
    plans: dict[str, tuple[Array, Cell, Cell]] = {
        "SixteenRooms_Key": (mazes["SixteenRooms"], (13, 1), (10, 12)),
        "SixteenRooms2_Key": (mazes["SixteenRoomsFewerDoors"], (1, 13), (10, 12)),
        "StandardMaze_Key": (mazes["Maze"], (13, 9), (5, 2)),
        "StandardMaze2_Key": (mazes["Maze2"], (8, 5), (10, 4)),
        "StandardMaze3_Key": (mazes["Maze3"], (5, 13), (12, 4)),
        "FourRooms_Key": (rooms, (1, 13), (10, 7)),
        "FourRooms2_Key": (rooms.copy(), (13, 8), (7, 3)),
        "FourRooms3_Key": (_four_rooms([(7, 4), (10, 7)], (10, 1), (2, 12)), (13, 13), (4, 7)),
    }
    for grid, key, door in plans.values():
        grid[key[::-1]], grid[door[::-1]] = KEY, LOCKED
    return {name: plan[0] for name, plan in plans.items()}


class DEGenRecipe:
    """A row for each of a level's `episodes`."""

    domain_name = KeyDoor.name

    def __init__(self, episodes: Natural):
        self.episodes, self.levels = episodes, degen_levels()

    def quotas(self) -> list[Quota]:
        return [Quota("test", name, self.episodes) for name in self.levels]

    def candidates(self, quota: Quota, start: int, stop: int) -> Levels:
        trials = np.arange(start, stop)
        level = Levels.of(self.levels[quota.structure][None], direction="east")
        levels = level.with_info(**KeyDoor().metrics(level)).repeat(len(trials))
        return levels.with_info(trial=trials, layout_id=level.ids ^ trials)

    def describe(self) -> Config:
        return {"episodes": self.episodes}
