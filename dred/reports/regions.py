"""Searching for plain regions of levels, such as `mass > 1.8`, in which the results are low.

Each column is cut into numbered cells, and a region allows some cells of up to three columns. The
search overfits, as any does, so what it finds must be measured on other levels.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dred.support.types import Array

FEWEST = 5
"""Levels in a region, and outside it."""
_CUTS, _MOST_CATEGORIES = 100, 250
_MOST_COLUMNS, _MOST_REGIONS, _STARTS, _MOST_STEPS = 3, 5, 4, 8
_GAIN = 0.05  # the share of a region's worth that a bound must add, even in a huge table
_LEAST_BESIDE_FIRST = 0.05  # or the sliver that a rounded bound leaves would be a region


@dataclass(frozen=True)
class Cells:
    """A column cut at `edges`, or into `categories`. One more cell holds what is missing."""

    name: Any
    edges: list[float] | None = None
    categories: list[Any] | None = None

    @classmethod
    def of(
        cls, column: pd.Series, cuts: int = _CUTS, most: int = _MOST_CATEGORIES, slack: float = 0.5
    ) -> "Cells":
        """About equally full cells between round numbers, or the `most` commonest categories.

        To be round, an edge may lie `slack` cells from its place. At a half, none is missed.
        """
        if not is_number(column):
            return cls(column.name, categories=column.value_counts().index[:most].tolist())
        numbers = _numbers(column)
        if len(values := np.unique(numbers := numbers[np.isfinite(numbers)])) > cuts:
            shares = (np.arange(1, cuts)[:, None] + [-slack, slack]) / cuts
            lows, highs = np.searchsorted(values, np.quantile(numbers, shares, method="lower")).T
            lows = np.minimum(lows, len(values) - 2)
            gaps = list(values[np.column_stack([lows, np.maximum(highs, lows + 1)])])
        else:
            gaps = list(pairwise(values))
        # By way of text, float32's 0.1 stays 0.1.
        return cls(column.name, sorted({_roundest(*map(float, map(str, gap))) for gap in gaps}))

    def __len__(self) -> int:
        return len(self.categories or ()) if self.edges is None else len(self.edges) + 1

    def find(self, column: pd.Series) -> Array:
        """Each value's cell: `len(self)` if it is missing, and one more for another category."""
        if self.edges is None:
            cells = pd.Index(self.categories, object).get_indexer(column.astype(object))
            cells[cells < 0] = len(self) + 1
        else:
            numbers = _numbers(column)
            cells = np.searchsorted(np.array(self.edges, numbers.dtype), numbers)
        return np.where(column.isna(), len(self), cells)


def is_number(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("integer", "floating", "mixed-integer-float")


def _numbers(column: pd.Series) -> Array:
    """In the precision in which pandas compares them."""
    kind = np.float32 if str(column.dtype).lower() == "float32" else np.float64
    return column.to_numpy(kind, na_value=np.nan)


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` to just below `high`."""
    if low <= 0 < high:
        return 0.0
    first = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    near = (round(x, places) for places in count(first) for x in (low / 2 + high / 2, low))
    return next(number for number in near if low <= number < high or number == low)


class Condition(NamedTuple):
    """The `allowed` cells of a column, in order. `bounds` counts what a reader must take in."""

    cells: Cells
    allowed: tuple[int, ...]
    bounds: int

    @property
    def ends(self) -> tuple[float | None, float | None]:
        """Numbers are above the first, and up to the second."""
        edges = [None, *(self.cells.edges or ()), None]
        if self.cells.edges is None or self.allowed == (len(self.cells),):
            return None, None
        return edges[self.allowed[0]], edges[self.allowed[-1] + 1]

    @property
    def categories(self) -> list[Any]:
        return [name for at, name in enumerate(self.cells.categories or ()) if at in self.allowed]


Region = dict[int, Condition]
"""By the place of the column."""


def search(columns: pd.DataFrame, results: Array) -> list[list[Condition]]:
    """Regions of low `results`, each the most telling among the levels that the others leave."""
    cells = [Cells.of(column) for _, column in columns.items()]
    codes = np.array([each.find(columns[each.name]) for each in cells], np.uint8)
    found, least = list[list[Condition]](), 0.0
    while len(found) < _MOST_REGIONS and len(results) >= 2 * FEWEST and np.ptp(results):
        seeker = _Seeker(cells, codes, results)
        worth, region = seeker.best()
        if worth <= least:
            break
        found.append([region[place] for place in sorted(region)])
        least, outside = least or _LEAST_BESIDE_FIRST * worth, ~seeker.inside(region)
        codes, results = codes[:, outside], results[outside]
    return found


class _Seeker:
    """A region's worth is the square of its z-score against the rest, less a price for each bound.

    The price is about what the best of all bounds would gain on noise.
    """

    def __init__(self, cells: list[Cells], codes: Array, results: Array):
        self.cells, self.codes = cells, codes
        self.lacks = (results.mean() - results) / results.std()
        self.price = 2 * math.log(5 * len(cells))

    def best(self) -> tuple[float, Region]:
        """From each of the best single columns, change one condition at a time while that pays."""
        starts = sorted(self._with_one_more({}), key=lambda pair: -pair[0])[:_STARTS]
        ends = []
        for worth, region in starts:
            for _ in range(_MOST_STEPS):
                better = max(self._neighbours(region), key=lambda pair: pair[0])
                if better[0] <= worth + 1e-9:
                    break
                worth, region = better
            ends.append((worth, region))
        return max(ends, key=lambda pair: pair[0], default=(0.0, {}))

    def inside(self, region: Region) -> Array:
        found = np.ones(len(self.lacks), bool)
        for place, condition in region.items():
            found &= np.isin(np.arange(256), condition.allowed)[self.codes[place]]
        return found

    def _neighbours(self, region: Region) -> Iterator[tuple[float, Region]]:
        for place in region:
            others = {key: condition for key, condition in region.items() if key != place}
            yield from self._with_one_more(others, [place])
            if others:
                lacks = self.lacks[self.inside(others)]
                yield float(self._worth(lacks.sum(), len(lacks), _bounds(others))), others
        if len(region) < _MOST_COLUMNS:
            yield from self._with_one_more(region)

    def _with_one_more(
        self, region: Region, places: list[int] | None = None
    ) -> Iterator[tuple[float, Region]]:
        """For each other column, the best condition to add."""
        rows = np.flatnonzero(self.inside(region))
        lacks = self.lacks[rows]
        for place in places or (place for place in range(len(self.cells)) if place not in region):
            cells, codes = self.cells[place], self.codes[place, rows]
            sums, sizes = (np.bincount(codes, w, len(cells) + 1) for w in (lacks, None))
            order = _order(cells, sums, sizes)
            starts, stops, bounds = _runs(len(cells), cells.edges is None)
            sums, sizes = (np.append(0, each[order].cumsum()) for each in (sums, sizes))
            worths = self._worth(
                sums[stops] - sums[starts], sizes[stops] - sizes[starts], bounds + _bounds(region)
            )
            if np.isfinite(worths[best := worths.argmax()]):
                allowed = tuple(sorted(order[starts[best] : stops[best]].tolist()))
                yield worths[best], region | {place: Condition(cells, allowed, int(bounds[best]))}

    def _worth(self, sums: Any, sizes: Any, bounds: Any) -> Array:
        others = len(self.lacks) - sizes
        squares = sums * np.abs(sums) * len(self.lacks) / np.maximum(sizes * others, 1)
        worths = squares * np.exp(-_GAIN * bounds) - self.price * bounds
        return np.where(np.minimum(sizes, others) >= FEWEST, worths, -np.inf)


def _bounds(region: Region) -> int:
    return sum(condition.bounds for condition in region.values())


def _order(cells: Cells, sums: Array, sizes: Array) -> Array:
    """Numbers in their own order, and categories worst first. What is missing comes last."""
    n = len(cells)
    if cells.edges is None:
        return np.append(np.argsort(-sums[:n] / (sizes[:n] + FEWEST), kind="stable"), n)
    return np.arange(n + 1)


@cache
def _runs(n: int, are_categories: bool) -> tuple[Array, Array, Array]:
    """The start, stop and bounds of each run that may be chosen from `_order`'s of `n` cells.

    Those are the worst few categories or any range of numbers, and what is missing.
    """
    if are_categories:
        starts, stops = np.zeros(n, int), np.arange(1, n + 1)
        bounds = (stops + 1) // 2
    else:
        starts, stops = np.triu_indices(n + 1, 1)
        bounds = np.maximum(1, (starts > 0).astype(int) + (stops < n))
    return np.append(starts, n), np.append(stops, n + 1), np.append(bounds, 1)
