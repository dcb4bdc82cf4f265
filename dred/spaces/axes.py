"""The arithmetic of new parameter levels: drawing, editing and rounding them."""

from collections.abc import Sequence

import numpy as np

from dred.spaces.kinds import Choice, Kind, Log, Real, Whole
from dred.spaces.vectors import nudged
from dred.support.types import Array


class Axes:
    """Where new levels lie. Its methods take and give float64 [n, parameters].

    A level holds a category as its position in `kinds`. Within, it is counted among the categories
    that are `drawn`, so that those left out leave no gaps.

    Args:
        kinds: all that a level may hold.
        drawn: the part of each kind that new levels take.
        integers: whether each is rounded, even if it is a `Real`.
    """

    def __init__(self, kinds: Sequence[Kind], drawn: Sequence[Kind], integers: Sequence[bool]):
        self.drawn, rows = drawn, []
        self._positions: dict[int, Array] = {}
        for i, kind in enumerate(drawn):
            step = kind.step if isinstance(kind, Whole) else 1
            if isinstance(kind, Real) and not integers[i]:
                rows.append((kind.low, kind.high, 0, isinstance(kind, Log)))
            else:
                rows.append((np.ceil(kind.low), np.floor(kind.high), step, isinstance(kind, Log)))
            if isinstance(kind, Choice) and isinstance(all_ := kinds[i], Choice) and kind != all_:
                self._positions[i] = np.array([all_.values.index(v) for v in kind.values])
        # A step of 0 is a continuous parameter's.
        self._low, self._high, self._step, log = np.array(rows, np.float64).T
        self._log = log > 0
        self._ends = self._warp(np.stack([self._low, self._high]))
        # Half a step wider than the bounds, for the ends' fair share.
        half = np.minimum(self._step / 2, np.where(self._log, self._low / 2, np.inf))
        self._reach = self._warp(np.stack([self._low - half, self._high + half]))

    def _warp(self, vectors: Array) -> Array:
        """To the scale on which random levels are uniform."""
        return np.where(self._log, np.log(np.where(self._log, vectors, 1)), vectors)

    def _unwarp(self, vectors: Array) -> Array:
        return np.where(self._log, np.exp(np.where(self._log, vectors, 0)), vectors)

    def _counted(self, levels: Array) -> Array:
        counted = levels.astype(np.float64)
        for i, positions in self._positions.items():
            counted[..., i] = np.interp(levels[..., i], positions, np.arange(len(positions)))
        return counted

    def _rounded(self, counted: Array) -> Array:
        stride = np.maximum(self._step, 1)
        offset = self._low % stride
        whole = np.rint((counted - offset) / stride) * stride + offset
        nearest = np.where(self._step > 0, whole, counted)
        return np.clip(nearest, self._low, self._high) + 0.0  # no -0.0

    def _levels(self, counted: Array) -> Array:
        levels = self._rounded(counted)
        for i, positions in self._positions.items():
            levels[..., i] = positions[levels[..., i].astype(int)]
        return levels

    @property
    def bounds(self) -> Array:
        """[2, parameters]."""
        return self._levels(np.stack([self._low, self._high]))

    @property
    def middle(self) -> Array:
        """[parameters], with the first category of each choice."""
        is_choice = [isinstance(kind, Choice) for kind in self.drawn]
        return self._levels(np.where(is_choice, 0, self._unwarp(self._ends.mean(0))))

    def legal(self, vectors: Array) -> Array:
        return self._levels(self._counted(vectors))

    def random(self, n: int, rng: np.random.Generator) -> Array:
        low, high = self._reach
        return self._levels(self._unwarp(rng.uniform(low, high, (n, len(low)))))

    def to_unit(self, levels: Array) -> Array:
        low, high = self._reach
        warped = self._warp(self._counted(levels))
        return np.where(high > low, (warped - low) / np.where(high > low, high - low, 1), 0.5)

    def from_unit(self, points: Array) -> Array:
        low, high = self._reach
        return self._levels(self._unwarp(low + np.clip(points, 0, 1) * (high - low)))

    def edited(self, levels: Array, edits: int, rng: np.random.Generator, free: Array) -> Array:
        """Only the parameters that are `free` [n, parameters] change."""
        useful = free & [not isinstance(kind, Choice) or kind.high > 0 for kind in self.drawn]
        free = np.where(useful.any(1, keepdims=True), useful, free)
        before = self._rounded(self._counted(levels))
        warped = self._warp(before)
        moved = nudged(warped, self._ends, edits, rng, free)
        signs = np.sign(moved - warped)
        after = self._rounded(np.where(signs != 0, self._unwarp(moved), before))
        for i, kind in enumerate(self.drawn):
            edited = signs[:, i] != 0
            if isinstance(kind, Choice) and kind.high:
                other = before[:, i] + rng.integers(1, kind.high + 1, len(before))
                after[edited, i] = other[edited] % (kind.high + 1)
            elif isinstance(kind, Whole):
                stuck, step = edited & (after[:, i] == before[:, i]), signs[:, i] * kind.step
                fits = (before[:, i] + step >= kind.low) & (before[:, i] + step <= kind.high)
                after[stuck, i] += np.where(fits, step, -step)[stuck]
        return self._levels(after)
