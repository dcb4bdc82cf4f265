"""Level spaces: what a level is, and whether one can be drawn, edited or generated.

A space has the methods of `LevelSpace`, and those of each ability that it really has. `Editable`,
`Bounded` and `Tabular`, in `protocols.py`, are abilities of spaces too.
"""

from __future__ import annotations

from collections.abc import Mapping
from inspect import isfunction
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np

from dred.core.levels import Levels
from dred.support.errors import DredError
from dred.support.types import Array, State

if TYPE_CHECKING:
    from dred.core.protocols import LevelGenerator


@runtime_checkable
class Identified(Protocol):
    def identity(self) -> State:
        """Plain JSON values, by name, that decide what a level means. A saved state holds them."""


@runtime_checkable
class LevelSpace(Identified, Protocol):
    @property
    def name(self) -> str: ...

    def items(self, levels: Levels) -> list[Any]:
        """Each level in the user's own terms, such as a dict of parameters."""

    def features(self, levels: Levels) -> dict[str, Array]:
        """Named [n] columns that may predict success: numbers, switches, or categories as text."""

    def metrics(self, levels: Levels) -> dict[str, Array]:
        """Named [n] columns for logs, among them the boolean `solvable`."""


def space_of(domain: Any) -> Any:
    """A domain's `space`. A level space is its own, and so is a plug-in that names none."""
    return getattr(domain, "space", domain)


@runtime_checkable
class Drawable(Protocol):
    def random_levels(self, n: int, rng: np.random.Generator) -> Levels: ...


@runtime_checkable
class Scaled(Protocol):
    """A space whose levels are points of the unit cube. Uniform points are its random levels."""

    @property
    def ordered(self) -> Array:
        """[axes]: false for a category or a switch, whose values are no nearer or further."""

    def to_unit(self, levels: Levels) -> Array:
        """[n, axes]."""

    def from_unit(self, points: Array) -> Levels:
        """The legal level nearest to each of `points` [n, axes]."""

    def usual_level(self, values: Mapping[str, Any]) -> Levels:
        """One level: the space's usual one, with these `values` by name."""


@runtime_checkable
class Branched(Protocol):
    """A space of vectors in which a level may have only some of the parameters."""

    def blanked(self, data: Array) -> Array:
        """[n, parameters], with NaN for those that a level lacks."""

    def unbranched(self) -> Scaled:
        """With the same unit cube, and levels that have all parameters."""


def blanked(space: Any, data: Array) -> Array:
    return space.blanked(data) if isinstance(space, Branched) else data


@runtime_checkable
class Modelled(Protocol):
    """A space with a generative model of its own."""

    def fit_generator(self, levels: Levels, folder: Path | None = None) -> LevelGenerator:
        """A generator of levels like these. The same levels give the same generator.

        A model that is slow to fit is kept in `folder`, for other processes.
        """


@runtime_checkable
class World(Protocol):
    """What a `Domain` has and a level space alone lacks."""

    def sized(self, shape: tuple[int, ...]) -> Any: ...
    def simulator(self, slots: int) -> Any: ...


def refuse_class_or_environment(given: Any) -> None:
    """The two things that are most often given for a domain by mistake."""
    name = getattr(given, "__name__", type(given).__name__)
    is_playable = hasattr(given, "reset") and hasattr(given, "step")
    if isfunction(given) or (is_playable and not hasattr(given, "simulator")):
        raise DredError(
            f"{name} is no domain: register the environment with gymnasium.register, and pass "
            "dred.GymDomain(ITS_ID)"
        )
    if isinstance(given, type):
        raise DredError(f"{name} is a class: give an object, {name}(...)")
