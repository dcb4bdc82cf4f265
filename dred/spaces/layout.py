"""Which column of a level holds which parameter, and which of those a level has."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dred.spaces.kinds import Choice, Kind
from dred.support.errors import DredError
from dred.support.types import Array


class Axis(NamedTuple):
    """A column. Levels have it if the column `parent` holds `option`, or always if that is None."""

    name: str
    kind: Kind | None
    parent: int | None = None
    option: int = 0


def layout_of(kinds: Mapping[str, Kind | None]) -> list[Axis]:
    """The parameters that all levels have, and then those of each branch, after their `Choice`."""
    axes = [Axis(name, kind) for name, kind in kinds.items()]
    for column, axis in enumerate(axes):  # which grows
        for option, branch in enumerate(_branches(axis.kind)):
            axes += [Axis(name, kind, column, option) for name, kind in branch.items()]
    _check_apart(kinds)
    sorts: dict[str, str] = {}
    for name, kind, *_ in axes:
        sort = ("bool" if kind.is_switch else "Choice") if isinstance(kind, Choice) else "number"
        if sorts.setdefault(name, sort) != sort:
            raise DredError(
                f"{name} is a {sorts[name]} in one branch and a {sort} in another: rename one"
            )
    return axes


def present(axes: list[Axis], data: Array) -> Array:
    """[n, axes]: whether each of the levels `data` has each parameter."""
    found = np.ones(data.shape, bool)
    for column, (_, _, parent, option) in enumerate(axes):
        if parent is not None:
            found[:, column] = found[:, parent] & (data[:, parent] == option)
    return found


def _branches(kind: Kind | None) -> tuple[dict[str, Kind], ...]:
    return kind.branches if isinstance(kind, Choice) else ()


def _check_apart(kinds: Mapping[str, Kind | None]) -> set[str]:
    """Gives all their names, of which no level may have one twice."""
    names = set(kinds)
    for kind in kinds.values():
        below = set[str]().union(*map(_check_apart, _branches(kind)))
        if twice := names & below:
            raise DredError(f"a level could have {min(twice)} twice: rename one")
        names |= below
    return names
