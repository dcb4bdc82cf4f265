"""The parts of a mixture: which one each level is in, and what share of the draws each gets."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.curriculum.data import Data
from dred.curriculum.rounds import encodable
from dred.curriculum.table import LevelTable
from dred.spaces.base import with_space
from dred.spaces.features import Features
from dred.spaces.kinds import LARGEST_WHOLE, Choice
from dred.spaces.parameters import Parameters
from dred.spaces.tasks import Tasks
from dred.support.components import suggestion
from dred.support.errors import DredError
from dred.support.types import Array

MOST_PARTS = 256
_READ_AT_ONCE = 2**14

Stated = str | Mapping[str, Mapping[Any, float]]
"""A column's name, or that name with a weight for each of its values."""


class Shares:
    """It never changes: `extended` gives another.

    Attributes:
        column: a column of the data, or a `Choice` of the space.
        names: its values, as text: those in the data, or with no data the options.
        of_rows: [data.levels], each one's place in `names`.
        domains: for each part, one that makes only levels of that part, or none at all.
    """

    def __init__(self, stated: Stated, data: Data, earlier: "Shares | None" = None):
        """`earlier` has read the first of the levels."""
        self.column, weights = _parsed(stated)
        self._data = data
        options = _options(data, self.column)
        if len(data.levels):
            self.names, self.of_rows = self._parted(earlier)
        elif options:
            self.names, self.of_rows = list(options), np.zeros(0, np.int64)
            _check_count(self.column, len(options))
        else:
            raise DredError(
                f"shares= needs levels with a column {self.column}, or Parameters with a Choice of "
                "that name which every level has"
            )
        self.is_choice = bool(options)
        self.domains = [options.get(name) or _Given(self.column) for name in self.names]
        self._weights = None if weights is None else self._in_order(weights)
        self._stated = self.column if weights is None else {self.column: weights}

    def extended(self, data: Data, stated: Stated | None) -> "Shares":
        """For data that have grown, with other shares if any are `stated`."""
        if stated is not None and _parsed(stated)[0] != self.column:
            raise DredError(f"the curriculum's parts are by {self.column}, and that cannot change")
        earlier = self if len(self.of_rows) else None
        return Shares(self._stated if stated is None else stated, data, earlier)

    def _parted(self, earlier: "Shares | None") -> tuple[list[str], Array]:
        levels, positions = self._data.levels, self._data.positions
        Features(self._data.domain, [self.column], levels)  # which refuses a name that they lack
        places = {name: place for place, name in enumerate(earlier.names if earlier else ())}
        found = earlier.of_rows.tolist() if earlier else []
        while len(found) < len(levels):
            names = self.names_of(levels[len(found) : len(found) + _READ_AT_ONCE])
            if "" in names:
                raise DredError(
                    f"the level at position {positions[len(found) + names.index('')]} is in no "
                    f"part: shares= needs one word or number in its {self.column}"
                )
            found += [places.setdefault(name, len(places)) for name in names]
            _check_count(self.column, len(places))
        of_rows, firsts = np.array(found), self._data.index.find(levels.ids)
        if len(torn := np.flatnonzero(of_rows != of_rows[firsts])):
            raise DredError(
                f"positions {positions[firsts[torn[0]]]} and {positions[torn[0]]} hold the same "
                f"level with another {self.column}, and a level can be in only one part"
            )
        return list(places), of_rows

    def names_of(self, levels: Levels, space: Any = None) -> list[str]:
        """Each one's part, or empty text for none. They are of the data's space, or of `space`."""
        read = Features(self._data.domain if space is None else space, [self.column])
        cells = read(levels).get(self.column, np.full(len(levels), "")).tolist()
        names = {cell: _name_of(cell) for cell in set(cells)}
        return [names[cell] for cell in cells]

    def _in_order(self, weights: Mapping[Any, float]) -> Array:
        found: dict[str, float] = {}
        for part, weight in weights.items():
            spellings = [encodable(str(part))]
            if isinstance(part, Real | np.bool_) and abs(float(part)) < LARGEST_WHOLE:
                spellings += [_name_of(float(part)), str(float(part))]  # True, 1 and 1.0 are one
            if (name := next((name for name in spellings if name in self.names), None)) is None:
                raise DredError(
                    f"shares= names {part!s:.40}, and no level has that {self.column}"
                    + f"{suggestion(str(part), self.names):.200}"
                )
            if name in found:
                raise DredError(f"shares= names {name:.40} twice")
            found[name] = weight
        if missing := [name for name in self.names if name not in found]:
            raise DredError(
                f"shares= lacks the {self.column} {missing[0]:.40}: give each part a share, or 0 "
                "to leave it out"
            )
        return np.array([found[name] for name in self.names], np.float64)

    def of(self, is_kept: Array) -> Array:
        """[parts], which sum to 1, while only those of the data's levels may be drawn."""
        sizes = np.bincount(self.of_rows[is_kept], minlength=len(self.names))
        sizes = sizes if len(is_kept) else np.ones_like(sizes)
        weights = sizes if self._weights is None else self._weights
        if len(empty := np.flatnonzero((weights > 0) & (sizes == 0))):
            raise DredError(
                f"that would leave no level for the share of {self.names[empty[0]]:.40}"
            )
        return np.asarray(weights / weights.sum())

    def find(self, table: LevelTable, ids: Array) -> Array:
        """Each one's part, or -1 for a generated level that is forgotten, or whose part is gone."""
        rows, parts = self._data.index.find(ids), np.full(len(ids), -1)
        parts[rows >= 0] = self.of_rows[rows[rows >= 0]]
        if len(others := np.flatnonzero(rows < 0)):
            made, is_held = table.levels(ids[others])
            places = {name: place for place, name in enumerate(self.names)}
            parts[others[is_held]] = [places.get(name, -1) for name in self.names_of(made)]
        return parts


class _Given(Tasks):
    """Stands for a space whose new levels would be in no part, and so can make none."""

    def __init__(self, column: str):
        super().__init__()
        self.name = f"parts by the data's {column} (no Choice of a space)"


def _parsed(stated: Any) -> tuple[str, dict[Any, float] | None]:
    if isinstance(stated, str) and stated:
        return stated, None
    pairs = list(stated.items()) if isinstance(stated, Mapping) else []
    if len(pairs) != 1 or not (isinstance(pairs[0][0], str) and isinstance(pairs[0][1], Mapping)):
        raise DredError(
            'shares should name one column, as "topic" or {"topic": {"maths": 0.7, "code": 0.3}}'
        )
    column, weights = pairs[0]
    for part, weight in weights.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < 1e300):
            raise DredError(
                f"the share of {part!s:.40} is {weight!r:.40}, and should be a number from 0"
            )
    if not any(weights.values()):
        raise DredError("shares= gives no part a share above 0")
    return column, dict(weights)


def _options(data: Data, column: str) -> dict[str, Any]:
    """If the column is a `Choice`: for each option, the domain whose new levels all have it."""
    space = data.space
    if not (isinstance(space, Parameters) and isinstance(kind := space.kinds.get(column), Choice)):
        return {}
    drawn = space.train_bounds.get(column) or kind
    assert isinstance(drawn, Choice)
    return {
        encodable(str(option)): with_space(
            data.domain, space.changed(train_bounds=space.train_bounds | {column: Choice(option)})
        )
        for option in drawn.values
    }


def _name_of(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return encodable(str(value)) if value == value else ""


def _check_count(column: str, count: int) -> None:
    if count > MOST_PARTS:
        raise DredError(f"{column} has over {MOST_PARTS} values, the most parts that shares= takes")
