"""The numbers of `random.py` in plain NumPy, for code that must start without Numba."""

from collections.abc import Iterator

import numpy as np

from dred.support.types import Array

GOLDEN = 0x9E3779B97F4A7C15
_BLOCK = 256
_STEPS = np.arange(1, _BLOCK + 1, dtype=np.uint64) * np.uint64(GOLDEN)


def mixed(values: Array) -> Array:
    """Scramble each uint64 into 63 bits."""
    z = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (z ^ (z >> np.uint64(31))) >> np.uint64(1)


class Stream(Iterator[float]):
    """Numbers in (0, 1). `Stream(stream.state)` goes on where `stream` is."""

    def __init__(self, state: Array):
        self._end = int(state[0]) % 2**64
        self._ahead: list[float] = []

    def __next__(self) -> float:
        if not self._ahead:
            bits = mixed(_STEPS + np.uint64(self._end)) >> np.uint64(11)
            self._ahead = ((bits[::-1] + 0.5) / 2.0**52).tolist()
            self._end = (self._end + _BLOCK * GOLDEN) % 2**64
        return self._ahead.pop()

    @property
    def state(self) -> Array:
        """[1] int64."""
        return np.array([(self._end - len(self._ahead) * GOLDEN) % 2**64], np.uint64).view(np.int64)
