"""Overlapping Wave Function Collapse, with each cell's candidates held as a bitset."""

from collections import Counter
from typing import Any, Literal

import numpy as np
from numba import types

from dred.grids.paths import NEIGHBOURS
from dred.support.errors import DredError
from dred.support.jit import intrinsic, kernel
from dred.support.random import shuffle, uniform
from dred.support.types import Array

MAX_PATTERNS = 1024
Weighting = Literal["orientations", "occurrences"]
_DECIDED = 2**31 - 1


class Solver:
    """Fills a grid so that every window of it is a pattern of the template.

    Attributes:
        patterns: [patterns, size, size] in the template's symbols, of which 0 is wall.
        weights: [patterns].
    """

    def __init__(self, name: str, template: Array, size: int, wrap: bool, weighting: Weighting):
        self.name, self.wrap = name, wrap
        self.patterns, self.weights = _patterns(template, size, weighting)
        if len(self.patterns) > MAX_PATTERNS:
            raise DredError(
                f"structure {name} has {len(self.patterns):,} patterns, past the limit of "
                f"{MAX_PATTERNS:,}: use a simpler template or a smaller pattern_size"
            )
        self._support = _support_table(self.patterns)

    def solve(self, seeds: Array, height: int, width: int, tries: int) -> Array:
        """One raw layout [height, width] of template symbols for each seed."""
        chosen = np.empty((len(seeds), height * width), np.int16)
        neighbours = _neighbours(height, width, self.wrap)
        if not _solve_all(self._support, self.weights, neighbours, seeds, tries, chosen):
            raise DredError(
                f"structure {self.name} gave no {width} x {height} layout in {tries:,} tries: "
                "try wrap=false, another size, a looser template or more dataset.tries"
            )
        return np.asarray(self.patterns[:, 0, 0][chosen].reshape(len(seeds), height, width))


def _patterns(template: Array, size: int, weighting: Weighting) -> tuple[Array, Array]:
    weights: Counter[bytes] = Counter()
    for side in (template, template.T):
        for turns in range(4):
            wrapped = np.pad(np.rot90(side, turns), (0, size - 1), mode="wrap")
            windows = np.lib.stride_tricks.sliding_window_view(wrapped, (size, size))
            found = [window.tobytes() for window in windows.reshape(-1, size, size)]
            weights.update(set(found) if weighting == "orientations" else found)
    keys = sorted(weights)
    patterns = np.frombuffer(b"".join(keys), np.uint8).reshape(-1, size, size)
    return patterns, np.array([weights[key] for key in keys], np.float64)


def _support_table(patterns: Array) -> Array:
    """[byte position * 256 + byte, 4 * words]: what the patterns in one byte of a bitset allow.

    A row holds a bitset for each of the four neighbours, so that a cell's whole influence is the
    union of one row for each non-zero byte of its candidates.
    """
    count = len(patterns)
    words = -(-count // 64)

    def fits(a: Array, b: Array) -> Array:
        return np.asarray((a.reshape(count, 1, -1) == b.reshape(1, count, -1)).all(2))

    east, south = (
        fits(patterns[:, :, 1:], patterns[:, :, :-1]),
        fits(patterns[:, 1:], patterns[:, :-1]),
    )
    allowed = np.zeros((words * 64, 4, words * 64), bool)
    allowed[:count, :, :count] = np.stack([east, south, east.T, south.T], 1)
    single = np.packbits(allowed, 2, bitorder="little").view("<u8").reshape(words * 8, 8, 4 * words)
    table = np.zeros((words * 8, 256, 4 * words), np.uint64)
    for bit in range(8):
        table[:, 1 << bit : 2 << bit] = table[:, : 1 << bit] | single[:, bit, None]
    return table.reshape(-1, 4 * words)


def _neighbours(height: int, width: int, wrap: bool) -> Array:
    """[cells, 4], with -1 past an edge that does not wrap."""
    cells = np.arange(height * width, dtype=np.int32).reshape(height, width)
    framed = np.pad(cells, 1, mode="wrap") if wrap else np.pad(cells, 1, constant_values=-1)
    shifted = [framed[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width] for dy, dx in NEIGHBOURS]
    return np.stack(shifted, 2).reshape(-1, 4)


@intrinsic
def _count_bits(_context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@kernel
def _lowest_bit(word: np.uint64) -> int:
    return int(_count_bits(~word & (word - np.uint64(1))))


@kernel
def _solve_all(
    support: Array, weights: Array, neighbours: Array, seeds: Array, tries: int, chosen: Array
) -> bool:
    cells, words = len(neighbours), support.shape[1] // 4
    everything = np.zeros(words, np.uint64)
    for pattern in range(len(weights)):
        everything[pattern >> 6] |= np.uint64(1) << np.uint64(pattern & 63)
    wave = np.empty((cells, words), np.uint64)
    # A cell's key is its number of candidates above a random rank, so the least key collapses next.
    keys, ranked = np.empty(cells, np.int32), np.empty(cells, np.int32)
    stream = np.empty(1, np.int64)
    for i in range(len(seeds)):
        stream[0] = seeds[i]
        for _ in range(tries):
            for cell in range(cells):
                ranked[cell] = cell
                for word in range(words):
                    wave[cell, word] = everything[word]
            shuffle(stream, ranked)
            for rank in range(cells):
                keys[ranked[rank]] = len(weights) << 16 | rank
            if _collapse(support, weights, neighbours, stream, wave, keys, ranked):
                break
        else:
            return False
        for cell in range(cells):
            for word in range(words):
                if wave[cell, word]:
                    chosen[i, cell] = word * 64 + _lowest_bit(wave[cell, word])
    return True


@kernel
def _collapse(
    support: Array,
    weights: Array,
    neighbours: Array,
    stream: Array,
    wave: Array,
    keys: Array,
    ranked: Array,
) -> bool:
    """Decide every cell of `wave`, or return false on a contradiction."""
    cells, words = wave.shape
    ring = 1 << 16  # holds any number of cells within the size limit
    queue = np.empty(ring, np.uint16)
    queued = np.zeros(cells, np.bool_)
    allowed = np.empty(4 * words, np.uint64)
    while True:
        least = np.int32(_DECIDED)
        for cell in range(cells):
            least = min(least, keys[cell])
        if least == _DECIDED:
            return True
        cell = ranked[least & 0xFFFF]
        _draw(wave, cell, weights, stream)
        keys[cell] = _DECIDED
        queue[0], head, tail = cell, 0, 1
        while head != tail:
            cell = queue[head]
            head = (head + 1) & (ring - 1)
            queued[cell] = False
            for k in range(4 * words):
                allowed[k] = 0
            for word in range(words):
                bits = wave[cell, word]
                while bits:
                    shift = _lowest_bit(bits) & 56
                    byte = (bits >> np.uint64(shift)) & np.uint64(255)
                    bits ^= byte << np.uint64(shift)
                    row = np.uint64((word * 64 + shift) * 32) + byte
                    for k in range(4 * words):
                        allowed[k] |= support[row, k]
            for direction in range(4):
                other = neighbours[cell, direction]
                if other < 0:
                    continue
                left, lost = 0, np.uint64(0)
                for word in range(words):
                    kept = wave[other, word] & allowed[direction * words + word]
                    lost |= kept ^ wave[other, word]
                    wave[other, word] = kept
                    left += _count_bits(kept)
                if lost:
                    if left == 0:
                        return False
                    keys[other] = _DECIDED if left == 1 else left << 16 | keys[other] & 0xFFFF
                    if not queued[other]:
                        queued[other] = True
                        queue[tail] = other
                        tail = (tail + 1) & (ring - 1)


@kernel
def _draw(wave: Array, cell: int, weights: Array, stream: Array) -> None:
    """Keep one of a cell's candidates, drawn by weight."""
    total = 0.0
    for word in range(wave.shape[1]):
        bits = wave[cell, word]
        while bits:
            total += weights[word * 64 + _lowest_bit(bits)]
            bits &= bits - np.uint64(1)
    remaining, pattern = uniform(stream) * total, 0
    for word in range(wave.shape[1]):
        bits = wave[cell, word]
        wave[cell, word] = 0
        while bits and remaining > 0:
            pattern = word * 64 + _lowest_bit(bits)
            remaining -= weights[pattern]
            bits &= bits - np.uint64(1)
    wave[cell, pattern >> 6] = np.uint64(1) << np.uint64(pattern & 63)
