"""How a domain describes a dataset to be generated."""

from typing import NamedTuple, Protocol

import numpy as np

from dred.core.levels import Levels
from dred.support.random import children, named_seed
from dred.support.types import Array, Config


class Quota(NamedTuple):
    """How many levels of one structure a split needs."""

    split: str
    structure: str
    levels: int


class Recipe(Protocol):
    """One may also have `domain_keys`: the entries of `describe` that the domain decides."""

    @property
    def domain_name(self) -> str: ...

    def quotas(self) -> list[Quota]: ...

    def candidates(self, quota: Quota, start: int, stop: int) -> Levels:
        """Candidates `start` to `stop` for a quota, with their metrics as columns.

        A candidate depends on its number alone; fewer come back if some are rejected or the supply
        ends. Of those with the same `layout_id` column, or else the same id, only the first is
        kept. An `index` column is numbered again over those that are kept.
        """

    def describe(self) -> Config:
        """Everything that decides the levels, files' contents included, as JSON values."""


def candidate_seeds(seed: int, quota: Quota, start: int, stop: int) -> Array:
    """Seeds that no other split or structure shares, and that do not depend on the counts."""
    return children(named_seed(seed, quota.split, quota.structure) ^ np.arange(start, stop), 0)
