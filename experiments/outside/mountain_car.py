"""Gymnasium's MountainCar over a range of engines and slopes, paid only for reaching the flag."""

from typing import Any

import numpy as np
import pandas as pd
from gymnasium.envs.classic_control.mountain_car import MountainCarEnv
from gymnasium.spaces import Box, Space
from numpy.random import Generator

from dred.support.types import Array
from experiments.outside.task import Step, Task

# Gymnasium's own car has a force of 0.001 and a gravity of 0.0025.
BOUNDS = {"force": (0.0005, 0.005), "gravity": (0.001, 0.004)}


class MountainCar:
    """A state is position, velocity and the level [2]. One environment steps each in turn."""

    observation_space: Space[Any] = Box(-np.inf, np.inf, (4,))
    limit = 200

    def __init__(self) -> None:
        self.env: Any = MountainCarEnv()
        self.action_space: Space[Any] = self.env.action_space

    def start(self, levels: Array, rng: Generator) -> Array:
        return np.c_[rng.uniform(-0.6, -0.4, len(levels)), np.zeros(len(levels)), levels]

    def step(self, states: Array, actions: Array, rng: Generator) -> Step:
        env, moved, solved = self.env, [], []
        for row, action in zip(states.tolist(), actions.tolist(), strict=True):
            env.state, (env.force, env.gravity) = row[:2], row[2:]
            solved.append(env.step(action)[2])
            moved.append([*env.state, *row[2:]])
        return Step(np.array(moved), np.array(solved), np.array(solved))

    def observe(self, states: Array) -> Array:
        return ((states - (-0.5, 0, 0.0025, 0.0025)) / (0.5, 0.02, 0.002, 0.002)).astype(np.float32)


def mountain_car() -> Task:
    """The levels are within a fifth of Gymnasium's own car."""
    cars = np.random.default_rng(0).uniform(0.8, 1.2, (3, 100, 2)) * (0.001, 0.0025)
    train, validation, test = (pd.DataFrame(rows, columns=list(BOUNDS)) for rows in cars)
    return Task(
        MountainCar(),
        train,
        validation,
        test,
        features=list(BOUNDS),
        bounds=BOUNDS,
        easy={"force": 0.005, "gravity": 0.001},
        envs=64,
        rollouts=50,
        ppo={"n_steps": 64, "batch_size": 512, "n_epochs": 4, "learning_rate": 1e-3},
        policy={"net_arch": [64, 64]},
        episodes=50,
    )
