"""Results as the success model reads them: a row for each episode, or for each group."""

from typing import NamedTuple

import numpy as np

from dred.core.episodes import Episodes
from dred.support.types import Array

SOLVED, SOLVED_SPREAD, RETURN, RETURN_SPREAD, SQUARE, GROUPED = range(COLUMNS := 6)
"""Means over a group's episodes, the variances within it, and whether it has several."""


def summarise(episodes: Episodes) -> tuple[Array, Array]:
    """The level ids [groups] and their outcomes [groups, COLUMNS]."""
    if episodes.firsts is None:
        outcomes = np.zeros((len(episodes), COLUMNS))
        outcomes[:, SOLVED], outcomes[:, RETURN] = episodes.solved, episodes.returns
        outcomes[:, SQUARE] = episodes.returns**2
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
    outcomes[:, SQUARE] = np.add.reduceat(episodes.returns**2, starts) / sizes
    outcomes[:, GROUPED] = sizes > 1
    return episodes.level_ids[starts], outcomes


class Reading(NamedTuple):
    """Which columns of the outcomes say how well a level goes, and how much that varies.

    Attributes:
        by_flags: success counts, and not the return.
        grouped: the variance is seen within groups. Otherwise it comes from the means.
    """

    by_flags: bool
    grouped: bool

    @classmethod
    def of(cls, outcomes: Array, judged: bool) -> "Reading":
        """Flags are read if they vary and mean something, or if the returns tell no more."""
        flags, returns = outcomes[:, SOLVED], outcomes[:, RETURN]
        varies = np.ptp(flags) > 0 or outcomes[:, SOLVED_SPREAD].any()
        is_constant = not (np.ptp(returns) or outcomes[:, RETURN_SPREAD].any())
        is_binary = np.array_equal(flags, returns) and np.array_equal(flags, outcomes[:, SQUARE])
        by_flags = (judged and varies) or is_constant or is_binary
        return cls(bool(by_flags), bool(outcomes[:, GROUPED].mean() > 0.5))

    @property
    def columns(self) -> list[int]:
        """What the model predicts. The mean is first."""
        if self.by_flags:
            return [SOLVED, SOLVED_SPREAD] if self.grouped else [SOLVED]
        return [RETURN, RETURN_SPREAD if self.grouped else SQUARE]

    def variance(self, values: Array) -> Array:
        """[levels], from [levels, columns]."""
        if self.grouped:
            return values[:, 1]
        square = values[:, -1]  # of a flag, that is the flag
        return np.maximum(square - values[:, 0] ** 2, 0)


class LevelHistory:
    """Each level's own outcomes, in which earlier visits weigh less."""

    FADE = 0.85

    def __init__(self, count: int):
        self.visits, self.last = np.zeros(count), np.zeros(count, np.int64)
        self.sums = np.zeros((count, COLUMNS - 1))

    def grow(self, count: int) -> None:
        for name, held in vars(self).items():
            setattr(
                self,
                name,
                np.concatenate([held, np.zeros_like(held, shape=(count, *held.shape[1:]))]),
            )

    def record(self, rows: Array, outcomes: Array, now: int, half_life: float) -> None:
        """`now` and `half_life` count results."""
        distinct, counts = np.unique(rows, return_counts=True)
        kept = self.FADE**counts * 0.5 ** ((now - self.last[distinct]) / half_life)
        self.visits[distinct] = kept * self.visits[distinct] + counts
        self.sums[distinct] *= kept[:, None]
        np.add.at(self.sums, rows, outcomes[:, :GROUPED])
        self.last[distinct] = now

    def blend(
        self,
        rows: Array,
        columns: list[int],
        prior: Array,
        worth: float,
        now: int,
        half_life: float,
    ) -> Array:
        """The mean outcomes [rows, columns], given a `prior` that is `worth` so many visits."""
        kept = 0.5 ** ((now - self.last[rows]) / half_life)[:, None]
        total = worth * prior + kept * self.sums[rows][:, columns]
        return total / (worth + kept * self.visits[rows, None])
