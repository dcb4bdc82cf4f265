"""A curriculum around a Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper

from dred.api.curriculum import Curriculum
from dred.domains.gym.domain import GymDomain
from dred.integrations.environments import DomainVectorEnv
from dred.integrations.slots import NOT_READY, Slots, ready
from dred.support.errors import DredError
from dred.support.types import Array

Info = dict[str, Any]


class CurriculumVectorEnv(VectorWrapper):
    """Gives each episode a level of `curriculum`, and reports how it went.

    `info["level_id"]` and `info["learn"]` describe the episode that a step was taken in. Leave the
    steps whose `learn` is false out of your loss: their levels are only being scored, or the step
    only reset an environment. For a score that needs a critic, pass `step` the `values` of the
    observations that the actions were chosen on.
    """

    def __init__(self, env: VectorEnv[Any, Any, Any], curriculum: Curriculum):
        super().__init__(env)
        self._base: Any = env.unwrapped
        domain = curriculum.domain
        if isinstance(self._base, SyncVectorEnv):
            self._base.envs = [ready(one, domain) for one in self._base.envs]
        elif isinstance(self._base, AsyncVectorEnv):
            if not all(self._base.call("has_wrapper_attr", "next_level")):
                raise DredError(NOT_READY)
            if isinstance(domain, GymDomain):
                self._base.set_attr("prepare", domain.prepare)
        elif not isinstance(self._base, DomainVectorEnv):
            raise DredError(f"{NOT_READY}, in a SyncVectorEnv or an AsyncVectorEnv")
        self._mode = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._slots, self._ended = Slots(curriculum, env.num_envs), np.zeros(env.num_envs, bool)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        mask = np.array((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        self._slots.fill()
        self._base.set_attr("next_level", self._slots.upcoming)
        observations, info = self.env.reset(seed=seed, options=options)
        self._begin(mask)
        self._ended = self._ended & ~mask
        return observations, info | self._info(self._slots.learn.copy())

    def step(self, actions: Any, values: Any = None) -> tuple[Any, Any, Any, Any, Info]:
        slots, resetting = self._slots, self._ended
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        self._begin(resetting)
        values = None if values is None else np.ravel(values.tolist())
        slots.record(rewards, values, ~resetting)
        ended, own = terminated | truncated, self._info(slots.learn & ~resetting)
        if len(done := np.flatnonzero(ended)):
            final = info.get("final_info", info)
            verdicts = [final["is_success"][s] if "is_success" in final else None for s in done]
            # The value after a time limit is not known here, so the last one stands for it.
            last = None if values is None else (values * ~terminated)[done]
            slots.report(done, verdicts, last)
        if self._mode == AutoresetMode.SAME_STEP:
            self._begin(ended)
        self._ended = ended & (self._mode == AutoresetMode.NEXT_STEP)
        return observations, rewards, terminated, truncated, info | own

    def _begin(self, mask: Array) -> None:
        if mask.any():
            self._slots.begin(np.flatnonzero(mask))
            self._base.set_attr("next_level", self._slots.upcoming)

    def _info(self, learn: Array) -> Info:
        every = np.ones(self.num_envs, bool)
        return {
            "level_id": self._slots.ids.copy(),
            "_level_id": every,
            "learn": learn,
            "_learn": every,
        }
