"""Levels that are named parameters: numbers, whole numbers, categories and switches."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dred.core.levels import Levels
from dred.spaces.axes import Axes
from dred.spaces.base import RowSpace
from dred.spaces.columns import NOTES, Columns
from dred.spaces.kinds import Choice, Kind, Log, Real, Whole, is_part, kind_of, part_of
from dred.support.errors import DredError
from dred.support.types import Array, State

if TYPE_CHECKING:
    from dred.core.protocols import LevelGenerator
    from dred.generators.mixture import GroupedMixture, Mixture


class Parameters(RowSpace):
    """Levels are float64 [n, parameters], in the user's units, with a category as its position.

    Random levels are uniform on each kind's scale. An edit moves a number by about a tenth of its
    range, or picks another category.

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
        self.integers = (integers,) if isinstance(integers, str) else tuple(integers)
        self.usual = dict(usual or {})
        self.train_bounds = {name: None for name, kind in self.kinds.items() if kind is None} | {
            name: kind_of(name, given) for name, given in (train_bounds or {}).items()
        }
        for name, part in self.train_bounds.items():
            if part and not is_part(part, self.kinds.get(name)):
                raise DredError(f"train_bounds gives {name} values that its kind lacks")
        for name in self.integers:
            kind = self.kinds.get(name)
            if isinstance(kind, Choice) or (kind and np.ceil(kind.low) > kind.high):
                raise DredError(f"{name} is in `integers`, and its values are not whole numbers")

    @property
    def names(self) -> list[str]:
        return list(self.kinds)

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
        if unknown := [name for name in self.integers if name not in self.kinds]:
            known = ", ".join(self.kinds) or "none"
            raise DredError(f"`integers` names {unknown[0]}, and the parameters are {known}")

    @cached_property
    def _axes(self) -> Axes:
        if not self.kinds:
            raise DredError("these Parameters have no names: give them, or a table of levels")
        if missing := [name for name, kind in self.kinds.items() if kind is None]:
            raise DredError(f"{missing[0]} has no bounds: give them, or a table of levels")
        self.check_integers()
        kinds = {name: kind for name, kind in self.kinds.items() if kind is not None}
        drawn = {name: self.train_bounds.get(name) or kind for name, kind in kinds.items()}
        return Axes(kinds, drawn, self.integers)

    @property
    def bounds(self) -> Array:
        """[2, parameters], of new levels."""
        return self._axes.bounds

    @property
    def ordered(self) -> Array:
        return np.array([not isinstance(kind, Choice) for kind in self.kinds.values()], bool)

    @property
    def logarithmic(self) -> Array:
        return np.array([isinstance(kind, Log) for kind in self.kinds.values()], bool)

    def identity(self) -> State:
        known = {"parameters": _spelled(self.kinds), "integers": sorted(self.integers)}
        return {"space": self.name, "names": self.names, **known}

    def settings(self) -> State:
        settings = {"parameters": _spelled(self.kinds), "integers": list(self.integers)}
        narrower = {n: k for n, k in self.train_bounds.items() if k and k != self.kinds.get(n)}
        return settings | ({"train_bounds": _spelled(narrower)} if narrower else {})

    def values(self, level: Array) -> dict[str, Any]:
        """One level [parameters], as Python's own numbers, bools and categories."""
        return {
            name: round(number) if name in self.integers else kind.value(number) if kind else number
            for (name, kind), number in zip(self.kinds.items(), map(float, level), strict=True)
        }

    def items(self, levels: Levels) -> list[dict[str, Any]]:
        return [self.values(level) for level in levels.data]

    def _column(self, name: str, numbers: Array) -> Array:
        kind = self.kinds[name]
        if isinstance(kind, Choice):
            return np.array(kind.values, bool if kind.is_switch else object)[numbers.astype(int)]
        is_whole = isinstance(kind, Whole) or name in self.integers
        return numbers.astype(np.int64) if is_whole and not (numbers % 1).any() else numbers

    def _columns(self, levels: Levels) -> dict[str, Array]:
        data = levels.data.reshape(len(levels), len(self.kinds))
        return {name: self._column(name, data[:, i]) for i, name in enumerate(self.kinds)}

    def features(self, levels: Levels) -> dict[str, Array]:
        return {
            name: column.astype(str).astype(object) if column.dtype == object else column
            for name, column in self._columns(levels).items()
        }

    def metrics(self, levels: Levels) -> dict[str, Array]:
        """The parameters, with a switch called `name=category` for each category.

        Nothing tells whether a level can be solved, so all count.
        """
        columns = {}
        for (name, kind), numbers in zip(self.kinds.items(), levels.data.T, strict=False):
            if not isinstance(kind, Choice):
                columns[name] = numbers
            elif kind.is_switch:
                columns[name] = numbers == 1
            else:
                columns |= {f"{name}={v}": numbers == i for i, v in enumerate(kind.values)}
        return columns | {"solvable": np.ones(len(levels), bool)}

    def legal(self, vectors: Array) -> Array:
        """The nearest levels to `vectors` [n, parameters]: in bounds, and whole where need be."""
        return self._axes.legal(vectors)

    def check(self, levels: Levels, source: object = "levels") -> None:
        """Refuse levels that are not this space's."""
        if levels.shape != (len(self.kinds),) or levels.data.dtype.kind not in "biuf":
            raise DredError(
                f"{source}: these levels are {levels.data.dtype} of shape {levels.shape}, and "
                f"should have a number for each of {', '.join(self.kinds) or 'no parameters'}"
            )
        if fault := self._fault(levels.data):
            raise DredError(f"{source}, level {fault[0] + 1}: {fault[1]}")

    def _fault(self, data: Array) -> tuple[int, str] | None:
        """The first row that is no level, and why. Parameters with no bounds yet take any."""
        for column, (name, kind) in zip(data.T, self.kinds.items(), strict=True):
            if kind is None:
                continue
            # A float32 that is the nearest to a bound is on it.
            ends = np.array([kind.low, kind.high], data.dtype if data.dtype.kind == "f" else float)
            outside = ~((column >= ends[0]) & (column <= ends[1]))
            if outside.any() and isinstance(kind, Real):  # also after it was read as a float64
                with np.errstate(over="ignore"):
                    outside &= ~np.isin(column, ends.astype(np.float32)) | np.isinf(column)
            if outside.any():
                reason = f"outside {kind.low:g} to {kind.high:g}"
                return int(outside.argmax()), f"{name} is {column[outside][0]:g}, {reason}"
            if name in self.integers or not isinstance(kind, Real):
                start, step = (kind.low, kind.step) if isinstance(kind, Whole) else (0, 1)
                if (between := (column.astype(float) - start) % step != 0).any():
                    reason = "and should be whole" + f", in steps of {step}" * (step > 1)
                    return int(between.argmax()), f"{name} is {column[between][0]:g}, {reason}"
        return None

    def random_levels(self, n: int, rng: np.random.Generator) -> Levels:
        return Levels.of(self._axes.random(n, rng))

    def to_unit(self, levels: Levels) -> Array:
        return self._axes.to_unit(levels.data.reshape(len(levels), len(self.kinds)))

    def from_unit(self, points: Array) -> Levels:
        return Levels.of(self._axes.from_unit(points))

    def usual_level(self, values: Mapping[str, Any]) -> Levels:
        if unknown := [name for name in values if name not in self.kinds]:
            raise DredError(f"{unknown[0]} is none of the parameters {', '.join(self.kinds)}")
        centre = self._axes.middle
        for i, (name, drawn) in enumerate(self._axes.drawn.items()):
            usual, kind = values.get(name, self.usual.get(name)), self.kinds[name]
            if name in values and not _holds(drawn, usual):
                raise DredError(
                    f"{name} cannot start at {usual!r:.40}: it takes {drawn.spelling()}"
                )
            if isinstance(kind, Choice):
                centre[i] = kind.values.index(usual) if _holds(drawn, usual) else centre[i]
            elif usual is not None:
                centre[i] = usual
        return Levels.of(self.legal(centre)[None])

    def simple_levels(self, n: int, rng: np.random.Generator) -> Levels:
        """Near the usual values."""
        return self.mutate(self.usual_level({}).repeat(n), len(self.kinds), rng)

    def mutate(self, parents: Levels, edits: int, rng: np.random.Generator) -> Levels:
        """Each edit nudges a number, by a step at least if it is a `range`, or swaps a category."""
        return Levels.of(self._axes.edited(parents.data, edits, rng))

    def fit_generator(self, levels: Levels) -> LevelGenerator:
        from dred.generators.mixture import MixtureGenerator, fit_mixture

        self.check(levels)
        if self._fit is None or not np.array_equal(self._fit[0], levels.ids):
            rng = np.random.default_rng(0)
            self._fit = levels.ids, fit_mixture(levels.data, self.ordered, self.logarithmic, rng)
        return MixtureGenerator(self._fit[1], self.legal, len(levels))

    def adopt(self, table: Any, extend: bool = False) -> Parameters:
        """This space, with what it was not told taken from the table. `extend` adds columns."""
        columns = table if isinstance(table, Columns) else Columns(table, self.names)
        kinds = dict(self.kinds)
        if extend or not kinds:
            used = {*NOTES, *map(columns.find, kinds)}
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

    def _fitted(self, training: Levels) -> Parameters:
        parts = {
            name: kind and part_of(kind, column)
            for (name, kind), column in zip(self.kinds.items(), training.data.T, strict=True)
            if name in self.train_bounds and len(column)
        }
        return self.changed(train_bounds=self.train_bounds | parts)

    def read_levels(self, table: Any) -> Levels:
        """Other columns travel with the levels, as text."""
        columns = table if isinstance(table, Columns) else Columns(table, self.names)
        if not self.kinds:
            raise DredError("these Parameters have no names: `adopt` the table first")
        data = [
            columns.categories(name, kind) if isinstance(kind, Choice) else columns.numbers(name)
            for name, kind in self.kinds.items()
        ]
        return self._levels(columns, np.stack(data, 1), self.names)

    def to_frame(self, levels: Levels) -> Any:
        return self._frame(self._columns(levels), levels)

    def __repr__(self) -> str:
        return f"Parameters({self.settings()['parameters']})"


def _spelled(kinds: Mapping[str, Kind | None]) -> State:
    return {name: kind and kind.spelling() for name, kind in kinds.items()}


def _holds(kind: Kind, value: Any) -> bool:
    if isinstance(kind, Choice):
        return value in kind.values
    return isinstance(value, int | float | np.number) and bool(kind.low <= value <= kind.high)
