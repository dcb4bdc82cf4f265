"""The part of the data that the frontier teacher weighs at a time, and the results that it fits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dred.core.levels import Levels
from dred.curriculum.table import LevelTable
from dred.support.types import Array

WINDOW = 8192
"""The most levels in a window. It slides over a shuffle of them all."""
Encode = Callable[[Levels], Array]


class Window(NamedTuple):
    """Rows of the data, their features, and the place in the shuffle of the next to enter."""

    rows: Array
    features: Array
    cursor: int

    def slid(self, steps: int, data: Levels, order: Array, encode: Encode) -> "Window":
        if len(self.rows) == len(data):
            return self
        size = min(len(data), WINDOW)
        steps = size if size == len(data) else min(size, max(steps, size - len(self.rows)))
        entering = order.take(self.cursor + np.arange(steps), mode="wrap")
        return Window(
            np.concatenate([self.rows, entering])[-size:],
            np.concatenate([self.features, encode(data[entering])])[-size:],
            (self.cursor + steps) % len(data),
        )


def with_uniform(chances: Array, share: float, in_window: int, in_data: int) -> Array:
    """The window's `chances` and others after them, and last that of any level of the data.

    That has the `share`, and what nearly all of the window gets: levels beyond it deserve as much.
    """
    chances = (1 - share) * chances
    floor = np.quantile(chances[:in_window], 0.1) if in_window < in_data else 0.0
    chances[:in_window] = np.maximum(chances[:in_window] - floor, 0)
    return np.append(chances, max(1 - chances.sum(), 0))


class Memory(NamedTuple):
    """The latest results: each one's level, its row of the data or -1, and its outcomes."""

    levels: Levels
    places: Array
    outcomes: Array
    features: Array

    @classmethod
    def of(
        cls, levels: Levels, places: Array, outcomes: Array, data: Levels, encode: Encode
    ) -> "Memory":
        """Features come from the `data` where they can, whose levels may have more columns."""
        order = np.argsort(places < 0, kind="stable")
        features = np.concatenate([encode(data[places[places >= 0]]), encode(levels[places < 0])])
        return cls(levels, places, outcomes, features[np.argsort(order)])

    def after(
        self,
        ids: Array,
        outcomes: Array,
        size: int,
        table: LevelTable,
        data: Levels,
        encode: Encode,
    ) -> "Memory":
        """With these results too, and no more than `size` in all."""
        ids, outcomes = ids[-size:], outcomes[-size:]
        places, (made, is_made) = table.data.find(ids), table.levels(ids)
        order = np.concatenate([np.flatnonzero(places >= 0), np.flatnonzero(is_made)])
        parts = [self.levels[:0], data[places[places >= 0]], *filter(len, [made])]
        new = Memory.of(Levels.concatenate(parts), places[order], outcomes[order], data, encode)
        return Memory(
            Levels.concatenate([self.levels, new.levels])[-size:],
            np.concatenate([self.places, new.places])[-size:],
            np.concatenate([self.outcomes, new.outcomes])[-size:],
            np.concatenate([self.features, new.features])[-size:],
        )
