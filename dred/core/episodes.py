"""Finished episodes: what a student reports to its teacher."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from dred.core.types import Array


@dataclass(frozen=True, eq=False)
class Episodes:
    """Whole episodes, even where one began in an earlier rollout.

    Attributes:
        level_ids, returns, lengths, solved: [n]. Returns are sums of the task's own reward.
        signals: per-step values such as `advantage`, each [sum of lengths], episode by episode.
        steps: environment steps taken by the call that returned these, unfinished episodes
            included.
    """

    level_ids: Array
    returns: Array
    lengths: Array
    solved: Array
    signals: dict[str, Array] = field(default_factory=dict)
    steps: int = 0

    def __len__(self) -> int:
        return len(self.level_ids)

    def mean_over_steps(self, values: Array) -> Array:
        """Average per-step `values` within each episode, giving [n]."""
        if not len(self):
            return np.zeros(0)
        starts = np.cumsum(self.lengths) - self.lengths
        return np.add.reduceat(values, starts, dtype=np.float64) / self.lengths

    def mean_by_level(self, values: Array) -> tuple[Array, Array]:
        """The distinct level ids, sorted, and the mean of per-episode `values` on each."""
        ids, level, counts = np.unique(self.level_ids, return_inverse=True, return_counts=True)
        return ids, np.bincount(level, values, len(ids)) / counts
