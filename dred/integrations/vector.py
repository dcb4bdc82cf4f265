"""A curriculum around a Gymnasium vector environment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Real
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
from dred.integrations.slots import on_host
from dred.integrations.stepped import SetLevels, SteppedSlots
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Array

if TYPE_CHECKING:
    from dred.curriculum.curriculum import Curriculum

Info = dict[str, Any]
Batched = VectorEnv[Any, Any, Any]


class CurriculumVectorEnv(VectorWrapper):
    """Gives each episode a level of `curriculum`, and reports how it went.

    `info["level_id"]` and `info["learn"]` describe the episode that a step was taken in. Leave the
    steps whose `learn` is false out of your loss: their levels are only being scored, or the step
    only reset an environment. For a score that needs a critic, pass `step` the `values` of the
    observations that the actions were chosen on.

    Put it outside Gymnasium's vector wrappers, which do not pass `values` on. It reads the task's
    rewards from beneath those that scale or clip them.

    Args:
        set_levels: for a batched simulator. `set_levels(slots, levels)` tells `slots`, an array of
            integers, which `Levels` they take at their next reset.
        env: a Gymnasium vector environment.
        curriculum: chooses the levels, and is told the results.
    """

    def __init__(self, env: Batched, curriculum: Curriculum, set_levels: SetLevels | None = None):
        if not isinstance(env, VectorEnv):
            raise DredError(f"{type(env).__name__} is not a gymnasium.vector.VectorEnv")
        super().__init__(env)
        give = _own_set_levels(env.unwrapped, curriculum) if set_levels is None else set_levels
        self._mode = _autoreset_mode(env)
        self.metadata = env.metadata | {"autoreset_mode": self._mode}
        base, changed = env.unwrapped, False
        if isinstance(base, SyncVectorEnv | AsyncVectorEnv):
            changed = changes_rewards(base.call, curriculum.domain)
            _keep_fractions(base)
        self._slots = SteppedSlots(curriculum, env.num_envs, give, changed)
        self._tap = _tap_rewards(env)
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
        earned = paid if self._tap is None else self._tap.rewards
        slots.record(earned, _task_rewards(info, earned), values, moved, paid)
        own, done = self._info(slots.learn & moved), np.flatnonzero(ended)
        if len(done):
            # The value after a time limit is not known here, so the last one stands for it.
            last = None if values is None else values[done] * ~is_over[done]
            slots.report(done, _flags(info.get("final_info", info), done), last)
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


class _RewardTap(VectorWrapper):
    """Keeps the last step's rewards, as they are beneath the wrappers around it."""

    def step(self, actions: Any) -> Any:
        step = self.env.step(actions)
        self.rewards = on_host(step[1]).flatten()  # a copy, as some wrappers write in theirs
        return step


def _tap_rewards(env: Batched) -> _RewardTap | None:
    """Put a tap beneath the innermost wrapper that changes the rewards, if there is one."""
    innermost = None
    while isinstance(env, VectorWrapper):
        if isinstance(env, VectorRewardWrapper | NormalizeReward):
            innermost = env
        env = env.env
    if innermost is None:
        return None
    innermost.env = tap = _RewardTap(innermost.env)
    return tap


def _keep_fractions(base: Batched) -> None:
    """Gymnasium gives a column of `info` the first environment's type: after a 0, 0.9 becomes 0.

    Nothing public sees the `info` of a worker before that, so this overrides a private method.
    """
    if not hasattr(base, "_add_info"):
        raise DredError("this Gymnasium has no VectorEnv._add_info: install an older version")
    vars(base)["_add_info"] = partial(_add_info, base)


def _add_info(base: Batched, infos: Info, info: Info, slot: int) -> Info:
    if isinstance(info.get("task_reward"), Real | np.bool_ | np.ndarray):
        info = info | {"task_reward": np.float64(info["task_reward"])}
    return type(base)._add_info(base, infos, info, slot)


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


def _flags(info: Mapping[str, Any] | Sequence[Info], slots: Array) -> Array:
    """`verdict` of each of `slots` [n] at once: 1, 0 or NaN."""
    if not isinstance(info, Mapping):  # a dictionary for each slot
        return np.array([verdict(info[slot]) for slot in slots], np.float64)
    found = np.full(len(slots), np.nan)
    for key in VERDICT_KEYS:
        if key in info:
            found = np.where(np.isnan(found), _column(info, key, slots), found)
    return np.sign(np.abs(found))  # any number but 0 is true
