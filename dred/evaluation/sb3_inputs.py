"""Showing a Stable-Baselines3 model its observations as its training environment did."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common import vec_env
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from dred.core.protocols import Domain
from dred.domains.gym.domain import GymDomain
from dred.domains.gym.view import Env, GymView, wrappers
from dred.support.messages import warn
from dred.support.types import Array

Stage = Callable[[Any, dict[str, Array]], Any]
"""`stage(observations, memory)` changes a batch. It may keep arrays [rows, ...] in `memory`."""

_UNCHANGING = (vec_env.VecCheckNan, vec_env.VecMonitor, vec_env.VecVideoRecorder)
_CHANGING: tuple[Any, ...] = (
    gymnasium.ObservationWrapper,
    gymnasium.ActionWrapper,
    gymnasium.wrappers.FrameStackObservation,
)
_HARMLESS = {
    *("LevelEnv", "TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "ActionMasker", "ClipAction"),
    *("Monitor", "RecordEpisodeStatistics", "RecordVideo", "NormalizeReward", "InstructionReward"),
    "ImgObsWrapper",  # a model that expects an array is given the image
}
_LOAD = "load it with env=VecNormalize.load(path, venv)"


def stages(model: BaseAlgorithm, domain: Domain) -> list[Stage]:
    """What the wrappers of the model's environment do, from the inside out. None of them learns."""
    _check_statistics(model)
    found: list[Stage] = []
    missed: list[str] = []
    for env in reversed(list(_layers(model.get_env()))):
        if isinstance(env, vec_env.VecNormalize):
            found.append(partial(_plain, env.normalize_obs))
        elif isinstance(env, vec_env.VecTransposeImage):
            found.append(partial(_plain, env.transpose_observations))
        elif isinstance(env, vec_env.VecExtractDictObs):
            found.append(partial(_extracted, env.key))
        elif isinstance(env, vec_env.VecFrameStack):
            found.append(partial(_stacked, env.stacked_obs, f"frames {len(found)}"))
        elif isinstance(env, vec_env.DummyVecEnv):
            missed += _other_wrappers(env.envs[0], domain)
        elif isinstance(env, vec_env.SubprocVecEnv) and not env.closed:
            missed += _wrappers_in_worker(env, domain)
        elif isinstance(env, vec_env.VecEnvWrapper) and not isinstance(env, _UNCHANGING):
            missed.append(type(env).__name__)
    if missed:
        warn(
            f"the model was trained through {', '.join(missed)}, and is evaluated without: put "
            "wrappers of observations and actions in the function that makes the domain's env"
        )
    return found


def _layers(env: Any) -> Iterator[vec_env.VecEnv]:
    while env is not None:
        yield env
        env = vars(env).get("venv")


def _check_statistics(model: BaseAlgorithm) -> None:
    """A saved model lacks its VecNormalize. An on-policy one does show that it had one."""
    if model.get_vec_normalize_env() is not None:
        return
    if not isinstance(model, OnPolicyAlgorithm):
        if model.get_env() is None:
            warn(f"the model has no environment: if it was trained under VecNormalize, {_LOAD}")
    elif model._last_original_obs is not None:
        # Not an error, since that VecNormalize may have scaled only the rewards.
        warn(f"the model was trained under VecNormalize, and is evaluated without: {_LOAD}")


def _own_wrappers(domain: Domain) -> list[Env]:
    if not isinstance(domain, GymDomain):
        return []
    with closing(domain.make()) as own:
        return list(wrappers(own))


def _other_wrappers(env: Env, domain: Domain) -> list[str]:
    known = _HARMLESS | {type(one).__name__ for one in _own_wrappers(domain)}
    names = [type(w).__name__ for w in wrappers(env) if not isinstance(w, gymnasium.RewardWrapper)]
    return [name for name in names if name not in known]


def _wrappers_in_worker(env: vec_env.SubprocVecEnv, domain: Domain) -> list[str]:
    """A worker says only whether it has a wrapper of some class."""
    own, seen = _own_wrappers(domain), GymView(domain).observation_space
    may_be_image = isinstance(seen, gymnasium.spaces.Dict) and "image" in seen.spaces
    return [
        f"some {kind.__name__}"
        for kind in _CHANGING
        if not (kind is gymnasium.ObservationWrapper and may_be_image)
        and not any(isinstance(one, kind) for one in own)
        and env.env_is_wrapped(kind, 0)[0]
    ]


def _plain(change: Callable[[Any], Any], observations: Any, memory: dict[str, Array]) -> Any:
    return change(observations)


def _extracted(key: str, observations: Any, memory: dict[str, Array]) -> Any:
    return observations[key] if isinstance(observations, dict) else observations


def _stacked(stack: Any, name: str, observations: Any, memory: dict[str, Array]) -> Any:
    """The newest frame comes last, and zeros stand for those before the episode."""
    if isinstance(observations, dict):
        parts = stack.sub_stacked_observations.items()
        return {k: _stacked(part, f"{name} {k}", observations[k], memory) for k, part in parts}
    axis = stack.stack_dimension
    if name in memory:
        older = np.split(memory[name], stack.n_stack, axis)[1:]
    else:
        older = [np.zeros_like(observations)] * (stack.n_stack - 1)
    memory[name] = np.concatenate([*older, observations], axis)
    return memory[name]
