"""Rows of numbers that are costly to make, and asked for again and again."""

from collections.abc import Callable, Hashable, Sequence
from itertools import repeat

import numpy as np

from dred.support.types import Array


class Memo:
    """Holds a row for each key, and forgets them all once it has more than `most`."""

    def __init__(self, most: int):
        self.most, self._places = most, dict[Hashable, int]()
        self._table = np.zeros(0)

    def rows(self, keys: Sequence[Hashable], make: Callable[[list[int]], Array]) -> Array:
        """`make` is called at most once, with one position in `keys` for each key that is new."""
        if len(self._places) > self.most:
            self._places.clear()
        places = np.fromiter(map(self._places.get, keys, repeat(-1)), np.int64, len(keys))
        if missing := np.flatnonzero(places < 0).tolist():
            new = {keys[position]: position for position in missing}
            made = make(list(new.values()))
            first, last = len(self._places), len(self._places) + len(new)
            if last > len(self._table):
                kept = self._table[:first] if first else made
                self._table = np.resize(kept, (2 * last, *made.shape[1:]))
            self._table[first:last] = made
            self._places.update(zip(new, range(first, last), strict=True))
            places[missing] = [self._places[keys[position]] for position in missing]
        return self._table[places]
