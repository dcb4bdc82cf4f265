"""Maps of a result over two columns of the levels, in cells that hold about equally many."""

from dataclasses import replace
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from dred.reports.plotting import Picture, colour, plain
from dred.reports.regions import Cells, Condition, is_number
from dred.reports.watching import shortened
from dred.reports.weaknesses import text_of
from dred.reports.worst import Searched
from dred.support.types import Array

_FEWEST_CUTS, _MOST_CUTS, _IN_A_CELL = 3, 8, 6
_MOST_CATEGORIES = 12


class Side(NamedTuple):
    """One side of a map. `used` are those of its cells that some level is in."""

    cells: Cells
    used: Array

    @classmethod
    def of(cls, column: pd.Series, condition: Condition | None = None) -> "Side":
        """With a `condition`, whole cells lie on each side of its bounds."""
        cuts = int(np.clip(np.sqrt(len(column) / _IN_A_CELL), _FEWEST_CUTS, _MOST_CUTS))
        if is_number(column) and column.nunique() <= _MOST_CATEGORIES:
            cells = Cells(column.name, categories=sorted(column.dropna().unique().tolist()))
        elif (cells := Cells.of(column, cuts, _MOST_CATEGORIES, slack=0.25)).edges is None:
            shown = {*(cells.categories or ()), *(condition.categories if condition else ())}
            cells = replace(cells, categories=sorted(shown, key=str))
        elif bounds := [end for end in (condition.ends if condition else ()) if end is not None]:
            near = np.searchsorted(cells.edges, bounds).clip(0, len(cells) - 2)
            cells = replace(cells, edges=sorted({*np.delete(cells.edges, near).tolist(), *bounds}))
        return cls(cells, np.unique(cells.find(column)))

    def places(self, table: pd.DataFrame) -> Array:
        """Each row's place along this side."""
        cells = self.cells.find(table[self.cells.name])
        return np.searchsorted(self.used, cells).clip(0, len(self.used) - 1)

    def label(self, axis: Axis, size: float) -> None:
        """Edges are marked between their cells, and categories in theirs."""
        names, edges = [*(self.cells.categories or [None] * len(self.cells)), "none", "others"], {}
        if self.cells.edges is not None:
            firsts = enumerate(self.used.tolist())
            edges = {
                at: self.cells.edges[cell - 1] for at, cell in firsts if 0 < cell < len(self.cells)
            }
        marks = edges | {
            at + 0.5: names[cell] for at, cell in enumerate(self.used) if names[cell] is not None
        }
        texts = [
            f"{m:g}" if isinstance(m, float) else shortened(str(m), 14) for m in marks.values()
        ]
        is_crowded = axis.axis_name == "x" and len(texts) * max(map(len, texts), default=0) > 36  # type: ignore[attr-defined]
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axis.set_ticks(list(marks), map(plain, texts), size=size, **(slant if is_crowded else {}))
        axis.set_label_text(plain(shortened(str(self.cells.name), 30)), size=size + 1)


def most_telling(table: pd.DataFrame, values: Array, given: list[Side]) -> list[Side]:
    """Two sides, or all that there are: those `given`, then whichever leaves least unexplained."""
    sides, taken = list(given), [side.cells.name for side in given]
    others = [Side.of(table[name]) for name in table if len(sides) < 2 and name not in taken]

    def unexplained(side: Side) -> float:
        means = pd.Series(values).groupby([each.places(table) for each in (*sides, side)])
        return np.square(values - means.transform("mean")).sum() / max(1, len(values) - len(means))

    while len(sides) < 2 and others:
        sides.append(others.pop(int(np.argmin(list(map(unexplained, others))))))
    return sorted(sides, key=lambda side: side.cells.edges is None)  # names are read across


def gridded(sides: list[Side], table: pd.DataFrame, values: Array | None = None) -> Array:
    """[up, across]: the mean of `values` in each cell, or else the number of rows."""
    shape = [len(side.used) for side in sides[::-1]]
    cells = np.ravel_multi_index([side.places(table) for side in sides[::-1]], shape)
    counts = np.bincount(cells, minlength=np.prod(shape)).astype(float)
    if values is not None:
        counts = np.bincount(cells, values, len(counts)) / np.where(counts, counts, np.nan)
    return counts.reshape(-1, shape[-1])


def draw_map(ax: Axes, sides: list[Side], grid: Array, size: float, **look: Any) -> None:
    """`size` is that of the type, in points."""
    mesh = ax.pcolormesh(grid, **look)
    ax.set_yticks([])
    for side, axis in zip(sides, (ax.xaxis, ax.yaxis), strict=False):
        side.label(axis, size)
    ax.tick_params(length=2, pad=2)
    ax.spines[:].set_visible(False)
    bar = ax.figure.colorbar(mesh, ax=ax, pad=0.02)
    bar.ax.tick_params(labelsize=size, length=2, pad=2)
    bar.ax.spines[:].set_visible(False)


def weak_maps(searches: list[Searched], width: float) -> dict[str, Figure]:
    """One for each search, which must have a region, all on one scale of colours."""
    ends = [np.quantile(search.levels.results, [0.02, 0.98]) for search in searches]
    return {
        f"weak_region-{number}": _weak_map(search, width, np.min(ends), np.max(ends))
        for number, search in enumerate(searches, 1)
    }


def _weak_map(search: Searched, width: float, low: float, high: float) -> Figure:
    """The worst region, outlined. Of three conditions, the last chooses the levels shown."""
    table, results, region = search.levels.columns, search.levels.results, search.regions[0]
    title = f"{search.method}: mean {search.levels.outcome}".replace("mean solved", "solved rate")
    for condition in region.conditions[2:]:
        kept = np.isin(condition.cells.find(table[condition.cells.name]), condition.allowed)
        table, results, title = table[kept], results[kept], f"{title}, where {text_of(condition)}"
    given = [Side.of(table[each.cells.name], each) for each in region.conditions[:2]]
    sides = most_telling(table, results, given)
    figure = Picture((width, 0.72 * min(width, 4)), layout="constrained")
    ax = figure.add_subplot()
    ax.set_title(fill(plain(title), int(13 * width)), fontsize=8, loc="left", pad=4)
    draw_map(ax, sides, gridded(sides, table, results), 7, vmin=low, vmax=high)
    inside = np.ones((1, 1), bool)
    for side, shape in zip(sides, ((1, -1), (-1, 1)), strict=False):
        allowed: Array = np.ones(len(table), bool)
        for each in region.conditions:
            if each.cells.name == side.cells.name:
                allowed = np.isin(each.cells.find(table[each.cells.name]), each.allowed)
        inside = inside & (gridded([side], table, allowed) > 0.5).reshape(shape)
    _outline(ax, inside)
    return figure


def _outline(ax: Axes, inside: Array) -> None:
    look: dict[str, Any] = {"color": colour(1), "lw": 2.5, "clip_on": False, "capstyle": "round"}
    up, across = np.nonzero(np.diff(np.pad(inside, ((0, 0), (1, 1))), axis=1))
    ax.vlines(across, up, up + 1, **look)
    up, across = np.nonzero(np.diff(np.pad(inside, ((1, 1), (0, 0))), axis=0))
    ax.hlines(up, across, across + 1, **look)
    ax.set(xlim=(0, inside.shape[1]), ylim=(0, inside.shape[0]))
