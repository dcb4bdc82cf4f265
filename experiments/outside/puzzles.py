"""Jumanji's sliding puzzle and Rubik's cube. A level, like a state, is the board's cells."""

import os
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from gymnasium.spaces import Box, Discrete, Space
from jumanji.environments.logic import rubiks_cube, sliding_tile_puzzle
from jumanji.environments.logic.rubiks_cube.generator import ScramblingGenerator
from jumanji.environments.logic.rubiks_cube.utils import make_solved_cube, unflatten_action
from jumanji.environments.logic.sliding_tile_puzzle.generator import RandomWalkGenerator
from jumanji.environments.logic.sliding_tile_puzzle.reward import SparseRewardFn
from numpy.random import Generator

from dred.support.types import Array
from experiments.outside.task import Step, Task

# JAX compiles once for each size of batch, so every batch is cut or padded to this one.
BATCH = 128
TRAIN, HELD_OUT = 10_000, 1000

os.environ.setdefault("PJRT_NPROC", "1")  # the size of XLA's pool of threads
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_cpu_enable_async_dispatch", False)


class Puzzle:
    """`move(cells, action)` plays one board, and gives the next cells and the reward."""

    def __init__(self, move: Callable[[Any, Any], Any], goal: Any, actions: int, limit: int):
        self.move, self.limit = jax.jit(jax.vmap(move)), limit
        self.goal, self.actions = np.asarray(goal, np.int32).ravel(), actions
        self.one_hot = np.eye(self.goal.max() + 1, dtype=np.float32)
        self.observation_space: Space[Any] = Box(0, 1, (len(self.goal) * len(self.one_hot),))
        self.action_space: Space[Any] = Discrete(actions)

    def start(self, levels: Array, rng: Generator) -> Array:
        return levels.astype(np.int32)

    def step(self, states: Array, actions: Array, rng: Generator) -> Step:
        n = len(states)
        batches = (np.arange(n + -n % BATCH) % n).reshape(-1, BATCH)
        moved = [self.move(states[rows], actions[rows].astype(np.int32)) for rows in batches]
        cells, rewards = (np.concatenate(parts)[:n] for parts in zip(*moved, strict=True))
        return Step(cells.astype(np.int32), rewards, rewards > 0)

    def observe(self, states: Array) -> Array:
        return self.one_hot.take(states, axis=0).reshape(len(states), -1)

    def scramble(self, moves: Array, rng: Generator) -> pd.DataFrame:
        """Boards that many random legal moves from the goal, without those that came out solved."""
        cells, left = np.tile(self.goal, (len(moves), 1)), moves.copy()
        solved = np.zeros(len(moves), bool)
        while len(rows := np.flatnonzero(left)):
            step = self.step(cells[rows], rng.integers(self.actions, size=len(rows)), rng)
            left[rows] -= (step.states != cells[rows]).any(axis=1)
            cells[rows], solved[rows] = step.states, step.ended
        return pd.DataFrame(cells).add_prefix("cell_").assign(difficulty=moves)[~solved]


def _task(world: Puzzle, most: int, rollouts: int, **ppo: Any) -> Task:
    """Train on boards scrambled by 1 to `most` moves, and hold out others made alike.

    Boards that it trains on are not held out, which leaves few of the very easiest.
    """
    rng = np.random.default_rng(0)
    train = world.scramble(rng.integers(1, most + 1, TRAIN + TRAIN // 10), rng)[:TRAIN]
    cells = list(train.columns.drop("difficulty"))
    others = world.scramble(rng.integers(1, most + 1, 4 * HELD_OUT), rng)
    new = others[~pd.concat([train, others]).duplicated(cells).to_numpy()[len(train) :]]
    new = new.sample(2 * HELD_OUT, random_state=rng)
    return Task(
        world,
        train=train.reset_index(drop=True),
        validation=new[:HELD_OUT],
        test=new[HELD_OUT:],
        features=cells,
        envs=BATCH,
        rollouts=rollouts,
        ppo={"n_steps": 32, "batch_size": 1024, "n_epochs": 3, "ent_coef": 0.01} | ppo,
        policy={"net_arch": [128, 128]},
        episodes=400,
    )


def sliding(size: int, rollouts: int) -> Task:
    env = sliding_tile_puzzle.SlidingTilePuzzle(RandomWalkGenerator(size), SparseRewardFn())
    key = jax.random.PRNGKey(0)

    def move(cells: Any, action: Any) -> Any:
        state = sliding_tile_puzzle.State(
            puzzle=cells.reshape(size, size),
            empty_tile_position=jnp.stack(jnp.divmod(cells.argmin(), size)),
            key=key,
            step_count=jnp.int32(0),
        )
        state, timestep = env.step(state, action)
        return state.puzzle.ravel(), timestep.reward

    world = Puzzle(move, env.solved_puzzle, actions=4, limit=40)
    return _task(world, most=200, rollouts=rollouts, learning_rate=2e-3, gamma=0.97)


def cube(size: int, learning_rate: float, gamma: float) -> Task:
    env = rubiks_cube.RubiksCube(ScramblingGenerator(size, 0))
    key = jax.random.PRNGKey(0)

    def move(cells: Any, action: Any) -> Any:
        stickers = cells.reshape(6, size, size).astype(jnp.int8)
        state = rubiks_cube.State(cube=stickers, step_count=jnp.int32(0), key=key)
        state, timestep = env.step(state, unflatten_action(action, size))
        return state.cube.ravel(), timestep.reward

    world = Puzzle(move, make_solved_cube(size), actions=18, limit=10)
    return _task(world, most=20, rollouts=100, learning_rate=learning_rate, gamma=gamma)
