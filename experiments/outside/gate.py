"""Steer a point mass through a gate in a wall (Klink et al. 2020, with ProCuRL's sparse reward)."""

from typing import Any

import numpy as np
import pandas as pd
from gymnasium.spaces import Box, Space
from numpy.random import Generator

from dred.support.types import Array
from experiments.outside.task import Step, Task

BOUNDS = {"centre": (-4.0, 4.0), "width": (0.5, 8.0), "friction": (0.0, 4.0)}
START, GOAL = (0.0, 3.0), (0.0, -3.0)
FRAMES, DT, NOISE = 10, 0.01, 0.05


class Gate:
    """The wall lies on y = 0. A state is position [2], velocity [2] and the level [3]."""

    observation_space: Space[Any] = Box(-np.inf, np.inf, (7,))
    action_space: Space[Any] = Box(-10, 10, (2,))
    limit = 100

    def start(self, levels: Array, rng: Generator) -> Array:
        return np.hstack([np.tile([*START, 0, 0], (len(levels), 1)), levels])

    def step(self, states: Array, actions: Array, rng: Generator) -> Step:
        position, velocity, level = states[:, :2], states[:, 2:4], states[:, 4:]
        centre, width, friction = level.T
        path = [position]
        for push in 1.5 * actions + rng.normal(0, NOISE, (FRAMES, *actions.shape)):
            path.append((path[-1] + DT * velocity).clip(-4, 4))
            velocity = velocity + DT * (push - friction[:, None] * velocity)
        x, y = np.moveaxis(np.array(path), 2, 0)
        crossed = (y[:-1] > 0) != (y[1:] > 0)
        crashed = (crossed & (abs(x[1:] - centre) > width / 2)).any(axis=0)
        arrived = np.linalg.norm(path[-1] - GOAL, axis=1) < 0.3
        return Step(np.hstack([path[-1], velocity, level]), arrived & ~crashed, crashed)

    def observe(self, states: Array) -> Array:
        return states.astype(np.float32)


def wide_levels(rng: Generator, n: int = 100) -> pd.DataFrame:
    """Any gate within the bounds."""
    return pd.DataFrame({name: rng.uniform(*bounds, n) for name, bounds in BOUNDS.items()})


def narrow_levels(rng: Generator, n: int = 100) -> pd.DataFrame:
    """Narrow gates, far to the left or the right."""
    centre = rng.normal(rng.choice([-3, 3], n), 0.3).clip(*BOUNDS["centre"])
    return wide_levels(rng, n).assign(centre=centre, width=rng.uniform(0.5, 1.5, n))


def gate(narrow: bool) -> Task:
    rng, levels = np.random.default_rng(0), narrow_levels if narrow else wide_levels
    return Task(
        Gate(),
        train=levels(rng),
        validation=levels(rng),
        test=levels(rng),
        features=list(BOUNDS),
        bounds=BOUNDS,
        easy={"centre": 0.0, "width": 8.0, "friction": 2.0},
        envs=64,
        rollouts=150 if narrow else 100,
        ppo={"n_steps": 64, "batch_size": 512, "n_epochs": 6, "learning_rate": 1e-3},
        policy={"net_arch": [64, 64], "log_std_init": 1},
    )
