"""Results as teachers read them: a row for each visit, and each level's recent visits."""

from typing import NamedTuple

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import IdIndex
from dred.support.types import Array

SOLVED, SOLVED_SPREAD, RETURN, RETURN_SPREAD, SCATTER, GROUPED = range(COLUMNS := 6)
"""Means over a group's episodes, the variances within it, the returns' mean squared distance from
their mean, and whether it has several."""
WEIGHT, WHEN, QUICK, SLOW, BEST = range(GROUPED, RECENT_COLUMNS := GROUPED + 5)
_TREND_FADES = np.array([0.5, 0.9])
_TRACE = 1e-300  # what is left of a success, however long ago


def summarise(episodes: Episodes) -> tuple[Array, Array]:
    """The level ids [groups] and their outcomes [groups, COLUMNS]."""
    if episodes.firsts is None:
        outcomes = np.zeros((len(episodes), COLUMNS))
        outcomes[:, SOLVED], outcomes[:, RETURN] = episodes.solved, episodes.returns
        return episodes.level_ids, outcomes
    starts = np.flatnonzero(episodes.firsts)
    sizes = np.diff(starts, append=len(episodes))
    outcomes = np.zeros((len(starts), COLUMNS))
    for column, values in ((SOLVED, episodes.solved.astype(float)), (RETURN, episodes.returns)):
        outcomes[:, column] = np.add.reduceat(values, starts) / sizes
        deviations = values - np.repeat(outcomes[:, column], sizes)
        is_flat = np.maximum.reduceat(values, starts) == np.minimum.reduceat(values, starts)
        squares = np.add.reduceat(deviations**2, starts) * ~is_flat
        outcomes[:, column + 1] = squares / np.maximum(sizes - 1, 1)
    outcomes[:, SCATTER] = outcomes[:, RETURN_SPREAD] * (sizes - 1) / sizes
    outcomes[:, GROUPED] = sizes > 1
    return episodes.level_ids[starts], outcomes


class Measure(NamedTuple):
    """Which columns of the outcomes say how well a level goes, and how much that varies.

    Attributes:
        by_flags: success counts, and not the return.
        grouped: the variance is seen within groups. Otherwise it comes from the means.
    """

    by_flags: bool
    grouped: bool

    @classmethod
    def of(cls, outcomes: Array, judged: bool) -> "Measure":
        """Flags are read if they vary and mean something, or if the returns tell no more."""
        flags, returns = outcomes[:, SOLVED], outcomes[:, RETURN]
        varies = np.ptp(flags) > 0 or outcomes[:, SOLVED_SPREAD].any()
        is_constant = not (np.ptp(returns) or outcomes[:, RETURN_SPREAD].any())
        is_binary = np.array_equal(flags, returns) and np.allclose(
            outcomes[:, SCATTER], flags * (1 - flags)
        )
        by_flags = (judged and varies) or is_constant or is_binary
        return cls(bool(by_flags), bool(outcomes[:, GROUPED].mean() > 0.5))

    @property
    def columns(self) -> list[int]:
        """What the model predicts. The mean is first."""
        if self.by_flags:
            return [SOLVED, SOLVED_SPREAD] if self.grouped else [SOLVED]
        return [RETURN, RETURN_SPREAD if self.grouped else SCATTER]

    def targets(self, outcomes: Array) -> Array:
        """[n, columns]. The scatter becomes the mean square, which can be averaged."""
        found = outcomes[:, self.columns]
        if SCATTER in self.columns:
            found[:, 1] += found[:, 0] ** 2
        return found

    def variance(self, values: Array) -> Array:
        """[levels], from [levels, columns]."""
        if self.grouped:
            return np.maximum(values[:, 1], 0)
        square = values[:, -1]  # of a flag, that is the flag
        return np.maximum(square - values[:, 0] ** 2, 0)


class Recent(NamedTuple):
    """Some levels' own outcomes, in which earlier visits weigh less.

    Attributes:
        values: [ids, RECENT_COLUMNS]. The weighted sums of the outcomes up to `SCATTER`,
            which is from the level's mean, so that an offset costs no precision; their
            `WEIGHT`; `WHEN` the last was added; a `QUICK` and a `SLOW` running mean of the
            returns; and the `BEST` of those.
    """

    ids: Array
    values: Array

    def after(
        self, rows: Array, outcomes: Array, fade: float, now: int = 0, half_life: float = np.inf
    ) -> "Recent":
        """With `outcomes` [visits, COLUMNS] on the levels in `rows`, at least one on each.

        Each visit shrinks the earlier ones by `fade`, and so does time by its `half_life`.
        """
        old, new, counts = self.values, self.values.copy(), np.bincount(rows)
        sums = np.column_stack([np.bincount(rows, c) for c in outcomes[:, :GROUPED].T] + [counts])
        kept = fade**counts * 0.5 ** ((now - old[:, WHEN]) / half_life)
        new[:, :WHEN], new[:, WHEN] = kept[:, None] * old[:, :WHEN] + sums, now
        centre, before = new[:, RETURN] / new[:, WEIGHT], _means(old)[:, RETURN]
        new[:, SCATTER] += kept * old[:, WEIGHT] * (before - centre) ** 2
        new[:, SCATTER] += np.bincount(rows, (outcomes[:, RETURN] - centre[rows]) ** 2)
        new[:, SOLVED] = np.maximum(new[:, SOLVED], _TRACE * (old[:, SOLVED] > 0))
        seen, mean = old[:, [WEIGHT]] > 0, sums[:, [RETURN]] / counts[:, None]
        fades = seen * _TREND_FADES ** counts[:, None]
        new[:, QUICK:BEST] = mean + fades * (old[:, QUICK:BEST] - mean)
        new[~seen[:, 0], BEST] = -np.inf
        np.maximum.at(new[:, BEST], rows, outcomes[:, RETURN])
        return Recent(self.ids, new)

    def updated_by(self, newer: "Recent") -> "Recent":
        rows, values = IdIndex(newer.ids).find(self.ids), self.values.copy()
        values[rows >= 0] = newer.values[rows[rows >= 0]]
        return Recent(self.ids, values)

    def means(self, now: int, half_life: float) -> tuple[Array, Array]:
        """Each level's mean outcomes, and how many visits they are now worth [ids, 1]."""
        ages = now - self.values[:, [WHEN]]
        return _means(self.values), self.values[:, [WEIGHT]] * 0.5 ** (ages / half_life)


def _means(values: Array) -> Array:
    return values[:, :WEIGHT] / np.where(values[:, [WEIGHT]] > 0, values[:, [WEIGHT]], 1)
