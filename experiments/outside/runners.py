"""Gymnasium's MuJoCo bodies, which follow a commanded speed. A level is that speed, in m/s."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
import pandas as pd
import torch
from gymnasium.envs.mujoco.half_cheetah_v5 import HalfCheetahEnv
from gymnasium.envs.mujoco.hopper_v5 import HopperEnv
from gymnasium.spaces import Box, Space
from mujoco.rollout import rollout
from numpy.random import Generator

from dred.support.types import Array
from experiments.outside.task import Step, Task


class Runner:
    """A state is the joints' positions and velocities, and the command.

    The first three positions are the body's x, height and pitch. `has_fallen` is given the last
    two of those. The model is stepped in one call for all states.
    """

    limit = 100

    def __init__(self, env: Any, noise: float, has_fallen: Callable[[Array, Array], Array]):
        self.env, self.noise, self.has_fallen = env, noise, has_fallen
        self.observation_space: Space[Any] = Box(-np.inf, np.inf, (2 * env.model.nq,))
        self.action_space: Space[Any] = env.action_space

    def start(self, levels: Array, rng: Generator) -> Array:
        shape = len(levels), self.env.model.nq
        positions = self.env.init_qpos + rng.uniform(-self.noise, self.noise, shape)
        return np.hstack([positions, rng.normal(0, self.noise, shape), levels])

    def step(self, states: Array, actions: Array, rng: Generator) -> Step:
        env, command = self.env, states[:, -1]
        physics = np.c_[np.zeros(len(states)), states[:, :-1]]  # time is first
        held = actions[:, None].repeat(env.frame_skip, axis=1)
        moved = rollout(env.model, env.data, physics, held)[0][:, -1, 1:]
        speed = (moved[:, 0] - states[:, 0]) / env.dt
        rewards = np.exp(-((speed - command) ** 2) / 0.5)
        return Step(np.c_[moved, command], rewards, self.has_fallen(moved[:, 1], moved[:, 2]))

    def observe(self, states: Array) -> Array:
        return states[:, 1:].astype(np.float32)


def _task(world: Runner, slowest: float, fastest: float, rollouts: int) -> Task:
    """The data's speeds are uniform from `slowest`, and a teacher may command any from 0."""
    rng = np.random.default_rng(0)
    train, validation, test = (
        pd.DataFrame({"speed": rng.uniform(slowest, fastest, n)}) for n in (200, 100, 100)
    )
    return Task(
        world,
        train,
        validation,
        test,
        features=["speed"],
        bounds={"speed": (0.0, fastest)},
        envs=64,
        rollouts=rollouts,
        ppo={"n_steps": 64, "batch_size": 512, "n_epochs": 5, "learning_rate": 1e-3, "gamma": 0.97},
        policy={"net_arch": [64, 64], "activation_fn": torch.nn.ELU, "log_std_init": -0.7},
        episodes=100,
        final_episodes=300,
        dense=True,
        normalised=True,
    )


def cheetah() -> Task:
    world = Runner(HalfCheetahEnv(), 0.1, lambda height, pitch: abs(pitch) > 1.3)
    return _task(world, slowest=0.0, fastest=6.0, rollouts=300)


def hopper() -> Task:
    """Euler steps of 8 ms cost a sixteenth of the model's own Runge-Kutta steps of 2 ms."""
    env: Any = HopperEnv()
    env.model.opt.integrator, env.model.opt.timestep = mujoco.mjtIntegrator.mjINT_EULER, 0.008
    world = Runner(env, 0.005, lambda height, pitch: (height < 0.7) | (abs(pitch) > 1))
    return _task(world, slowest=2.0, fastest=3.0, rollouts=100)
