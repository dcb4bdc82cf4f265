"""Steer a point mass through a gate in a wall (Klink et al. 2020).

The sparse reward is ProCuRL's, and the dense one CURROT's (Klink et al. 2022).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import torch
from gymnasium.spaces import Box, Space
from numpy.random import Generator

from dred.support.types import Array
from experiments.outside.task import Step, Task

BOUNDS = {"centre": (-4.0, 4.0), "width": (0.5, 8.0), "friction": (0.0, 4.0)}
START, GOAL = (0.0, 3.0), (0.0, -3.0)
FRAMES, DT, NOISE = 10, 0.01, 0.05


class Gate:
    """The wall lies on y = 0. A state is position [2], velocity [2] and the level [3].

    A level without a friction has none. If `dense`, each step pays by the distance to the goal,
    and only the wall ends an episode early.
    """

    observation_space: Space[Any] = Box(-np.inf, np.inf, (7,))
    action_space: Space[Any] = Box(-10, 10, (2,))
    limit = 100

    def __init__(self, dense: bool = False):
        self.dense = dense

    def start(self, levels: Array, rng: Generator) -> Array:
        states = np.tile([*START, 0, 0, 0, 0, 0], (len(levels), 1))
        states[:, 4 : 4 + levels.shape[1]] = levels
        return states

    def step(self, states: Array, actions: Array, rng: Generator) -> Step:
        """Ten Euler steps at once: they are linear in the velocity and the push."""
        position, velocity, level = states[:, :2], states[:, 2:4], states[:, 4:]
        centre, width, friction = level.T
        push = DT * (1.5 * actions + rng.normal(0, NOISE / FRAMES**0.5, actions.shape))
        # [frames + 1, n, 1]: what is left of the velocity by each frame, and the sums before it.
        kept = (1 - DT * friction[:, None]) ** np.arange(FRAMES + 1)[:, None, None]
        once = kept.cumsum(0) - kept
        twice = once.cumsum(0) - once
        path = (position + DT * (once * velocity + twice * push)).clip(-4, 4)
        states = np.hstack([path[-1], kept[-1] * velocity + once[-1] * push, level])
        x, y = path[..., 0], path[..., 1]
        crossed = (y[:-1] > 0) != (y[1:] > 0)
        crashed = (crossed & (abs(x[1:] - centre) > width / 2)).any(axis=0)
        distance = np.linalg.norm(path[-1] - GOAL, axis=1)
        if self.dense:
            return Step(states, np.exp(-0.6 * distance), crashed)
        arrived = distance < 0.3
        return Step(states, arrived & ~crashed, arrived | crashed)

    def observe(self, states: Array) -> Array:
        return states.astype(np.float32)


def wide_levels(rng: Generator, n: int = 100) -> pd.DataFrame:
    """Any gate within the bounds."""
    return pd.DataFrame({name: rng.uniform(*bounds, n) for name, bounds in BOUNDS.items()})


def narrow_levels(rng: Generator, n: int = 100) -> pd.DataFrame:
    """Narrow gates, far to the left or the right."""
    centre = rng.normal(rng.choice([-3, 3], n), 0.3).clip(*BOUNDS["centre"])
    return wide_levels(rng, n).assign(centre=centre, width=rng.uniform(0.5, 1.5, n))


def smooth_levels(rng: Generator, n: int = 100) -> pd.DataFrame:
    """Any gate, without friction."""
    return wide_levels(rng, n).drop(columns="friction")


def two_slits(rng: Generator, n: int = 100) -> pd.DataFrame:
    """CURROT's target: the narrowest gate, at 3 to the left or the right, without friction."""
    centre, width = rng.normal(rng.choice([-3, 3], n), 0.01), rng.normal(0.5, 0.01, n)
    return pd.DataFrame({"centre": centre, "width": width.clip(*BOUNDS["width"])})


def far_slits(rng: Generator, n: int = 100) -> pd.DataFrame:
    """Gates of 0.6, beyond 2.5 to the left or the right, with any friction."""
    centre = rng.choice([-1, 1], n) * rng.uniform(2.5, 4, n)
    return wide_levels(rng, n).assign(centre=centre, width=0.6)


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


def dense(levels: Callable[[Generator], pd.DataFrame], rollouts: int) -> Task:
    rng = np.random.default_rng(0)
    train, validation, test = (levels(rng) for _ in range(3))
    ppo = {"n_steps": 64, "batch_size": 512, "n_epochs": 8, "learning_rate": 5e-4}
    return Task(
        Gate(dense=True),
        train,
        validation,
        test,
        features=list(train.columns),
        bounds={name: BOUNDS[name] for name in train.columns},
        envs=64,
        rollouts=rollouts,
        ppo=ppo | {"gamma": 0.95, "gae_lambda": 0.99},
        policy={"net_arch": [64, 64], "activation_fn": torch.nn.Tanh},
        dense=True,
        discount=0.95,
    )
