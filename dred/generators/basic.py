"""Generators that need no training."""

import numpy as np

from dred.core.grids import random_symmetry
from dred.core.levels import Levels
from dred.core.protocols import Domain, Editable, Gridded, require
from dred.core.types import Count


class RandomLevels:
    def __init__(self, domain: Domain):
        self.domain = domain

    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        return self.domain.random_levels(n, rng).with_info(origin="random", depth=0)


class SimpleLevels:
    """The domain's easiest levels, such as empty rooms."""

    def __init__(self, domain: Domain):
        self.domain = require(domain, Editable, "starting from simple levels")

    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        return self.domain.simple_levels(n, rng).with_info(origin="simple", depth=0)


class Editor:
    """Makes `edits` random edits to each parent in turn, or to random training levels."""

    def __init__(self, domain: Domain, train_levels: Levels, edits: Count):
        self.domain = require(domain, Editable, "editing levels")
        self.train_levels, self.edits = train_levels, edits

    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        if parents is None:
            parents = self.train_levels[rng.permutation(len(self.train_levels))[:n]]
        parents = parents[np.arange(n) % len(parents)]
        children = self.domain.mutate(parents, self.edits, rng)
        return children.with_info(origin="edit", depth=parents.column("depth", 0) + 1)


class Symmetries:
    """Random training levels, rotated and reflected."""

    def __init__(self, domain: Domain, train_levels: Levels):
        self.schema = require(domain, Gridded, "turning levels").grid
        self.train_levels = train_levels

    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        chosen = self.schema.unpadded(
            self.train_levels.data[rng.integers(0, len(self.train_levels), n)]
        )
        return Levels.of(
            self.schema.framed(random_symmetry(chosen, rng)), origin="symmetry", depth=0
        )
