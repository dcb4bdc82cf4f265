"""Levels that are named parameters: numbers, whole numbers, categories and switches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dred.core.levels import Levels
from dred.spaces.axes import Axes
from dred.spaces.base import RowSpace
from dred.spaces.columns import NOTES, Columns
from dred.spaces.kinds import Choice, Kind, Log, Real, Whole, is_part, kind_of, part_of, spelled
from dred.spaces.layout import Axis, layout_of, present
from dred.support.errors import DredError
from dred.support.types import Array, State

if TYPE_CHECKING:
    from dred.core.protocols import LevelGenerator
    from dred.generators.mixture import GroupedMixture, Mixture


class Parameters(RowSpace):
    """Levels are float64 [n, parameters], in the user's units, with a category as its position.

    Random levels are uniform on each kind's scale. An edit moves a number by about a tenth of its
    range, or picks another category.

    The parameters of a `Choice`'s branches have columns after the others. They hold 0 in a level of
    another branch, so that an item is one level, whatever the bounds.

    Args:
        parameters: each name's kind: `(low, high)`, `Log(low, high)`, a `range` of whole numbers,
            `Choice(...)` or `bool`. A table of levels supplies a kind that is None, and with no
            names at all it supplies those too.
        integers: those of the `(low, high)` and `Log` parameters that are rounded.
        usual: the values that ACCEL starts near. By default the middle, or the first category.
        train_bounds: for the kinds that a table supplied, the part that its training rows take.
            New levels come only from there. dred fills this in.
    """

    name = "parameters"
    _fit: tuple[Array, Mixture | GroupedMixture] | None = None
    """The latest mixture, after the ids of its levels."""

    def __init__(
        self,
        parameters: Mapping[str, Any] | Iterable[str] | None = None,
        integers: Sequence[str] = (),
        usual: Mapping[str, Any] | None = None,
        train_bounds: Mapping[str, Any] | None = None,
    ):
        if isinstance(parameters, str):
            parameters = [parameters]
        if not isinstance(parameters, Mapping):
            parameters = dict.fromkeys(() if parameters is None else parameters)
        if not all(isinstance(name, str) and name for name in parameters):
            raise DredError("parameters should be a dict by name, such as {'width': (0.5, 8)}")
        self.kinds = {name: kind_of(name, given) for name, given in parameters.items()}
        self.layout = layout_of(self.kinds)
        self.integers = (integers,) if isinstance(integers, str) else tuple(integers)
        self.usual = dict(usual or {})
        self.train_bounds = {name: None for name, kind in self.kinds.items() if kind is None} | {
            name: kind_of(name, given) for name, given in (train_bounds or {}).items()
        }
        for name, part in self.train_bounds.items():
            if part and not is_part(part, self.kinds.get(name)):
                raise DredError(f"train_bounds gives {name} values that its kind lacks")
        for name, kind, *_ in (axis for axis in self.layout if axis.name in self.integers):
            if isinstance(kind, Choice) or (kind and np.ceil(kind.low) > kind.high):
                raise DredError(f"{name} is in `integers`, and its values are not whole numbers")

    @property
    def names(self) -> list[str]:
        """Each once, those of branches too."""
        return list(dict.fromkeys(axis.name for axis in self.layout))

    @property
    def is_whole(self) -> bool:
        return bool(self.kinds) and None not in self.kinds.values()

    def changed(self, **arguments: Any) -> Parameters:
        """Another, with these arguments in place of its own, and with no levels."""
        own: State = {name: getattr(self, name) for name in ("integers", "usual", "train_bounds")}
        own["parameters"] = self.kinds
        space = Parameters(**own | arguments)
        space._warned = self._warned
        return space

    def check_integers(self) -> None:
        if unknown := [name for name in self.integers if name not in self.names]:
            known = ", ".join(self.names) or "none"
            raise DredError(f"`integers` names {unknown[0]}, and the parameters are {known}")

    @cached_property
    def _axes(self) -> Axes:
        if not self.kinds:
            raise DredError("these Parameters have no names: give them, or a table of levels")
        if missing := [name for name, kind in self.kinds.items() if kind is None]:
            raise DredError(f"{missing[0]} has no bounds: give them, or a table of levels")
        self.check_integers()
        kinds = [axis.kind for axis in self.layout if axis.kind]
        names = [axis.name for axis in self.layout]
        drawn = [self.train_bounds.get(n) or kind for n, kind in zip(names, kinds, strict=True)]
        return Axes(kinds, drawn, [name in self.integers for name in names])

    @property
    def _has_branches(self) -> bool:
        return bool(self.layout) and self.layout[-1].parent is not None

    def _rows(self, levels: Levels) -> Array:
        return levels.data.reshape(len(levels), len(self.layout))

    def _or_else(self, data: Array, other: Array | float) -> Array:
        """With `other` for the parameters that a level lacks."""
        return np.where(present(self.layout, data), data, other) if self._has_branches else data

    def blanked(self, data: Array) -> Array:
        """[n, parameters], with NaN for those that a level lacks."""
        return self._or_else(data, np.nan)

    def unbranched(self) -> Parameters:
        """With the same unit cube, and levels that have the parameters of all branches at once."""
        space = copy(self)
        space.layout = [Axis(axis.name, axis.kind) for axis in self.layout]
        return space

    @property
    def bounds(self) -> Array:
        """[2, parameters], of new levels."""
        return self._axes.bounds

    @property
    def ordered(self) -> Array:
        return np.array([not isinstance(axis.kind, Choice) for axis in self.layout], bool)

    @property
    def logarithmic(self) -> Array:
        return np.array([isinstance(axis.kind, Log) for axis in self.layout], bool)

    def identity(self) -> State:
        known = {"parameters": spelled(self.kinds), "integers": sorted(self.integers)}
        return {"space": self.name, "names": [axis.name for axis in self.layout], **known}

    def settings(self) -> State:
        settings = {"parameters": spelled(self.kinds), "integers": list(self.integers)}
        narrower = {n: k for n, k in self.train_bounds.items() if k and k != self.kinds.get(n)}
        return settings | ({"train_bounds": spelled(narrower)} if narrower else {})

    def values(self, level: Array) -> dict[str, Any]:
        """One level [parameters], as Python's own numbers, bools and categories."""
        found: dict[str, Any] = {}
        held: list[float | None] = []
        for (name, kind, parent, option), number in zip(
            self.layout, map(float, level), strict=True
        ):
            has = parent is None or held[parent] == option
            held.append(number if has else None)
            if has and name in self.integers:
                found[name] = round(number)
            elif has:
                found[name] = kind.value(number) if kind else number
        return found

    def items(self, levels: Levels) -> list[dict[str, Any]]:
        return [self.values(level) for level in levels.data]

    def numbers(self, levels: Levels) -> dict[str, Array]:
        """[n] by name, with a category as its position, and NaN where a level lacks the name."""
        found: dict[str, Array] = {}
        for axis, column in zip(self.layout, self.blanked(self._rows(levels)).T, strict=True):
            found[axis.name] = np.fmax(found[axis.name], column) if axis.name in found else column
        return found

    def _column(self, name: str, numbers: Array) -> Array:
        kind = self.kinds[name]
        if isinstance(kind, Choice):
            return np.array(kind.values, bool if kind.is_switch else object)[numbers.astype(int)]
        is_whole = isinstance(kind, Whole) or name in self.integers
        return numbers.astype(np.int64) if is_whole and not (numbers % 1).any() else numbers

    def _columns(self, levels: Levels) -> dict[str, Array]:
        """Of the parameters that all levels have."""
        data = self._rows(levels)
        return {name: self._column(name, data[:, i]) for i, name in enumerate(self.kinds)}

    def _categories(self, levels: Levels) -> Iterator[tuple[str, Any, Array]]:
        """Each name and category, other than a switch's, with the levels [n] that have it."""
        for axis, column in zip(self.layout, self.blanked(self._rows(levels)).T, strict=True):
            if isinstance(axis.kind, Choice) and not axis.kind.is_switch:
                yield from ((axis.name, v, column == i) for i, v in enumerate(axis.kind.values))

    def features(self, levels: Levels) -> dict[str, Array]:
        """Where a level lacks one, NaN or empty text."""
        columns = self.numbers(levels) | self._columns(levels)
        texts: dict[str, Array] = {}
        for name, category, is_it in self._categories(levels):
            texts.setdefault(name, np.full(len(levels), "", object))[is_it] = str(category)
        return columns | texts

    def metrics(self, levels: Levels) -> dict[str, Array]:
        """The parameters, with a switch called `name=category` for each category.

        Nothing tells whether a level can be solved, so all count.
        """
        switches: dict[str, dict[str, Array]] = {}
        for name, category, is_it in self._categories(levels):
            own, key = switches.setdefault(name, {}), f"{name}={category}"
            own[key] = is_it | own.get(key, False)
        columns: dict[str, Array] = {}
        for name, numbers in self.numbers(levels).items():
            is_switch = isinstance(self.kinds.get(name), Choice)
            columns |= switches.get(name, {name: numbers == 1 if is_switch else numbers})
        return columns | {"solvable": np.ones(len(levels), bool)}

    def legal(self, vectors: Array) -> Array:
        """The nearest levels to `vectors` [n, parameters]: in bounds, and whole where need be."""
        if self._has_branches:
            vectors = np.where(np.isnan(vectors), self._axes.middle, vectors)
        return self._or_else(self._axes.legal(vectors), 0)

    def check(self, levels: Levels, source: object = "levels") -> None:
        """Refuse levels that are not this space's."""
        if levels.shape != (len(self.layout),) or levels.data.dtype.kind not in "biuf":
            names = ", ".join(axis.name for axis in self.layout)
            raise DredError(
                f"{source}: these levels are {levels.data.dtype} of shape {levels.shape}, and "
                f"should have a number for each of {names or 'no parameters'}"
            )
        if fault := self._fault(levels.data):
            raise DredError(f"{source}, level {fault[0] + 1}: {fault[1]}")

    def _fault(self, data: Array) -> tuple[int, str] | None:
        """The first row that is no level, and why. Parameters with no bounds yet take any."""
        columns = zip(self.layout, data.T, present(self.layout, data).T, strict=True)
        for (name, kind, *_), column, has in columns:
            if kind is None:
                continue
            if (stray := ~has & (column != 0)).any():
                return int(stray.argmax()), f"its branch has no {name}, whose column should hold 0"
            # A float32 that is the nearest to a bound is on it.
            ends = np.array([kind.low, kind.high], data.dtype if data.dtype.kind == "f" else float)
            outside = has & ~((column >= ends[0]) & (column <= ends[1]))
            if outside.any() and isinstance(kind, Real):  # also after it was read as a float64
                with np.errstate(over="ignore"):
                    outside &= ~np.isin(column, ends.astype(np.float32)) | np.isinf(column)
            if outside.any():
                reason = f"outside {kind.low:g} to {kind.high:g}"
                return int(outside.argmax()), f"{name} is {column[outside][0]:g}, {reason}"
            if name in self.integers or not isinstance(kind, Real):
                start, step = (kind.low, kind.step) if isinstance(kind, Whole) else (0, 1)
                if (between := has & ((column.astype(float) - start) % step != 0)).any():
                    reason = "and should be whole" + f", in steps of {step}" * (step > 1)
                    return int(between.argmax()), f"{name} is {column[between][0]:g}, {reason}"
        return None

    def random_levels(self, n: int, rng: np.random.Generator) -> Levels:
        return Levels.of(self._or_else(self._axes.random(n, rng), 0))

    def to_unit(self, levels: Levels) -> Array:
        """A parameter that a level lacks is in the middle, or at its first category."""
        return self._axes.to_unit(self._or_else(self._rows(levels), self._axes.middle))

    def from_unit(self, points: Array) -> Levels:
        return Levels.of(self._or_else(self._axes.from_unit(points), 0))

    def _centre(self, values: Mapping[str, Any]) -> Array:
        """[1, parameters], those of every branch. A value must fit one branch with its name."""
        axes = list(zip(self.layout, self._axes.drawn, strict=True))
        for name, value in values.items():
            if not (kinds := [drawn for axis, drawn in axes if axis.name == name]):
                raise DredError(f"{name} is none of the parameters {', '.join(self.names)}")
            if not any(_holds(kind, value) for kind in kinds):
                raise DredError(
                    f"{name} cannot start at {value!r:.40}: it takes {kinds[0].spelling()}"
                )
        centre = self._axes.middle
        for i, ((name, kind, *_), drawn) in enumerate(axes):
            usual = values.get(name, self.usual.get(name))
            if isinstance(kind, Choice):
                centre[i] = kind.values.index(usual) if _holds(drawn, usual) else centre[i]
            elif usual is not None:
                centre[i] = usual
        return self._axes.legal(centre)[None]

    def usual_level(self, values: Mapping[str, Any]) -> Levels:
        return Levels.of(self._or_else(self._centre(values), 0))

    def simple_levels(self, n: int, rng: np.random.Generator) -> Levels:
        """Near the usual values."""
        return self._edited(self._centre({}).repeat(n, 0), len(self.kinds), rng)

    def mutate(self, parents: Levels, edits: int, rng: np.random.Generator) -> Levels:
        """Each edit nudges a number, by a step at least if it is a `range`, or swaps a category.

        A level that comes to another branch takes random values there.
        """
        data = self._rows(parents)
        if self._has_branches:
            data = self._or_else(data, self._axes.random(len(data), rng))
        return self._edited(data, edits, rng)

    def _edited(self, data: Array, edits: int, rng: np.random.Generator) -> Levels:
        edited = self._axes.edited(data, edits, rng, present(self.layout, data))
        return Levels.of(self._or_else(edited, 0))

    def fit_generator(self, levels: Levels, folder: Path | None = None) -> LevelGenerator:
        from dred.generators.mixture import MixtureGenerator, fit_mixture

        self.check(levels)
        if self._fit is None or not np.array_equal(self._fit[0], levels.ids):
            rng, rows = np.random.default_rng(0), self.blanked(levels.data)
            self._fit = levels.ids, fit_mixture(rows, self.ordered, self.logarithmic, rng)
        return MixtureGenerator(self._fit[1], self.legal, len(levels))

    def adopt(self, table: Any, extend: bool = False) -> Parameters:
        """This space, with what it was not told taken from the table. `extend` adds columns."""
        columns = table if isinstance(table, Columns) else Columns(table, self.names)
        kinds = dict(self.kinds)
        if extend or not kinds:
            used = {*NOTES, *map(columns.find, self.names)}
            kinds |= {n: None for n in columns.names if n not in used and not columns.is_prose(n)}
        if not kinds:
            raise DredError(f"{columns.source} has no column of numbers, switches or categories")
        space = self.changed(parameters=kinds)
        space = space.changed(parameters={n: k or columns.kind(n) for n, k in kinds.items()})
        space.check_integers()
        levels = space.read_levels(columns)
        if fault := space._fault(levels.data):
            raise DredError(f"{columns.place(fault[0])}: {fault[1]}")
        return space.holding(levels)

    def widened(self, table: Any) -> Parameters:
        """This space, in which the kinds that a table supplied hold the rows of this one too."""
        columns = Columns(table, self.names)
        kinds = {
            name: columns.widened(name, kind) if kind and name in self.train_bounds else kind
            for name, kind in self.kinds.items()
        }
        space = self.changed(parameters=kinds, train_bounds=dict.fromkeys(self.train_bounds))
        return space if self.adopted is None else space.holding(self.adopted)

    def _fitted(self, training: Levels) -> Parameters:
        parts = {
            name: kind and part_of(kind, column)
            for (name, kind), column in zip(self.kinds.items(), training.data.T, strict=False)
            if name in self.train_bounds and len(column)
        }
        return self.changed(train_bounds=self.train_bounds | parts)

    def read_levels(self, table: Any) -> Levels:
        """A cell is blank where a row's branch lacks it. Other columns travel along, as text."""
        columns = table if isinstance(table, Columns) else Columns(table, self.names)
        if not self.kinds:
            raise DredError("these Parameters have no names: `adopt` the table first")
        data = np.zeros((len(columns.splits), len(self.layout)))
        for i, (name, kind, *_) in enumerate(self.layout):
            rows = np.flatnonzero(present(self.layout[: i + 1], data[:, : i + 1])[:, i])
            if isinstance(kind, Choice):
                data[rows, i] = columns.categories(name, kind, rows)
            else:
                data[rows, i] = columns.numbers(name, rows=rows)
        for name, numbers in self.numbers(Levels.of(data)).items():
            columns.check_blank(name, np.flatnonzero(np.isnan(numbers)))
        return self._levels(columns, data, self.names)

    def to_frame(self, levels: Levels) -> Any:
        columns = self._columns(levels)
        items = self.items(levels) if self._has_branches else []
        for name in self.names[len(self.kinds) :]:  # as objects, so whole numbers stay whole
            columns[name] = np.array([item.get(name) for item in items], object)
        return self._frame(columns, levels)

    def __repr__(self) -> str:
        return f"Parameters({self.settings()['parameters']})"


def _holds(kind: Kind, value: Any) -> bool:
    if isinstance(kind, Choice):
        return value in kind.values
    return isinstance(value, int | float | np.number) and bool(kind.low <= value <= kind.high)
