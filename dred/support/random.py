"""Counter-based random numbers (SplitMix64).

Every level and episode has a seed of its own, so results depend neither on batch size nor on the
number of workers. Inside kernels a *stream* is a one-element int64 array, advanced in place.
"""

import hashlib

import numpy as np

from dred.support.jit import kernel
from dred.support.types import Array

_GOLDEN = np.int64(-7046029254386353131)


@kernel
def mix(value: int | np.integer) -> int:
    """Scramble 64 bits into a non-negative 63-bit integer."""
    z = np.uint64(value)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(1)))


@kernel
def child(seed: int, index: int) -> int:
    """The `index`-th seed derived from `seed`."""
    return mix(seed + (index + 1) * _GOLDEN)


@kernel
def uniform(stream: Array) -> float:
    """The stream's next number in (0, 1)."""
    stream[0] += _GOLDEN
    return ((mix(stream[0]) >> 11) + 0.5) / 2.0**52


@kernel
def below(stream: Array, bound: int) -> int:
    """The stream's next integer in [0, bound)."""
    return int(uniform(stream) * bound)


@kernel
def shuffle(stream: Array, values: Array) -> None:
    for i in range(len(values) - 1, 0, -1):
        j = below(stream, i + 1)
        values[i], values[j] = values[j], values[i]


@kernel
def children(seeds: Array, index: int) -> Array:
    """One derived seed for each of `seeds` [n]."""
    out = np.empty(len(seeds), np.int64)
    for i in range(len(seeds)):
        out[i] = child(seeds[i], index)
    return out


@kernel
def uniforms(seeds: Array, width: int) -> Array:
    """[n, width] numbers in (0, 1); row i depends on `seeds[i]` alone."""
    out = np.empty((len(seeds), width))
    stream = np.empty(1, np.int64)
    for i in range(len(seeds)):
        stream[0] = seeds[i]
        for j in range(width):
            out[i, j] = uniform(stream)
    return out


def named_seed(*parts: object) -> int:
    """A seed for a named purpose, the same on every platform."""
    digest = hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def draw_seeds(rng: np.random.Generator, count: int) -> Array:
    return rng.integers(0, 2**63 - 1, count)
