"""A recipe for any domain."""

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.core.recipes import Quota, candidate_seeds
from dred.core.spaces import space_of
from dred.spaces.base import DataSpace
from dred.support.types import Config, Natural, Seed


class RandomRecipe:
    """The domain's own random levels, keeping the solvable ones."""

    domain_keys = ("sample",)

    def __init__(self, domain: Domain, seed: Seed, train: Natural, test: Natural):
        self.domain, self.seed, self.train, self.test = domain, seed, train, test
        self.domain_name = domain.name
        if isinstance(space := space_of(domain), DataSpace):
            domain.random_levels(1, np.random.default_rng(0))
            space.check_made(", so they make no suite: give a folder with train.txt and test.txt")

    def quotas(self) -> list[Quota]:
        return [Quota("train", "random", self.train), Quota("test", "random", self.test)]

    def candidates(self, quota: Quota, start: int, stop: int) -> Levels:
        generators = map(np.random.default_rng, candidate_seeds(self.seed, quota, start, stop))
        levels = Levels.concatenate([self.domain.random_levels(1, rng) for rng in generators])
        metrics = self.domain.metrics(levels)
        return levels.with_info(**metrics)[metrics["solvable"]]

    def describe(self) -> Config:
        # A few levels stand for whichever of the domain's settings shape them.
        sample = self.domain.random_levels(4, np.random.default_rng(0)).ids.tolist()
        return {"seed": self.seed, "train": self.train, "test": self.test, "sample": sample}
