"""What domains whose levels are vectors share."""

import numpy as np

from dred.support.types import Array

_EDIT_SIZE = 0.1


def nudged(vectors: Array, bounds: Array, edits: int, rng: np.random.Generator) -> Array:
    """Each edit moves one random parameter by a normal step of a tenth of its range."""
    width = bounds.shape[1]
    counts = rng.multinomial(edits, np.full(width, 1 / width), len(vectors))
    steps = _EDIT_SIZE * np.sqrt(counts) * rng.standard_normal(counts.shape)
    return vectors + steps * (bounds[1] - bounds[0])
