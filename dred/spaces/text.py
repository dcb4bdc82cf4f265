"""Cheap features of text: its size, its kinds of characters, and a hashed count of its words."""

from collections.abc import Sequence

import numpy as np

from dred.support.types import Array

_READ = 1024  # bytes, from the end, where a prompt's question is
_BUCKETS = 16
_AT_ONCE = 512


def _marks(characters: bytes) -> Array:
    return np.isin(np.arange(256), list(characters))


_DIGIT = _marks(b"0123456789")
_LETTER = _marks(bytes([*range(65, 91), *range(97, 123), *range(128, 256)]))
_COUNTED = {
    "digits": _DIGIT,
    "lines": _marks(b"\n"),
    "operators": _marks(b"+-*/=^%<>"),
    "brackets": _marks(b"([{"),
    "commas": _marks(b",;"),
    "spaces": _marks(b" \t"),
}
_KINDS = np.select(list(_COUNTED.values()), range(1, len(_COUNTED) + 1)).astype(np.uint8)
_CODES = np.random.default_rng(0).integers(0, 256, 256, np.uint8) * _LETTER


def text_features(texts: Sequence[str]) -> dict[str, Array]:
    """Named [n] columns. A name with a `#` is a hashed count, which means nothing to a reader."""
    starts = range(0, max(len(texts), 1), _AT_ONCE)
    parts = [_of_chunk(texts[start : start + _AT_ONCE]) for start in starts]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _of_chunk(texts: Sequence[str]) -> dict[str, Array]:
    n, sizes = len(texts), np.fromiter(map(len, texts), np.int64, len(texts))
    found, tails = {"characters": sizes}, [text[-_READ:] for text in texts]
    raw, sizes = "\0".join([*tails, ""]).encode(errors="replace"), np.minimum(sizes, _READ)
    if not raw.isascii():
        sizes = np.array([len(tail.encode(errors="replace")) for tail in tails])
    owners = np.repeat(np.arange(n), sizes + 1)

    def looked_up(table: Array) -> Array:
        return np.frombuffer(raw.translate(table.tobytes()), table.dtype)  # quicker than indexing

    def counts(rows: Array, kinds: Array, width: int) -> Array:
        return np.bincount(rows * width + kinds, minlength=n * width).reshape(n, width).T

    found |= zip(_COUNTED, counts(owners, looked_up(_KINDS), len(_COUNTED) + 1)[1:], strict=True)
    for name, marks in (("number", _DIGIT), ("word", _LETTER)):
        starts, stops = np.flatnonzero(np.diff(looked_up(marks), prepend=False)).reshape(-1, 2).T
        longest, rows = np.zeros(n, np.int64), owners[starts]
        np.maximum.at(longest, rows, stops - starts)
        found |= {f"{name}s": np.bincount(rows, minlength=n), f"longest_{name}": longest}
    hashes = np.add.reduceat(looked_up(_CODES), starts, dtype=np.uint8) % _BUCKETS
    words = counts(rows, hashes, _BUCKETS)
    return found | {f"words#{number}": column for number, column in enumerate(words)}
