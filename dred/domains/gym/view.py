"""A domain's observations and actions, as its Gymnasium environment has them."""

from typing import Any

import numpy as np
from gymnasium import spaces

from dred.core.protocols import Domain
from dred.support.types import Array


class GymView:
    """Translates batches. An environment's agents are one Gymnasium agent, with an axis for them.

    A domain may have its own `gym_spaces()`, `gym_observations(rows)` and `from_gym(actions)`.
    A model that is `expecting` a plain array gets only the `image` of a dictionary.
    """

    def __init__(self, domain: Domain, expecting: spaces.Space[Any] | None = None):
        self.domain: Any = domain
        own = domain.spaces
        self.flock = (own.agents,) * (own.agents > 1)
        self.observation_space: spaces.Space[Any]
        self.action_space: spaces.Space[Any]
        if hasattr(domain, "gym_spaces"):
            self.observation_space, self.action_space = domain.gym_spaces()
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
        if not hasattr(self.domain, "gym_observations"):
            return rows.reshape(-1, *self.flock, rows.shape[1]).astype(self.observation_space.dtype)
        seen = self.domain.gym_observations(rows)
        return seen["image"] if self.image_only and isinstance(seen, dict) else seen

    def actions(self, actions: Any) -> Array:
        if hasattr(self.domain, "from_gym"):
            return self.domain.from_gym(actions)
        own = self.domain.spaces
        return np.reshape(actions, (-1, own.actions) if own.continuous else -1)
