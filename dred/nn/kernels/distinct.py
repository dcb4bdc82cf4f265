"""Finding the distinct rows of a matrix of integers."""

import numpy as np

from dred.support.jit import kernel
from dred.support.random import mix
from dred.support.types import Array


@kernel
def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Where each distinct row first stands, and each row's number among those."""
    count, width = rows.shape
    factors = np.empty(width, np.int64)
    for k in range(width):
        factors[k] = mix(k + 1)
    mask = 1
    while mask < 2 * count:
        mask = 2 * mask + 1
    table = np.full(mask + 1, -1, np.int32)
    first, index, found = np.empty(count, np.int64), np.empty(count, np.int64), 0
    for i in range(count):
        place = 0
        for k in range(width):
            place += factors[k] * np.int64(rows[i, k])
        place = mix(place) & mask
        while table[place] >= 0:
            other, differences = first[table[place]], 0
            for k in range(width):
                differences += rows[i, k] != rows[other, k]
            if not differences:
                break
            place = (place + 1) & mask
        if table[place] < 0:
            table[place], first[found], found = found, i, found + 1
        index[i] = table[place]
    return first[:found], index
