"""A domain's observations and actions, as its Gymnasium environment has them."""

from collections.abc import Iterator
from typing import Any, Protocol, runtime_checkable

import gymnasium
import numpy as np
from gymnasium import spaces

from dred.core.protocols import Domain
from dred.domains.gym.domain import GymDomain
from dred.support.types import Array

Env = gymnasium.Env[Any, Any]


@runtime_checkable
class GymObservations(Protocol):
    """A domain that has spaces of its own in Gymnasium, in place of flat rows."""

    def gym_spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        """Of one environment's observations, and of its actions."""

    def gym_observations(self, rows: Array) -> Any:
        """The simulator's observations [n, features] as a batch of the observation space."""


def wrappers(env: Env) -> Iterator[Env]:
    """The wrappers of `env`, from the outside in."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


class GymView:
    """Translates batches. An environment's agents are one Gymnasium agent, with an axis for them.

    A model that is `expecting` a plain array gets only the `image` of a dictionary.
    """

    def __init__(self, domain: Domain, expecting: spaces.Space[Any] | None = None):
        self.domain = domain
        # Once, since checking a protocol costs as much as a small simulator's step.
        self._observing = domain if isinstance(domain, GymObservations) else None
        own = domain.spaces
        self.flock = (own.agents,) * (own.agents > 1)
        self.observation_space: spaces.Space[Any]
        self.action_space: spaces.Space[Any]
        if self._observing is not None:
            self.observation_space, self.action_space = self._observing.gym_spaces()
        else:
            shape = (*self.flock, own.features)
            if own.symbols:
                self.observation_space = spaces.MultiDiscrete(np.broadcast_to(own.symbols, shape))
            else:
                largest = np.finfo(np.float32).max
                self.observation_space = spaces.Box(-largest, largest, shape, np.float32)
            if own.continuous:
                self.action_space = spaces.Box(-1, 1, (*self.flock, own.actions), np.float32)
            elif self.flock:
                self.action_space = spaces.MultiDiscrete([own.actions] * own.agents)
            else:
                self.action_space = spaces.Discrete(own.actions)
        self.image_only = isinstance(expecting, spaces.Box)

    def observations(self, rows: Array) -> Any:
        if self._observing is None:
            return rows.reshape(-1, *self.flock, rows.shape[1]).astype(self.observation_space.dtype)
        seen = self._observing.gym_observations(rows)
        return seen.get("image", seen) if self.image_only and isinstance(seen, dict) else seen

    def actions(self, actions: Any) -> Array:
        if isinstance(self.domain, GymDomain):
            return self.domain.translation.from_gym(actions)
        own = self.domain.spaces
        return np.reshape(actions, (-1, own.actions) if own.continuous else -1)
