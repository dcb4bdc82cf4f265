"""Gymnasium's Pendulum with its own reward, over a range of masses and lengths."""

from typing import Any

import numpy as np
import pandas as pd
from gymnasium.spaces import Box, Space
from numpy.random import Generator

from dred.support.types import Array
from experiments.outside.task import Step, Task

BOUNDS = {"mass": (0.5, 1.5), "length": (0.5, 1.5)}  # Gymnasium's own are 1
GRAVITY, DT, TOP_SPEED = 10.0, 0.05, 8.0


class Pendulum:
    """A state is the angle from upright, its velocity, and the level [2]."""

    observation_space: Space[Any] = Box(-np.inf, np.inf, (5,))
    action_space: Space[Any] = Box(-2, 2, (1,))
    limit = 200

    def start(self, levels: Array, rng: Generator) -> Array:
        return np.c_[rng.uniform(-1, 1, (len(levels), 2)) * (np.pi, 1), levels]

    def step(self, states: Array, actions: Array, rng: Generator) -> Step:
        (angle, speed, mass, length), torque = states.T, actions[:, 0]
        tilt = (angle + np.pi) % (2 * np.pi) - np.pi
        cost = tilt**2 + 0.1 * speed**2 + 0.001 * torque**2
        gain = 1.5 * GRAVITY / length * np.sin(angle) + 3 * torque / (mass * length**2)
        speed = (speed + DT * gain).clip(-TOP_SPEED, TOP_SPEED)
        moved = np.column_stack([angle + DT * speed, speed, mass, length])
        return Step(moved, -cost, np.zeros(len(states), bool))

    def observe(self, states: Array) -> Array:
        angle = states[:, :1]
        return np.hstack([np.cos(angle), np.sin(angle), states[:, 1:]], dtype=np.float32)


def pendulum() -> Task:
    """The levels are uniform within the bounds, as in plain domain randomisation."""
    low, high = np.transpose(list(BOUNDS.values()))
    rods = np.random.default_rng(0).uniform(low, high, (3, 100, 2))
    train, validation, test = (pd.DataFrame(rows, columns=list(BOUNDS)) for rows in rods)
    return Task(
        Pendulum(),
        train,
        validation,
        test,
        features=list(BOUNDS),
        bounds=BOUNDS,
        envs=64,
        rollouts=80,
        ppo={"n_steps": 64, "batch_size": 512, "n_epochs": 5, "learning_rate": 1e-3, "gamma": 0.95},
        policy={"net_arch": [64, 64]},
        dense=True,
        normalised=True,
    )
