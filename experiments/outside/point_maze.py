"""Gymnasium-Robotics' PointMaze_Large. A level is a pair of cells: the start and the goal."""

from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from gymnasium.spaces import Box, Space
from gymnasium_robotics.envs.maze.maps import LARGE_MAZE
from gymnasium_robotics.envs.maze.point_maze import PointMazeEnv
from mujoco.rollout import rollout
from numpy.random import Generator
from scipy.sparse.csgraph import shortest_path

from dred.support.types import Array
from experiments.outside.task import Step, Task

FEATURES = ["start_row", "start_column", "goal_row", "goal_column"]
FRAMES, TOP_SPEED, HELD_OUT = 10, 5.0, 300


class PointMaze:
    """A state is position [2], velocity [2] and goal [2]. An action is held for ten frames.

    The environment's own model is stepped in one call for all states, which is several times
    quicker than its `step`.
    """

    observation_space: Space[Any] = Box(-np.inf, np.inf, (6,))
    action_space: Space[Any] = Box(-1, 1, (2,))
    limit = 80

    def __init__(self) -> None:
        self.env = PointMazeEnv(LARGE_MAZE, continuing_task=False)
        Path(self.env.tmp_xml_file_path).unlink()  # the environment leaves its model on disk

    def start(self, levels: Array, rng: Generator) -> Array:
        noise = rng.uniform(-1, 1, (2, len(levels), 2)) * self.env.position_noise_range
        start, goal = (self.env.maze.cell_rowcol_to_xy(c).T for c in np.split(levels.T, 2))
        return np.hstack([start + noise[0], np.zeros_like(start), goal + noise[1]])

    def step(self, states: Array, actions: Array, rng: Generator) -> Step:
        physics, goals = np.c_[np.zeros(len(states)), states[:, :4]], states[:, 4:]  # time is first
        solved = np.zeros(len(states), bool)
        for _ in range(FRAMES):
            physics[:, 3:] = physics[:, 3:].clip(-TOP_SPEED, TOP_SPEED)
            physics = rollout(self.env.model, self.env.data, physics, actions[:, None])[0][:, 0]
            solved |= self.env.compute_reward(physics[:, 1:3], goals, {}) > 0
        return Step(np.hstack([physics[:, 1:], goals]), solved, solved)

    def observe(self, states: Array) -> Array:
        return (states / 3).astype(np.float32)


def point_maze() -> Task:
    cells = np.argwhere(np.array(LARGE_MAZE) == 0)
    distances = shortest_path(abs(cells[:, None] - cells).sum(axis=2) == 1)
    pairs = pd.DataFrame(
        [
            (*cells[a], *cells[b], int(distances[a, b]))
            for a, b in permutations(range(len(cells)), 2)
        ],
        columns=[*FEATURES, "difficulty"],
    ).sample(frac=1, random_state=0)
    return Task(
        PointMaze(),
        train=pairs[2 * HELD_OUT :].reset_index(drop=True),
        validation=pairs[:HELD_OUT],
        test=pairs[HELD_OUT : 2 * HELD_OUT],
        features=FEATURES,
        envs=64,
        rollouts=60,
        ppo={"n_steps": 32, "batch_size": 512, "n_epochs": 6, "learning_rate": 2e-3, "gamma": 0.97},
        policy={"net_arch": [64, 64]},
        episodes=50,
    )
