"""New levels for the frontier teacher to choose from."""

import math
from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Bounded, Editable, LevelGenerator
from dred.core.spaces import Drawable, Scaled, space_of
from dred.curriculum.weighing import NEARBY, RANDOM
from dred.spaces.custom import Space
from dred.support.types import Array

_EDITS = 2
_POINTS = 4  # random parameters cost so little that this many times as many are made


class Proposer:
    """Makes what its level space can: samples of the `generator`, random levels, edits, bridges.

    A bridge is part of the way from a level that went well lately to a level of the data.
    """

    def __init__(self, domain: Any, generator: LevelGenerator | None, count: int):
        self.space, self.generator, self.count = space_of(domain), generator, count
        # Other seeds, say, are neither easier than the data nor harder.
        self.can_leave = isinstance(self.space, Drawable) and isinstance(
            self.space, Scaled | Editable | Bounded | Space
        )

    def random(self, count: int, rng: np.random.Generator) -> Levels:
        return _bare(self.space.random_levels(count, rng), "random")

    def like_data(self, share: float, rng: np.random.Generator) -> Levels:
        """That share of the usual number."""
        if self.generator is None or not share:
            return Levels.none()
        made = self.generator.generate(math.ceil(share * self.count), rng)
        return _bare(made, made.column("origin", "generated"))

    def stones(self, data: Levels, best: Levels, rng: np.random.Generator) -> dict[int, Levels]:
        """Levels that may be easier than the data, by their kind."""
        is_scaled = isinstance(self.space, Scaled)
        count = self.count
        made = {RANDOM: self.random(count * (_POINTS if is_scaled else 1), rng)}
        if len(best) and (is_scaled or isinstance(self.space, Editable)):
            starts = best[rng.integers(len(best), size=count)]
            if is_scaled:
                ends = data[rng.integers(len(data), size=count)]
                made[NEARBY] = _bare(self._bridges(starts, ends, rng), "bridge")
            else:
                # An edit that changed nothing has its parent's wins, and would crowd out the rest.
                edits = self.space.mutate(starts, _EDITS, rng)
                made[NEARBY] = _bare(edits[edits.ids != starts.ids], "edit")
        return made

    def _bridges(self, starts: Levels, ends: Levels, rng: np.random.Generator) -> Any:
        start, end = self.space.to_unit(starts), self.space.to_unit(ends)
        shares = rng.random((len(starts), 1))
        steps = np.where(self.space.ordered, shares, rng.random(start.shape) < shares)
        return self.space.from_unit(start + steps * (end - start))


def _bare(levels: Levels, origin: str | Array) -> Levels:
    return Levels(levels.data, levels.ids).with_info(origin=origin, depth=0)
