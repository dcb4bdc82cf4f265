"""Levels as plain batches of arrays."""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from dred.support.jit import kernel
from dred.support.random import child, mix
from dred.support.types import Array, State

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Levels:
    """A batch of levels.

    Attributes:
        data: [n, ...], in the domain's own encoding. Levels of different sizes share a batch by
            being padded with zeros at the far end of each axis.
        ids: [n] int64, a hash of each level's content that ignores padding.
        info: named [n] columns, such as `structure` or `origin`.
    """

    data: Array
    ids: Array
    info: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Array, **info: Any) -> Levels:
        """Levels with their ids worked out. A scalar column is repeated for every level."""
        data = np.ascontiguousarray(data)
        return cls(data, content_ids(data)).with_info(**info)

    @classmethod
    def none(cls) -> Levels:
        return cls(np.zeros((0, 0)), np.zeros(0, np.int64))

    @classmethod
    def concatenate(cls, batches: Sequence[Levels], fill: bool = False) -> Levels:
        """Join batches, padding to the largest and keeping the columns that all of them have.

        With `fill` the other columns stay too, with `blanks` where a batch lacks one.
        """
        if fill:
            every = {name: column for batch in batches for name, column in batch.info.items()}
            batches = [
                cls(b.data, b.ids, {name: blanks(c, len(b)) for name, c in every.items()} | b.info)
                for b in batches
            ]
        shape = tuple(np.max([batch.shape for batch in batches], axis=0))
        shared = [name for name in batches[0].info if all(name in b.info for b in batches)]
        return cls(
            np.concatenate([pad(batch.data, shape) for batch in batches]),
            np.concatenate([batch.ids for batch in batches]),
            {name: np.concatenate([batch.info[name] for batch in batches]) for name in shared},
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one level."""
        return self.data.shape[1:]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Any) -> Levels:
        if isinstance(rows, int | np.integer):
            rows = [rows]
        info = {name: column[rows] for name, column in self.info.items()}
        return Levels(self.data[rows], self.ids[rows], info)

    def with_info(self, **columns: Any) -> Levels:
        added = {name: _column(value, len(self)) for name, value in columns.items()}
        return Levels(self.data, self.ids, self.info | added)

    def column(self, name: str, default: Any) -> Array:
        return self.info[name] if name in self.info else _column(default, len(self))

    def repeat(self, times: int) -> Levels:
        """Each level `times` times in a row."""
        return self[np.repeat(np.arange(len(self)), times)]

    def distinct(self) -> Levels:
        """The first copy of each level, in order."""
        return self[np.sort(np.unique(self.ids, return_index=True)[1])]

    def state_dict(self) -> State:
        return {"data": self.data, "ids": self.ids, "info": self.info}

    def to_frame(self) -> pd.DataFrame:
        """A row for each level: its id and its columns."""
        import pandas as pd

        return pd.DataFrame({"level_id": self.ids, **self.info})

    def __repr__(self) -> str:
        columns = f", columns {', '.join(self.info)}" if self.info else ""
        return f"<Levels: {len(self):,} of shape {self.shape}{columns}>"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self)[1:-1])}</p>{self.to_frame().to_html(max_rows=10)}"


def _column(value: Any, length: int) -> Array:
    column = np.asarray(value)
    if column.dtype.kind == "U":
        column = column.astype(object)
    return np.repeat(column, length) if column.ndim == 0 else column


def blanks(like: Array, rows: int) -> Array:
    """A column of missing values: empty text, NaN or 0."""
    return np.full(
        (rows, *like.shape[1:]), {"O": "", "f": np.nan}.get(like.dtype.kind, 0), like.dtype
    )


def pad(data: Array, shape: Sequence[int] | Array) -> Array:
    """Grow a batch [n, ...] with zeros until one item has `shape`."""
    if data.shape[1:] == tuple(shape):
        return data
    extra = [(0, want - have) for want, have in zip(shape, data.shape[1:], strict=True)]
    return np.pad(data, [(0, 0), *extra])


def content_ids(data: Array) -> Array:
    """A 63-bit hash of each item of [n, ...]. Stored files hold these: never change the hash."""
    rows = int(np.prod(data.shape[1:-1]))
    raw = np.ascontiguousarray(data).view(np.uint8)
    return _hash(raw.reshape(len(data), rows, raw.shape[-1]))


@kernel
def _hash(raw: Array) -> Array:
    ids = np.empty(len(raw), np.int64)
    for i in range(len(raw)):
        total = 0
        for y in range(raw.shape[1]):
            for left in range(0, raw.shape[2], 7):
                word = 0
                for x in range(left, min(left + 7, raw.shape[2])):
                    word |= int(raw[i, y, x]) << (8 * (x - left))
                if word:
                    total ^= child(mix(word), (y << 24) + left)
        ids[i] = total
    return ids
