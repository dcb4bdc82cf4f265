"""What domains whose levels are vectors share."""

import numpy as np

from dred.support.types import Array

_EDIT_SIZE = 0.1


def nudged(
    vectors: Array, bounds: Array, edits: int, rng: np.random.Generator, free: Array | None = None
) -> Array:
    """Each edit moves one random parameter by a normal step of a tenth of its range.

    `free` [n, parameters] says which may move, and by default all may.
    """
    free = np.ones(vectors.shape, bool) if free is None else free
    counts = rng.multinomial(edits, free / free.sum(1, keepdims=True))
    steps = _EDIT_SIZE * np.sqrt(counts) * rng.standard_normal(counts.shape)
    return vectors + steps * (bounds[1] - bounds[0])
