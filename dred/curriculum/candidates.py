"""New levels for the frontier teacher to choose from, and how far each is from the data."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from dred.core.levels import Levels
from dred.core.protocols import Bounded, Editable, LevelGenerator
from dred.core.spaces import Drawable, Scaled, space_of
from dred.support.types import Array

_LONGEST_BRIDGE = 0.6
_COMPARED = 512


class Proposer:
    """Makes what its level space can: samples of the `generator`, random levels, edits, bridges.

    A bridge is part of the way from a level that was solved lately to a level of the data.
    """

    def __init__(self, domain: Any, generator: LevelGenerator | None, count: int, edits: int):
        self.space, self.generator = space_of(domain), generator
        self.count, self.edits = count, edits
        self.is_scaled = isinstance(self.space, Scaled)
        self.is_editable = isinstance(self.space, Editable)
        # Other seeds, say, are neither nearer to the data nor further.
        self.can_leave = isinstance(self.space, Drawable) and (
            self.is_scaled or self.is_editable or isinstance(self.space, Bounded)
        )

    def like_data(self, rng: np.random.Generator) -> list[Levels]:
        if self.generator is None:
            return []
        made = self.generator.generate(self.count, rng)
        return [_bare(made, made.column("origin", "generated"))]

    def away(self, data: Levels, solved: Levels, rng: np.random.Generator) -> list[Levels]:
        """Levels that may be easier than the data."""
        made = [_bare(self.space.random_levels(self.count, rng), "random")]
        if not len(solved):
            return made
        starts = solved[rng.integers(len(solved), size=self.count)]
        if self.is_editable:
            made.append(_bare(self.space.mutate(starts, self.edits, rng), "edit"))
        if self.is_scaled:
            start = self.space.to_unit(starts)
            end = self.space.to_unit(data[rng.integers(len(data), size=self.count)])
            shares = rng.uniform(0, _LONGEST_BRIDGE, (self.count, 1))
            steps = np.where(self.space.ordered, shares, rng.random(start.shape) < shares)
            made.append(_bare(self.space.from_unit(start + steps * (end - start)), "bridge"))
        return made

    def distances(self, levels: Levels, features: Array, data: Levels, of_data: Array) -> Array:
        """[levels, the first data], in units of the bounds or the features' range."""
        if not self.is_scaled:
            both = np.concatenate([features, of_data[:_COMPARED]])
            spans = np.ptp(both, 0)
            both = both[:, spans > 0] / spans[spans > 0]
            return cdist(both[: len(levels)], both[len(levels) :]) / np.sqrt(both.shape[1] or 1)
        points, rows = self.space.to_unit(levels), self.space.to_unit(data[:_COMPARED])
        ordered = self.space.ordered
        squares = cdist(points[:, ordered], rows[:, ordered], "sqeuclidean")
        for axis in np.flatnonzero(~ordered):
            squares += (points[:, axis, None] != rows[:, axis]) / 4
        return np.sqrt(squares)


def _bare(levels: Levels, origin: Any) -> Levels:
    return Levels(levels.data, levels.ids).with_info(origin=origin, depth=0)
