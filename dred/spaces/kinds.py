"""The kinds of parameter. A level holds one float64 for each: its value, or a category's number."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np

from dred.support.errors import DredError
from dred.support.types import Array

LARGEST_WHOLE = 2**53
"""Beyond it, float64 cannot tell neighbouring whole numbers apart."""
_FORMS = "give its lowest and its highest value, or a Log, a Choice, a range or bool"


@dataclass(frozen=True)
class Real:
    """Any number from `low` to `high`."""

    low: float
    high: float

    def value(self, number: float) -> Any:
        return number

    def spelling(self) -> Any:
        """As a config writes it."""
        return [float(self.low), float(self.high)]


@dataclass(frozen=True)
class Log(Real):
    """A number from `low` to `high`, with each order of magnitude as likely as any other.

    Args:
        low, high: the least and the greatest value, in the parameter's own unit, both above 0.
    """

    def __post_init__(self) -> None:
        ends = _ends((self.low, self.high))
        if ends is None or ends[0] <= 0:
            raise DredError(f"Log({self.low!r}, {self.high!r}) needs 0 < low <= high")

    def spelling(self) -> Any:
        return {"log": super().spelling()}


@dataclass(frozen=True)
class Whole:
    """Each `step`th whole number from `low` to `high`, both included."""

    low: int
    high: int
    step: int = 1

    def value(self, number: float) -> Any:
        return round(number)

    def spelling(self) -> Any:
        return {"whole": [self.low, self.high, *[self.step] * (self.step > 1)]}


class Choice:
    """One of some categories, which have no order. Each is text, a number, a bool or None.

    Args:
        values: the categories. Or one dict, in which each brings parameters that only its levels
            have: `Choice({"sums": {"terms": range(2, 20)}, "echo": {}})`.
    """

    low = 0
    branches: tuple[dict[str, Kind], ...] = ()
    """Each category's own parameters, unless none has any."""

    def __init__(self, *values: Any):
        if len(values) == 1 and isinstance(values[0], Mapping):
            branches = tuple(_branch(*pair) for pair in values[0].items())
            self.branches = branches if any(branches) else ()
        if len(values) == 1 and isinstance(values[0], list | tuple | range | np.ndarray | Mapping):
            values = tuple(values[0])
        self.values = tuple(v.item() if isinstance(v, np.generic) else v for v in values)
        if not values or not all(isinstance(v, str | int | float | None) for v in self.values):
            raise DredError(f"{self!r:.60} needs one or more categories, each text or a number")
        if min(len(set(self.values)), len(set(map(str, self.values)))) < len(values):
            raise DredError(f"{self!r:.60} names a category twice")
        self.high = len(values) - 1

    def value(self, number: float) -> Any:
        return self.values[round(number)]

    def spelling(self) -> Any:
        if self.branches:  # in lists, as a config's keys cannot be just any text or number
            return {"choice": list(self.values), "branches": list(map(spelled, self.branches))}
        return "bool" if self.is_switch else {"choice": list(self.values)}

    @property
    def is_switch(self) -> bool:
        return len(self.values) == 2 and self.values[0] is False and self.values[1] is True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Choice) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(self.values)

    def __repr__(self) -> str:
        if self.branches:
            return f"Choice({dict(zip(self.values, self.branches, strict=True))})"
        return f"Choice({', '.join(map(repr, self.values))})"


def _branch(category: Any, given: Any) -> dict[str, Kind]:
    given = {} if given is None else given
    if not isinstance(given, Mapping) or not all(isinstance(name, str) and name for name in given):
        raise DredError(
            f"the category {category!r:.40} has {given!r:.40}, and should have a dict of its own "
            "parameters, such as {'terms': range(2, 20)} or {}"
        )
    kinds = {}
    for name, spelling in given.items():
        if (kind := kind_of(name, spelling)) is None:
            raise DredError(f"{name} is in a branch, so no table gives its bounds: {_FORMS}")
        kinds[name] = kind
    return kinds


Kind = Real | Whole | Choice
SWITCH = Choice(False, True)


def kind_of(name: str, given: Any) -> Kind | None:
    """The kind that Python code or a config means by `given`. None leaves it to a table."""
    if given is None or isinstance(given, Kind):
        return given
    if given is bool or (isinstance(given, str) and given == "bool"):
        return SWITCH
    if isinstance(given, range) and given:
        kind = _whole([*sorted((given[0], given[-1])), abs(given.step)])
    elif isinstance(given, Mapping) and len(given) == 1:
        kind = _spelled(*next(iter(given.items())))
    elif isinstance(given, Mapping) and given.keys() == {"choice", "branches"}:
        kind = _branched(given["choice"], given["branches"])
    else:
        kind = Real(*ends) if (ends := _ends(given)) else None
    if kind is None:
        raise DredError(f"bad value {name}={' '.join(str(given).split()):.60}: {_FORMS}")
    return kind


def spelled(kinds: Mapping[str, Kind | None]) -> dict[str, Any]:
    return {name: kind and kind.spelling() for name, kind in kinds.items()}


def mapped(
    kinds: Mapping[str, Kind | None], change: Callable[[str, Kind | None], Kind | None]
) -> dict[str, Kind | None]:
    """With `change(name, kind)` in place of each kind, those of branches too."""
    found = {}
    for name, kind in kinds.items():
        if isinstance(kind, Choice) and kind.branches:
            branches = (mapped(branch, change) for branch in kind.branches)
            kind = Choice(dict(zip(kind.values, branches, strict=True)))
        found[name] = change(name, kind)
    return found


def part_of(kind: Kind, column: Array) -> Kind:
    """The least part of `kind` that holds the numbers that some levels have for it."""
    if isinstance(kind, Choice):
        return Choice([kind.value(number) for number in np.unique(column)])
    return replace(kind, low=kind.value(float(column.min())), high=kind.value(float(column.max())))


def is_part(part: Kind, kind: Kind | None) -> bool:
    if isinstance(part, Choice) and isinstance(kind, Choice):
        return set(part.values) <= set(kind.values)
    if kind is None or type(part) is not type(kind):
        return False
    return kind.low <= part.low and part.high <= kind.high


def has_grown(old: Kind | None, new: Kind | None) -> bool:
    """Whether `new` has all the values of `old`, and levels hold them as the same numbers."""
    if isinstance(old, Choice) and isinstance(new, Choice):
        pairs = zip_longest(old.branches, new.branches, fillvalue=dict[str, Kind]())
        return repr(old.values) == repr(new.values[: len(old.values)]) and all(
            list(a) == list(b) and all(map(has_grown, a.values(), b.values())) for a, b in pairs
        )
    if isinstance(old, Whole) and type(new) is Real:
        old = Real(old.low, old.high)
    is_on_steps = True
    if isinstance(old, Whole) and isinstance(new, Whole):
        is_on_steps = (old.low - new.low) % new.step == old.step % new.step == 0
    return old is not None and is_on_steps and is_part(old, new)


def _branched(values: Any, branches: Any) -> Kind | None:
    if isinstance(values, list) and isinstance(branches, list) and len(values) == len(branches):
        return Choice(dict(zip(Choice(values).values, branches, strict=True)))
    return None


def _spelled(word: str, values: Any) -> Kind | None:
    if word == "log" and (ends := _ends(values)):
        return Log(*ends)
    if word == "choice" and isinstance(values, list | tuple | Mapping):
        return Choice(values)
    return _whole(values) if word == "whole" and isinstance(values, list | tuple) else None


def _whole(numbers: Any) -> Kind | None:
    if len(numbers) not in (2, 3) or any(type(number) is not int for number in numbers):
        return None
    low, high, step = (*numbers, 1)[:3]
    if step < 1 or not -LARGEST_WHOLE <= low <= high <= LARGEST_WHOLE:
        return None
    return Whole(low, high - (high - low) % step, step)


def _ends(given: Any) -> tuple[float, float] | None:
    try:
        ends = np.asarray(given)
    except ValueError:
        return None
    if ends.shape != (2,) or ends.dtype.kind not in "iuf":
        return None
    low, high = map(float, ends)
    return (low, high) if 0 <= high - low < math.inf else None
