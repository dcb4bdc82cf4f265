"""The kinds of maze that environment-design papers test on."""

import os

import numpy as np

from dred.domains.gridworld.tiles import EMPTY, ENCODING, GOAL, START, WALL, from_minigrid
from dred.grids.paths import NEIGHBOURS
from dred.support.types import Array

Rng = np.random.Generator


def _with_ends(grid: Array, rng: Rng) -> Array:
    grid.flat[rng.choice(np.flatnonzero(grid == EMPTY), 2, replace=False)] = START, GOAL
    return grid


def perfect_maze(side: int, rng: Rng) -> Array:
    """Exactly one route between any two cells, dug by depth-first search."""
    grid = np.full((side, side), WALL, np.uint8)
    grid[1, 1] = EMPTY
    trail = [(1, 1)]
    while trail:
        y, x = trail[-1]
        ahead = [(y + 2 * dy, x + 2 * dx) for dy, dx in NEIGHBOURS]
        fresh = [(v, u) for v, u in ahead if 0 < v < side and 0 < u < side and grid[v, u] == WALL]
        if not fresh:
            trail.pop()
            continue
        v, u = fresh[rng.integers(len(fresh))]
        grid[v, u] = grid[(y + v) // 2, (x + u) // 2] = EMPTY
        trail.append((v, u))
    return _with_ends(grid, rng)


def sixteen_rooms(rng: Rng) -> Array:
    """Four rooms by four, a door in every inner wall, start and goal in opposite corners."""
    grid = np.full((17, 17), EMPTY, np.uint8)
    grid[::4] = grid[:, ::4] = WALL
    for side in (grid, grid.T):
        for line in (4, 8, 12):
            side[line, np.arange(1, 16, 4) + rng.integers(0, 3, 4)] = EMPTY
    grid[2, 2], grid[14, 14] = START, GOAL
    return np.rot90(grid, int(rng.integers(4)))


def labyrinth(rng: Rng) -> Array:
    """Nested rings with one opening each, and the goal at the centre."""
    offsets = np.abs(np.arange(15) - 7)
    ring = np.maximum.outer(offsets, offsets)
    grid = np.where(ring % 2, WALL, EMPTY).astype(np.uint8)
    off_corner = np.not_equal.outer(offsets, offsets)
    for radius, tile in ((1, EMPTY), (3, EMPTY), (5, EMPTY), (6, START)):
        grid.flat[rng.choice(np.flatnonzero((ring == radius) & off_corner))] = tile
    grid[7, 7] = GOAL
    return grid


def corridors(rng: Rng) -> Array:
    """Dead ends off both sides of a hallway, with the goal at the end of one."""
    grid = np.full((17, 17), WALL, np.uint8)
    grid[8, 1:-1] = grid[1:-1, 3:-1:2] = EMPTY
    grid[8, 1], grid[rng.choice([1, 15]), rng.choice(np.arange(3, 16, 2))] = START, GOAL
    return np.rot90(grid, int(rng.integers(4)))


def converted(name: str, rng: Rng) -> Array:
    """A level of one of `minigrid`'s own environments."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import gymnasium
    import minigrid  # whole, so that another thread waits until its environments are registered

    env = gymnasium.make(name).unwrapped
    assert isinstance(env, minigrid.minigrid_env.MiniGridEnv)
    env.reset(seed=int(rng.integers(2**31)))
    encoded = env.grid.encode()
    encoded[tuple(env.agent_pos)] = ENCODING[START]
    return from_minigrid(encoded, name)[0]
