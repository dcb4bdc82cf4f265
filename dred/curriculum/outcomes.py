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


def extremes(known: list[float], returns: Array) -> list[float]:
    """The least and the greatest of them all, and between those a third value if there is one."""
    distinct = sorted({*known, *returns.tolist()})
    return distinct if len(distinct) < 3 else [*distinct[:2], distinct[-1]]


class Measure(NamedTuple):
    """How to read outcomes as numbers from 0 to about 1, whatever the returns' unit and offset.

    Attributes:
        of_success: the flags are read, and not the returns.
        is_binary: an episode goes one of two ways, as flags do.
        grouped: the variance is seen within groups. Otherwise it comes from the means.
        least, span: of the returns.
    """

    of_success: bool
    is_binary: bool
    grouped: bool
    least: float
    span: float

    @classmethod
    def of(cls, outcomes: Array, judged: bool, seen: list[float]) -> "Measure":
        """Flags are read if they vary, or if the returns tell no more. `seen` are `extremes`."""
        flags_vary = np.ptp(outcomes[:, SOLVED]) > 0 or outcomes[:, SOLVED_SPREAD].any()
        returns_vary = np.ptp(outcomes[:, RETURN]) > 0 or outcomes[:, RETURN_SPREAD].any()
        of_success = bool(judged and (flags_vary or not returns_vary))
        is_binary, grouped = of_success or len(seen) < 3, bool(outcomes[:, GROUPED].mean() > 0.5)
        if is_binary:
            return cls(of_success, True, grouped, seen[0], seen[-1] - seen[0] or 1.0)
        # By these outcomes alone, so that a freak return is forgotten with them.
        span = max(np.ptp(outcomes[:, RETURN]), np.sqrt(outcomes[:, RETURN_SPREAD].max()))
        return cls(False, False, grouped, float(outcomes[:, RETURN].min()), float(span) or 1.0)

    def targets(self, outcomes: Array) -> Array:
        """What the model predicts, [n, 1 or 2]: the mean, and what else gives the `variance`."""
        mean, spread = outcomes[:, SOLVED], outcomes[:, SOLVED_SPREAD]
        if not self.of_success:
            mean = (outcomes[:, RETURN] - self.least) / self.span
            spread = outcomes[:, RETURN_SPREAD if self.grouped else SCATTER] / self.span**2
        if self.is_binary and not self.grouped:
            return mean[:, None]
        return np.column_stack([mean, spread if self.grouped else spread + mean**2])

    def variance(self, values: Array) -> Array:
        """[levels], from their predicted `targets`."""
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
