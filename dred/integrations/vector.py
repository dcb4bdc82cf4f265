"""A curriculum around a Gymnasium vector environment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import (
    AsyncVectorEnv,
    AutoresetMode,
    SyncVectorEnv,
    VectorEnv,
    VectorRewardWrapper,
    VectorWrapper,
)
from gymnasium.wrappers.vector import NormalizeReward

from dred.domains.gym.solved import VERDICT_KEYS, verdict
from dred.integrations.environments import DomainVectorEnv
from dred.integrations.separate import changes_rewards, check_world, connect
from dred.integrations.slots import SetLevels, Slots, on_host
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Array

if TYPE_CHECKING:
    from dred.api.curriculum import Curriculum

Info = dict[str, Any]
Batched = VectorEnv[Any, Any, Any]


class CurriculumVectorEnv(VectorWrapper):
    """Gives each episode a level of `curriculum`, and reports how it went.

    `info["level_id"]` and `info["learn"]` describe the episode that a step was taken in. Leave the
    steps whose `learn` is false out of your loss: their levels are only being scored, or the step
    only reset an environment. For a score that needs a critic, pass `step` the `values` of the
    observations that the actions were chosen on.

    Args:
        set_levels: for a batched simulator. `set_levels(slots, levels)` tells `slots`, an array of
            integers, which `Levels` they take at their next reset.
    """

    def __init__(self, env: Batched, curriculum: Curriculum, set_levels: SetLevels | None = None):
        if not isinstance(env, VectorEnv):
            raise DredError(f"{type(env).__name__} is not a gymnasium.vector.VectorEnv")
        super().__init__(env)
        give = _own_set_levels(env.unwrapped, curriculum) if set_levels is None else set_levels
        self._mode = _autoreset_mode(env)
        self.metadata = env.metadata | {"autoreset_mode": self._mode}
        self._slots = Slots(curriculum, env.num_envs, give, _changes_rewards(env, curriculum))
        self._waiting = np.zeros(env.num_envs, bool)  # ended, and not reset yet

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        mask = on_host((options or {}).get("reset_mask", np.ones(self.num_envs))).astype(bool)
        self._slots.fill()
        observations, info = self.env.reset(seed=seed, options=options)
        if not isinstance(info, Mapping):
            raise DredError(
                f"info is a {type(info).__name__}, and should be a dict of arrays: put a wrapper "
                "such as DictInfoToList outside the curriculum's"
            )
        self._slots.begin(np.flatnonzero(mask))
        self._waiting = self._waiting & ~mask
        return observations, info | self._info(self._slots.learn.copy())

    def step(self, actions: Any, values: Any = None) -> tuple[Any, Any, Any, Any, Info]:
        slots, moved = self._slots, ~self._waiting
        if values is not None and (values := on_host(values).ravel()).size != self.num_envs:
            raise DredError(f"there are {values.size} values for {self.num_envs} environments")
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if (paid := on_host(rewards).ravel()).size != self.num_envs:
            raise DredError(f"there are {paid.size} rewards for {self.num_envs} environments")
        is_over = on_host(terminated).ravel().astype(bool)
        ended = (is_over | on_host(truncated).ravel().astype(bool)) & moved
        if self._mode == AutoresetMode.NEXT_STEP:
            slots.begin(np.flatnonzero(self._waiting))
        slots.record(paid, _task_rewards(info, paid), values, moved)
        own, done = self._info(slots.learn & moved), np.flatnonzero(ended)
        if len(done):
            # The value after a time limit is not known here, so the last one stands for it.
            last = None if values is None else values[done] * ~is_over[done]
            slots.report(done, _verdicts(info.get("final_info", info), done), last)
        if self._mode == AutoresetMode.SAME_STEP:
            slots.begin(done)
        else:
            self._waiting = ended if self._mode == AutoresetMode.NEXT_STEP else ended | ~moved
        return observations, rewards, terminated, truncated, info | own

    def _info(self, learn: Array) -> Info:
        every = np.ones(self.num_envs, bool)
        return {
            "level_id": self._slots.ids.copy(),
            "_level_id": every,
            "learn": learn,
            "_learn": every,
        }


def _own_set_levels(base: Batched, curriculum: Curriculum) -> SetLevels:
    if isinstance(base, DomainVectorEnv) and curriculum.domain is not None:
        check_world(base.domain, curriculum.domain)
        return base.set_levels
    if isinstance(base, SyncVectorEnv):

        def tell_some(name: str, slots: Sequence[int], values: Sequence[Any]) -> None:
            for slot, value in zip(slots, values, strict=True):
                base.envs[slot].set_wrapper_attr(name, value)

        return connect(curriculum, base.envs, base.call, tell_some)
    if isinstance(base, AsyncVectorEnv):
        told: dict[str, dict[int, Any]] = {}

        def tell_all(name: str, slots: Sequence[int], values: Sequence[Any]) -> None:
            """Workers can only be told all at once, so the others hear what they heard before."""
            told.setdefault(name, {}).update(zip(slots, values, strict=True))
            base.set_attr(name, [told[name][slot] for slot in range(base.num_envs)])

        return connect(curriculum, None, base.call, tell_all)
    raise DredError(
        f"{type(base).__name__} is one batched simulator: pass set_levels=, a function that gives "
        'slots their next levels, or use make_vec(..., vectorization_mode="sync")'
    )


def _autoreset_mode(env: Batched) -> AutoresetMode:
    if isinstance(base := env.unwrapped, SyncVectorEnv | AsyncVectorEnv):
        # Before Gymnasium 1.4, all vector environments of one class of environment share their
        # metadata, which then names the mode of the last one that was made.
        return base.autoreset_mode
    if "autoreset_mode" not in env.metadata:
        warn(f'{type(base).__name__} has no metadata["autoreset_mode"]: NextStep is assumed')
    try:
        return AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
    except ValueError as error:
        raise DredError(f"{error}: use NextStep, SameStep or Disabled") from None


def _changes_rewards(env: Batched, curriculum: Curriculum) -> bool:
    while isinstance(env, VectorWrapper):
        if isinstance(env, VectorRewardWrapper | NormalizeReward):
            return True
        env = env.env
    return isinstance(env, SyncVectorEnv | AsyncVectorEnv) and changes_rewards(
        env.call, curriculum.domain
    )


def _column(info: Mapping[str, Any], key: str, rows: Array | slice) -> Array:
    """`rows` of a key of a vector environment's `info`, as floats: NaN where a slot has none."""
    column = on_host(info[key])[rows]
    try:
        numbers = column.astype(np.float64).reshape(len(column))
    except (TypeError, ValueError):
        raise DredError(f"info[{key!r}] should be one number for each environment") from None
    given = on_host(info[f"_{key}"])[rows] if f"_{key}" in info else True
    return np.where(given, numbers, np.nan)


def _task_rewards(info: Info, rewards: Array) -> Array | None:
    found = None
    for part in (info, info.get("final_info")):
        if isinstance(part, Mapping) and "task_reward" in part:
            column = _column(part, "task_reward", slice(None))
            found = np.where(np.isnan(column), rewards if found is None else found, column)
    return found


def _verdicts(info: Mapping[str, Any] | Sequence[Info], slots: Array) -> Array:
    """`verdict` of each of `slots` [n] at once: 1, 0 or NaN."""
    if not isinstance(info, Mapping):  # a dictionary for each slot
        return np.array([verdict(info[slot]) for slot in slots], np.float64)
    found = np.full(len(slots), np.nan)
    for key in VERDICT_KEYS:
        if key in info:
            found = np.where(np.isnan(found), _column(info, key, slots), found)
    return found
