"""Levels as plain batches of arrays."""

from __future__ import annotations

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from dred.support.splitmix import GOLDEN, mixed
from dred.support.types import Array, State

if TYPE_CHECKING:
    import pandas as pd

WHOLE = int | np.integer
_HASHED_AT_ONCE = 2**14  # words, which then stay in the processor's cache


class _Space(Protocol):
    def items(self, levels: Levels) -> list[Any]: ...


@dataclass(frozen=True)
class _Known:
    """Stands for a space in another process, which needs only a few of its items."""

    by_id: dict[int, Any]

    def items(self, levels: Levels) -> list[Any]:
        return [self.by_id[level] for level in levels.ids.tolist()]


@dataclass(frozen=True, eq=False, repr=False)
class Levels:
    """A batch of levels.

    Attributes:
        data: [n, ...], in the domain's own encoding. Levels of different sizes share a batch by
            being padded with zeros at the far end of each axis.
        ids: [n] int64, a hash of each level's content that ignores padding.
        info: named [n] columns, such as `structure` or `origin`.
        space, positions: behind `items` and `index`. `bound` sets them.
    """

    data: Array
    ids: Array
    info: dict[str, Array] = field(default_factory=dict)
    space: _Space | None = None
    positions: Array | None = None

    @classmethod
    def of(cls, /, data: Array, **info: Any) -> Levels:
        """Levels of `data` [n, ...] and the columns `info`. A scalar is repeated for each level."""
        data = np.ascontiguousarray(data)
        data = data[:, None] if data.ndim == 1 else data
        return cls(data, content_ids(data)).with_info(**info)

    @classmethod
    def none(cls) -> Levels:
        return cls(np.zeros((0, 0)), np.zeros(0, np.int64))

    @classmethod
    def concatenate(cls, batches: Sequence[Levels], fill: bool = False) -> Levels:
        """Join `batches`, padding to the largest and keeping the columns that all of them have.

        With `fill` the other columns stay too, with `blanks` where a batch lacks one.
        """
        columns = [batch.info for batch in batches]
        if fill:
            every = {name: column for info in columns for name, column in info.items()}
            columns = [{k: blanks(c, len(b)) for k, c in every.items()} | b.info for b in batches]
        shape = tuple(np.max([batch.shape for batch in batches], axis=0))
        shared = [name for name in columns[0] if all(name in info for info in columns)]
        joined = cls(
            np.concatenate([pad(batch.data, shape) for batch in batches]),
            np.concatenate([batch.ids for batch in batches]),
            {name: np.concatenate([info[name] for info in columns]) for name in shared},
        )
        if all(batch.space is None and batch.positions is None for batch in batches):
            return joined
        space = batches[0].space
        if any(batch.space is not space for batch in batches):
            space = _Known({k: v for batch in batches for k, v in batch._items_by_id().items()})
        return joined.bound(space, np.concatenate([batch.index for batch in batches]))

    def bound(self, space: _Space | None, positions: Array | None = None) -> Levels:
        """These levels, knowing their `space` and their `positions` [n] in the user's data."""
        return Levels(self.data, self.ids, self.info, space, positions)

    @property
    def items(self) -> list[Any]:
        """Each level in the user's terms: a task, a dict of parameters, or else its array."""
        return list(self.data) if self.space is None else self.space.items(self)

    @property
    def index(self) -> Array:
        """[n]: each level's position among those given to the curriculum, or -1."""
        return np.full(len(self), -1) if self.positions is None else self.positions

    def _items_by_id(self) -> dict[int, Any]:
        return dict(zip(self.ids.tolist(), self.items, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        """A batch that goes to a worker takes its own items, not the whole list of tasks."""
        space = None if self.space is None else _Known(self._items_by_id())
        return Levels, (self.data, self.ids, self.info, space, self.positions)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one level."""
        return self.data.shape[1:]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Any) -> Levels:
        if isinstance(rows, WHOLE):
            rows = [rows]
        info = {name: column[rows] for name, column in self.info.items()}
        positions = None if self.positions is None else self.positions[rows]
        return Levels(self.data[rows], self.ids[rows], info, self.space, positions)

    def with_info(self, /, **columns: Any) -> Levels:
        added = {name: _column(value, len(self)) for name, value in columns.items()}
        return Levels(self.data, self.ids, self.info | added, self.space, self.positions)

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
    """A 63-bit hash of each item of [n, ...]. Stored files hold these: never change the hash.

    Each row's bytes are cut into words of seven. A word that is not zero is mixed with its place.
    """
    raw = np.ascontiguousarray(data).view(np.uint8)
    rows, width = math.prod(data.shape[1:-1]), raw.shape[-1]
    raw, columns = raw.reshape(len(data), rows, width), np.arange(width)
    places = (np.arange(rows)[:, None] << 24) + columns[::7] + 1
    offsets = places.ravel().astype(np.uint64) * np.uint64(GOLDEN)
    ids, step = np.empty(len(data), np.uint64), _HASHED_AT_ONCE // (places.size + 1) + 1
    for start in range(0, len(data), step):
        part = raw[start : start + step]
        spread = np.zeros((len(part), rows, 8 * places.shape[1]), np.uint8)
        spread[..., columns + columns // 7] = part
        words = spread.view("<u8").reshape(len(part), -1)
        hashes = mixed(mixed(words) + offsets) * (words != 0)
        ids[start : start + step] = np.bitwise_xor.reduce(hashes, 1)
    return ids.view(np.int64)


class IdIndex:
    """Finds ids among `ids` [n]. Of equal ones it gives the first."""

    def __init__(self, ids: Array):
        order = np.argsort(ids)
        self.ids, self.sorted = ids, ids[order]
        if (self.sorted[1:] == self.sorted[:-1]).any():
            order = np.argsort(ids, kind="stable")  # which takes four times as long
        self._order = order.astype(np.min_scalar_type(len(ids)))

    def __len__(self) -> int:
        return len(self.ids)

    def find(self, ids: Array) -> Array:
        """The row of each, or -1."""
        if not len(self.sorted):
            return np.full(len(ids), -1)
        places = self.sorted[:-1].searchsorted(ids)
        return np.where(self.sorted[places] == ids, self._order[places], np.int64(-1))

    def has_all(self, ids: Array) -> bool:
        if not len(self.sorted):
            return not len(ids)
        return self.sorted.take(self.sorted.searchsorted(ids), mode="clip").tolist() == ids.tolist()
