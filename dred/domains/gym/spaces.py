"""A Gymnasium environment's observations as rows of numbers, and its actions as dred's."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from dred.core.protocols import Spaces
from dred.support.errors import DredError
from dred.support.types import Array

Space = spaces.Space[Any]
_MOST_ACTIONS = 4096
_LEAST_IMAGE_SIDE = 16  # smaller ones, such as MiniGrid's, are codes rather than pictures


def _is_numeric(space: Space) -> bool:
    try:
        return bool(space.is_np_flattenable) and not isinstance(space, spaces.Text)
    except NotImplementedError:
        return False


def _is_image(space: Space) -> bool:
    is_bytes = isinstance(space, spaces.Box) and space.dtype == np.uint8
    shape = space.shape or ()
    return is_bytes and len(shape) in (2, 3) and sorted(shape)[-2] >= _LEAST_IMAGE_SIDE


class Translation:
    """Text in a dictionary, such as a mission, is left out. An image comes first in a row."""

    def __init__(self, observations: Space, actions: Space, name: str):
        first, keys = observations, None
        if isinstance(observations, spaces.Dict):
            kept = {key: part for key, part in observations.items() if _is_numeric(part)}
            keys = sorted(kept, key=lambda key: not _is_image(kept[key]))
            observations = spaces.Dict([(key, kept[key]) for key in keys])
            first = next(iter(observations.values()), observations)
        if not _is_numeric(observations) or keys == []:
            raise DredError(f"{name} has observations that are not numbers: {observations}")
        self.observations, self.actions = observations, actions
        image = tuple(first.shape or ()) if _is_image(first) else None
        features = spaces.flatdim(observations)
        self.choices: Array | None = None
        if isinstance(actions, spaces.Box):
            bounded = (actions.bounded_below & actions.bounded_above).ravel()
            low, high = (
                np.where(bounded, side.ravel(), limit)
                for side, limit in ((actions.low, -1), (actions.high, 1))
            )
            self.middle, self.reach = (high + low) / 2, (high - low) / 2
            self.spaces = Spaces(features, len(bounded), continuous=True, image=image)
            return
        if isinstance(actions, spaces.Discrete):
            self.choices, self.first = np.array([actions.n]), np.array([actions.start])
        elif isinstance(actions, spaces.MultiDiscrete):
            self.choices, self.first = actions.nvec.ravel(), actions.start.ravel()
        if self.choices is None or (count := math.prod(self.choices.tolist())) > _MOST_ACTIONS:
            raise DredError(
                f"{name} has the actions {actions}: dred takes a Box, or up to {_MOST_ACTIONS:,} "
                "Discrete or MultiDiscrete choices"
            )
        self.spaces = Spaces(features, count, image=image)

    def to_rows(self, observations: list[Any]) -> Array:
        space = self.observations
        if not isinstance(space, spaces.Box):
            observations = [spaces.flatten(space, one) for one in observations]
        return np.array(observations, np.float32).reshape(len(observations), self.spaces.features)

    def from_rows(self, rows: Array) -> Any:
        space = self.observations
        if isinstance(space, spaces.Box):
            return rows.reshape(-1, *space.shape).astype(space.dtype)
        empty: Any = create_empty_array(space, len(rows))
        return concatenate(space, [spaces.unflatten(space, row) for row in rows], empty)

    def to_gym(self, actions: Array) -> Array:
        space = self.actions
        if isinstance(space, spaces.Box):
            scaled = (self.middle + self.reach * actions).reshape(-1, *space.shape)
            return np.clip(scaled, space.low, space.high).astype(space.dtype)
        assert self.choices is not None
        parts = np.stack(np.unravel_index(actions.astype(np.int64), self.choices), 1) + self.first
        return parts.reshape(-1, *(space.shape or ())).astype(space.dtype)

    def from_gym(self, actions: Any) -> Array:
        if self.choices is None:
            spread = np.where(self.reach > 0, self.reach, 1)
            return (np.reshape(actions, (-1, len(spread))) - self.middle) / spread
        parts = np.reshape(actions, (-1, len(self.choices))) - self.first
        return np.ravel_multi_index(tuple(parts.T), self.choices)
