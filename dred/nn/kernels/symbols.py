"""A linear layer on rows of symbols, as a sum of rows of a table."""

import numpy as np

from dred.nn.kernels.simd import LANES, at_least, empty, load, store, zeros
from dred.support.jit import inlined, kernel
from dred.support.random import mix
from dred.support.types import Array


@kernel
def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """The distinct rows in the order of their first places, and each row's number among those."""
    count, width = rows.shape
    factors = np.empty(width, np.int64)
    for k in range(width):
        factors[k] = mix(k + 1)
    mask = 1
    while mask < 2 * count:
        mask = 2 * mask + 1
    table = np.full(mask + 1, -1, np.int32)
    distinct, index, found = np.empty_like(rows), np.empty(count, np.int64), 0
    for i in range(count):
        place = 0
        for k in range(width):
            place += factors[k] * np.int64(rows[i, k])
        place = mix(place) & mask
        while table[place] >= 0:
            other, differences = table[place], 0
            for k in range(width):
                differences += rows[i, k] != distinct[other, k]
            if not differences:
                break
            place = (place + 1) & mask
        if table[place] < 0:
            for k in range(width):
                distinct[found, k] = rows[i, k]
            table[place], found = found, found + 1
        index[i] = table[place]
    return distinct[:found], index


@kernel
def symbol_table(weight: Array, bias: Array) -> Array:
    """A row for each symbol's column of `weight`, then one for `bias` [1, width]."""
    width, count = weight.shape
    table = zeros(count + 1, -(-width // LANES) * LANES)
    for j in range(width):
        for row in range(count + 1):
            table[row, j] = weight[j, row] if row < count else bias[0, j]
    return table


@inlined
def _rows_of(table: Array, offsets: Array, symbols: Array, i: int, rows: Array) -> None:
    for k in range(len(offsets)):
        rows[k] = min(offsets[k] + symbols[i, k], len(table) - 1)


@kernel
def sum_rows(table: Array, offsets: Array, symbols: Array, floor: float) -> Array:
    """The last row of `table` plus a row for each symbol, and at least `floor`."""
    out, width = empty(len(symbols), table.shape[1]), table.shape[1]
    rows, last = np.empty(len(offsets), np.int64), len(table) - 1
    for i in range(len(symbols)):
        _rows_of(table, offsets, symbols, i, rows)
        # Four sums at a time, as each must wait for its last addition. Spare ones repeat another.
        for j0 in range(0, width, 4 * LANES):
            j1, j2 = min(j0 + LANES, width - LANES), min(j0 + 2 * LANES, width - LANES)
            j3 = min(j0 + 3 * LANES, width - LANES)
            s0, s1 = load(table, last, j0), load(table, last, j1)
            s2, s3 = load(table, last, j2), load(table, last, j3)
            for k in range(len(rows)):
                s0, s1 = s0 + load(table, rows[k], j0), s1 + load(table, rows[k], j1)
                s2, s3 = s2 + load(table, rows[k], j2), s3 + load(table, rows[k], j3)
            for j, total in ((j0, s0), (j1, s1), (j2, s2), (j3, s3)):
                store(out, i, j, at_least(total, floor))
    return out


@kernel
def spread_rows(d_out: Array, offsets: Array, symbols: Array, count: int) -> Array:
    """The gradient of a table of `count` rows, from that of `sum_rows` before its floor."""
    d_table, rows = zeros(count, d_out.shape[1]), np.full(len(offsets) + 1, count - 1)
    for i in range(len(symbols)):
        _rows_of(d_table, offsets, symbols, i, rows)
        for j in range(0, d_out.shape[1], LANES):
            slope = load(d_out, i, j)
            for k in range(len(rows)):
                store(d_table, rows[k], j, load(d_table, rows[k], j) + slope)
    return d_table
