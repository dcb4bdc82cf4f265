"""Finished episodes: what a student reports to its teacher."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from dred.core.levels import Levels
from dred.support.types import Array


@dataclass(frozen=True, eq=False)
class Episodes:
    """Whole episodes, even where one began in an earlier rollout.

    Attributes:
        level_ids: [n], the id of each episode's level.
        returns: [n], each one's sum of the task's own reward.
        lengths: [n], its number of steps.
        solved: [n], whether it succeeded.
        signals: per-step values such as `advantage`, each [sum of lengths], episode by episode.
        steps: environment steps taken by the call that returned these, unfinished episodes
            included.
        scores: [n], scores that a trainer worked out itself, or NaN where it did not.
        judged: whether a flag, `solved_at` or a threshold spoke for any of them. If not, `solved`
            is all false.
        firsts: [n], where episodes came in groups on one level, true at the first of each group.
        drawn_under: [n], the value that a teacher last put in the level's column `drawn_under`,
            such as a limit of its own. It is infinite for a trial's result, and else NaN.
    """

    level_ids: Array
    returns: Array
    lengths: Array
    solved: Array
    signals: dict[str, Array] = field(default_factory=dict)
    steps: int = 0
    scores: Array | None = None
    judged: bool = True
    firsts: Array | None = None
    drawn_under: Array | None = None

    @classmethod
    def concatenate(cls, batches: Sequence[Episodes]) -> Episodes:
        """Join `batches`, keeping the signals that all of them have."""
        if not batches:
            whole = np.zeros(0, np.int64)
            return cls(whole, np.zeros(0), whole, np.zeros(0, bool), judged=False)
        names = [name for name in batches[0].signals if all(name in b.signals for b in batches)]
        return cls(
            np.concatenate([batch.level_ids for batch in batches]),
            np.concatenate([batch.returns for batch in batches]),
            np.concatenate([batch.lengths for batch in batches]),
            np.concatenate([batch.solved for batch in batches]),
            {name: np.concatenate([batch.signals[name] for batch in batches]) for name in names},
            sum(batch.steps for batch in batches),
            _joined([batch.scores for batch in batches], batches, np.nan),
            any(batch.judged for batch in batches if len(batch)),
            _joined([batch.firsts for batch in batches], batches, True),
            _joined([batch.drawn_under for batch in batches], batches, np.nan),
        )

    def __len__(self) -> int:
        return len(self.level_ids)

    def __getitem__(self, chosen: Array) -> Episodes:
        """Those where the mask `chosen` [n] is true."""
        steps = np.repeat(chosen, self.lengths) if self.signals else None
        groups = None if self.firsts is None else np.cumsum(self.firsts)[chosen]
        return Episodes(
            self.level_ids[chosen],
            self.returns[chosen],
            self.lengths[chosen],
            self.solved[chosen],
            {name: signal[steps] for name, signal in self.signals.items()},
            int(self.lengths[chosen].sum()),
            None if self.scores is None else self.scores[chosen],
            self.judged,
            None if groups is None else np.diff(groups, prepend=0) > 0,
            None if self.drawn_under is None else self.drawn_under[chosen],
        )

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

    def on_each(self, levels: Levels, values: Array, missing: float) -> Array:
        """The mean of per-episode `values` on each of `levels`, or `missing` if it had none."""
        ids, means = self.mean_by_level(values)
        found, played = np.full(len(levels), missing), np.isin(levels.ids, ids)
        found[played] = means[np.searchsorted(ids, levels.ids[played])]
        return found


def _joined(parts: list[Array | None], batches: Sequence[Episodes], blank: float) -> Array | None:
    if all(part is None for part in parts):
        return None
    pairs = zip(parts, batches, strict=True)
    return np.concatenate([np.full(len(b), blank) if part is None else part for part, b in pairs])
