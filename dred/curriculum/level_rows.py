"""Levels in numbered rows, which are cheap to overwrite and to add to."""

import numpy as np

from dred.core.levels import Levels, blanks, pad
from dred.support.types import Array


class LevelRows:
    """A level keeps its own columns. One that it lacks reads as empty text, NaN or 0."""

    def __init__(self) -> None:
        self._held = Levels.none()

    def __getitem__(self, rows: Array) -> Levels:
        return self._held[rows]

    def put(self, rows: Array, levels: Levels) -> None:
        if not len(rows):
            return
        if (lacking := int(rows.max()) + 1 - len(self._held)) > 0 or not self._fits(levels):
            spare = max(lacking, len(self._held) // 2) if lacking > 0 else 0
            filler = levels[np.zeros(spare, np.int64)].bound(None)
            parts = [self._held, filler] if len(self._held) else [filler]
            self._held = Levels.concatenate(parts, fill=True)
        held = self._held
        held.data[rows], held.ids[rows] = pad(levels.data, held.shape), levels.ids
        for name, column in held.info.items():
            column[rows] = levels.info[name] if name in levels.info else blanks(column, 1)

    def _fits(self, levels: Levels) -> bool:
        held = self._held
        if not levels.info.keys() <= held.info.keys() or np.any(np.less(held.shape, levels.shape)):
            return False
        pairs = [(levels.data, held.data), *((c, held.info[k]) for k, c in levels.info.items())]
        return all(np.can_cast(new.dtype, old.dtype) for new, old in pairs)
