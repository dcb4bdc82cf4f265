"""The ids that may be reported: those of the data, and those sampled lately."""

import numpy as np

from dred.core.levels import IdIndex
from dred.support.errors import DredError
from dred.support.types import Array

REMEMBERED = 2**17
"""A level that is not of the data can be reported until this many others have been sampled."""
BATCHES_REMEMBERED = 512
"""Or this many of the largest batch, up to `MOST_REMEMBERED` levels. While one slot plays a long
episode, each of the others may play hundreds of short ones."""
MOST_REMEMBERED = 2**22


class SampledIds:
    """The newest are a set. Older ones are sorted arrays, which take a tenth of the memory."""

    def __init__(self, blocks: list[Array] | None = None):
        *older, newer = [np.array(block, np.int64) for block in blocks or [np.zeros(0)]]
        self._older, self._newer = list(map(np.sort, older)), set(newer.tolist())

    def blocks(self) -> list[Array]:
        """All of them, oldest first, as the constructor takes them."""
        return [*self._older, np.sort(np.fromiter(self._newer, np.int64))]

    def add(self, ids: list[int], largest_batch: int) -> None:
        if len(self._newer) >= REMEMBERED:
            wanted = min(BATCHES_REMEMBERED * largest_batch, MOST_REMEMBERED)
            self._older, self._newer = self.blocks(), set()
            while sum(map(len, self._older[1:])) >= max(wanted, REMEMBERED):
                del self._older[0]
        self._newer.update(ids)

    def check(self, ids: Array, data: IdIndex) -> None:
        """Refuse an id that is neither here nor in `data`."""
        if self._newer.issuperset(ids.tolist()) or data.has_all(ids):
            return
        ids = ids[(data.find(ids) < 0) & [level not in self._newer for level in ids.tolist()]]
        for block in filter(len, self._older):
            ids = ids[block.take(block.searchsorted(ids), mode="clip") != ids]
        if not len(ids):
            return
        level, known = int(ids[0]), np.concatenate([data.sorted, *self.blocks()])
        if abs(level) < 2**32 and (known % 2**32 == level % 2**32).any():
            raise DredError(
                f"level id {level} was cut to 32 bits, as JAX does: keep the ids in NumPy on the "
                "host, and index them there"
            )
        raise DredError(f"unknown level id {level}: report the `ids` that `sample` gave lately")
