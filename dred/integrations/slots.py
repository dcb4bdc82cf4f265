"""The books that every wrapper keeps: which environment plays which level, and how it goes."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from dred.api.curriculum import Curriculum
from dred.core.levels import Levels, pad
from dred.core.protocols import Domain
from dred.domains.gym.domain import GymDomain
from dred.domains.gym.simulator import LevelEnv
from dred.integrations.environments import DomainEnv
from dred.support.errors import DredError
from dred.support.types import Array

Env = gymnasium.Env[Any, Any]
NOT_READY = (
    "these environments cannot be given levels: make each with `curriculum.domain.make`, or with "
    "`dred.integrations.make_env(curriculum.domain)`"
)


def make_env(domain: Domain, **options: Any) -> Env:
    """Any domain's Gymnasium environment, ready to be given levels."""
    return domain.make(**options) if isinstance(domain, GymDomain) else DomainEnv(domain, **options)


def ready(env: Env, domain: Domain) -> Env:
    """An environment of this process, made to take the levels of `domain`."""
    if isinstance(domain, GymDomain):
        if not env.has_wrapper_attr("prepare"):
            return LevelEnv(env, domain.prepare)
        env.set_wrapper_attr("prepare", domain.prepare)
    elif not env.has_wrapper_attr("next_level"):
        raise DredError(NOT_READY)
    return env


class Slots:
    """Environments reset themselves, so each holds its next level in advance."""

    def __init__(self, curriculum: Curriculum, count: int):
        self.curriculum, self.rows = curriculum, np.arange(count)
        self.upcoming: list[Levels] = []
        self.ids, self.learn = np.zeros(count, np.int64), np.ones(count, bool)
        self.times = np.zeros(count, np.int64)
        self.rewards, self.values = np.zeros((2, count, 64))

    def fill(self) -> None:
        if not self.upcoming:
            levels = self.curriculum.sample(len(self.rows))
            self.upcoming = [levels[row] for row in self.rows]

    def begin(self, slots: Array) -> None:
        """Note that these have started their upcoming levels, and choose the ones after."""
        levels = self.curriculum.sample(len(slots))
        for row, slot in enumerate(slots):
            started, self.upcoming[slot] = self.upcoming[slot], levels[row]
            self.ids[slot], self.learn[slot] = started.ids[0], started.info["learn"][0]
        self.times[slots] = 0

    def record(self, rewards: Array, values: Array | None, moved: Array | bool = True) -> None:
        if self.times.max() >= self.rewards.shape[1]:
            longer = [2 * self.rewards.shape[1]]
            self.rewards, self.values = pad(self.rewards, longer), pad(self.values, longer)
        self.rewards[self.rows, self.times] = rewards
        if values is not None:
            self.values[self.rows, self.times] = values
        self.times += moved

    def report(self, slots: Array, verdicts: Sequence[Any], last_values: Array | None) -> None:
        """`verdicts` are the environments' `is_success`. Values go only with `last_values`."""
        domain = self.curriculum.domain
        rewards, values = (
            [steps[slot, : self.times[slot]] for slot in slots]
            for steps in (self.rewards, self.values)
        )
        solved = None if None in verdicts else np.array(verdicts, bool)
        if isinstance(domain, GymDomain):
            solved = domain.judge(np.array([steps.sum() for steps in rewards]), verdicts)
        told = {} if last_values is None else {"values": values, "last_values": last_values}
        self.curriculum.report(self.ids[slots], solved=solved, rewards=rewards, **told)
