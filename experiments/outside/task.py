"""What a task is, and its world as one of Stable-Baselines3's vector environments."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from gymnasium import Space
from numpy.random import Generator
from stable_baselines3.common.vec_env import VecEnv

from dred.support.types import Array


class Step(NamedTuple):
    """The next states [n, s], the rewards [n], and which episodes have ended [n]."""

    states: Array
    rewards: Array
    ended: Array


class World(Protocol):
    """Rules that act on any number of states at once."""

    observation_space: Space[Any]
    action_space: Space[Any]
    limit: int

    def start(self, levels: Array, rng: Generator) -> Array:
        """The first states [n, s] of levels [n, features]."""

    def step(self, states: Array, actions: Array, rng: Generator) -> Step: ...

    def observe(self, states: Array) -> Array:
        """What the agent sees, as float32 [n, o]."""


@dataclass(frozen=True)
class Task:
    """A world, its levels, and the learner's settings.

    Attributes:
        train, validation, test: a row for each level. A list of levels also has a `difficulty`,
            which only the ladder is told.
        features: the columns that define a level.
        rollouts: how many rollouts of `envs` x `ppo["n_steps"]` steps a run has.
        bounds: each feature's range, if levels can be drawn.
        easy: an easy level, which only ADR is told.
        ppo, policy: arguments of PPO and of its policy.
        episodes, final_episodes: how many are played on each held-out set at a point of the
            curve, and at its end.
        dense: every step pays, and nothing says what a success is. If not, solving pays 1 and
            ends the episode, and nothing else pays.
        discount: of the return that scores an episode. The curriculum is told the plain one.
        normalised: whether the learner sees observations and rewards through `VecNormalize`.
    """

    world: World
    train: pd.DataFrame
    validation: pd.DataFrame
    test: pd.DataFrame
    features: list[str]
    envs: int
    rollouts: int
    ppo: Mapping[str, Any]
    policy: Mapping[str, Any] = field(default_factory=dict)
    bounds: Mapping[str, tuple[float, float]] | None = None
    easy: dict[str, float] | None = None
    episodes: int = 200
    final_episodes: int = 1000
    dense: bool = False
    discount: float = 1
    normalised: bool = False

    @property
    def steps(self) -> int:
        return self.rollouts * self.envs * self.ppo["n_steps"]

    @property
    def space(self) -> Any:
        """What `dred.Curriculum` takes first: None for a list of levels."""
        import dred

        return dred.Parameters(dict(self.bounds)) if self.bounds else None


class TaskEnv(VecEnv):
    """A slot replays its level until `give` names another.

    With a goal to reach, running out of time is failure. With dense rewards it is truncation.
    """

    render_mode = None

    def __init__(self, task: Task, seed: int):
        super().__init__(task.envs, task.world.observation_space, task.world.action_space)
        self.world, self.dense, self.rng = task.world, task.dense, np.random.default_rng(seed)
        self.table, self.drawn = task.train[task.features].to_numpy(), bool(task.bounds)
        self.upcoming = self.table[np.zeros(task.envs, int)]

    def give(self, slots: Array, levels: Any) -> None:
        """Say which of dred's `Levels` these slots take at their next reset."""
        self.upcoming[slots] = levels.data if self.drawn else self.table[levels.index]

    def reset(self) -> Array:
        self.states = self.world.start(self.upcoming, self.rng)
        self.ages = np.zeros(self.num_envs, int)
        return self.world.observe(self.states)

    def step_async(self, actions: Array) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        self.states, rewards, over = self.world.step(self.states, self.actions, self.rng)
        self.ages += 1
        dones = over | (self.ages >= self.world.limit)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if len(ended := np.flatnonzero(dones)):
            for slot in ended.tolist():
                if self.dense:
                    infos[slot]["TimeLimit.truncated"] = not over[slot]
                    infos[slot]["terminal_observation"] = self.world.observe(self.states[[slot]])[0]
                else:
                    infos[slot]["is_success"] = bool(rewards[slot])
            self.states[ended] = self.world.start(self.upcoming[ended], self.rng)
            self.ages[ended] = 0
        return self.world.observe(self.states), rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError("the slots are not separate environments")

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("the slots are not separate environments")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
