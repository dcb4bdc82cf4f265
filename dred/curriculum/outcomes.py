"""Results as teachers read them: a row for each visit, and each level's recent visits."""

from typing import NamedTuple

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import IdIndex
from dred.support.types import Array, Stats

SOLVED, SOLVED_SPREAD, RETURN, RETURN_SPREAD, SCATTER, GROUPED = range(COLUMNS := 6)
"""Means over a group's episodes, the variances within it, the returns' mean squared distance from
their mean, and whether it has several."""
WEIGHT, WHEN, QUICK, SLOW, BEST = range(GROUPED, RECENT_COLUMNS := GROUPED + 5)
_TREND_FADES = np.array([0.5, 0.9])
_FREAKS = 0.02  # the share of the returns at each end that do not stretch a `Scale`
_GRID = 2.0**20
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


def extremes(known: list[float], returns: Array) -> list[float]:
    """The least and the greatest of them all, and between those a third value if there is one."""
    distinct = sorted({*known, *returns.tolist()})
    return distinct if len(distinct) < 3 else [*distinct[:2], distinct[-1]]


class Scale(NamedTuple):
    """Reads outcomes as numbers from 0 to 1, whatever the returns' unit and offset.

    Attributes:
        of_success: the flags are read, and not the returns.
        is_binary: an episode goes one of two ways, so the best is known.
        grouped: outcomes deviate within a group, and else between a level's episodes.
        ends: the worst and the best return but for freaks, once there have been any.
        span: from the worst, which is 0, to the return that is 1. One far above the best may be
            a rare win, so it counts for as long as it is among the outcomes.
    """

    of_success: bool = False
    is_binary: bool = False
    grouped: bool = False
    ends: tuple[float, ...] = ()
    span: float = 0.0

    def after(self, outcomes: Array, judged: bool, seen: list[float]) -> "Scale":
        """Flags are read if they vary, or if the returns tell no more. The ends only move out.

        `seen` are the returns' `extremes`.
        """
        means, deviations = outcomes[:, RETURN], np.sqrt(outcomes[:, SCATTER])
        returns = np.concatenate([means - deviations, means + deviations]).clip(seen[0], seen[-1])
        flags_vary = np.ptp(outcomes[:, SOLVED]) > 0 or outcomes[:, SOLVED_SPREAD].any()
        of_success = bool(judged and (flags_vary or not np.ptp(returns)))
        ends = np.quantile(returns, [_FREAKS, 1 - _FREAKS], method="nearest").tolist()
        if len(seen) < 3 or ends[0] == ends[1]:
            ends = [seen[0], seen[-1]]
        low, high = min(*self.ends, *ends), max(*self.ends, *ends)
        return Scale(
            of_success,
            of_success or len(seen) < 3,
            bool(outcomes[:, GROUPED].mean() > 0.5),
            (low, high),
            float(returns.max() - low if returns.max() - high > high - low else high - low),
        )

    def targets(self, outcomes: Array) -> Array:
        """What the model predicts, [n, 2]: the mean, and what else gives the `deviation`."""
        mean, variance = outcomes[:, SOLVED], outcomes[:, SOLVED_SPREAD]
        if not self.of_success:
            span = self.span or 1.0
            mean = ((outcomes[:, RETURN] - self.ends[0]) / span).clip(0, 1)
            variance = outcomes[:, RETURN_SPREAD if self.grouped else SCATTER] / span**2
        # Within the ends, no outcomes vary more than flags do.
        square = mean if self.is_binary else np.minimum(variance + mean**2, mean)
        found = np.column_stack([mean, np.minimum(variance, 1) if self.grouped else square])
        return np.round(found * _GRID) / _GRID  # so that another unit's rounding breaks no tie

    def deviation(self, values: Array) -> Array:
        """[levels], from their predicted `targets`."""
        variance = values[:, 1] if self.grouped else values[:, 1] - values[:, 0] ** 2
        return np.sqrt(np.where(variance > 4 / _GRID, variance, 0))

    def figures(self, mastery: float) -> Stats:
        if self.of_success:
            return {"predicted_success": mastery}
        return {"predicted_return": self.ends[0] + mastery * self.span}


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
