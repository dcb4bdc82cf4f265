"""From what a curriculum was given to its teacher and records."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from dred.core.context import Context
from dred.core.levels import IdIndex
from dred.core.protocols import Teacher, is_fixed
from dred.curriculum.base import Method, OwnTeacher
from dred.curriculum.lessons import Lessons
from dred.curriculum.part_sums import PartSums
from dred.curriculum.parts import Parts
from dred.curriculum.rounds import ROUNDS, Rounds
from dred.curriculum.shares import Shares, Stated
from dred.curriculum.table import LevelTable
from dred.curriculum.teachers.narrowed import TableView, Without
from dred.curriculum.teachers.parted import Part, PartedTeacher
from dred.spaces.base import rearranges
from dred.support.errors import DredError, first_line
from dred.support.messages import say, warn
from dred.support.types import Array, State

_ROUND = 16


@contextmanager
def blaming_the_state() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, zlib.error) as error:
        raise DredError(f"that state is damaged: {first_line(error)}") from error


def read_positions(given: Any) -> Array:
    """One whole number, or any collection of them."""
    if hasattr(given, "columns"):  # whose names would be read as positions
        raise DredError("remove takes positions in levels, not a table: give its index or a column")
    given = given.tolist() if hasattr(given, "tolist") else given
    numbers = list(given) if isinstance(given, Iterable) else [given]
    for number in numbers:
        if isinstance(number, bool) or not (
            isinstance(number, Integral) and abs(int(number)) < 2**63
        ):
            raise DredError(f"remove takes positions in levels, and {number!r:.40} is none")
    return np.array(numbers, np.int64)


@dataclass(frozen=True)
class Assembly:
    """All of a curriculum but what it has learned. A change makes another, and new `lessons`.

    Attributes:
        name: the method's, for messages.
        removed: sorted positions.
    """

    name: str
    method: Method
    parts: Parts
    shares: Shares | None
    seed: int
    round_size: int | None
    budget: int | None
    removed: Array = field(default_factory=lambda: np.zeros(0, np.int64))

    def check_needs(self) -> None:
        needs, name, data = self.method.needs, self.name, self.parts.data
        if needs.data == "required" and not len(data.levels):
            raise DredError(f"{name} needs levels: give them, or choose frontier, dr, sfl or accel")
        if needs.budget and self.budget is None:
            raise DredError(f"{name} has a schedule: give the training budget as steps=")
        if needs.data == "unused" and len(data.levels) and not rearranges(data.domain):
            warn(
                f"{name} makes its own levels: those given are not played, and at most set the "
                "bounds"
            )
        may_make_levels = needs.data == "optional" and not is_fixed(data.space)
        if self.shares and not self.shares.is_choice and may_make_levels:
            say(f"{self.shares.column} is no Choice of the space, so {name} makes no new levels")

    @property
    def can_grow(self) -> bool:
        uses_data = self.method.needs.data != "unused" or self.parts.data.sets_bounds
        return uses_data and not isinstance(self.method, OwnTeacher)

    def extended(self, levels: Any, features: Any, shares: Stated | None) -> "Assembly":
        if not self.can_grow:
            raise DredError(
                f"{self.name} cannot be given more levels: only dred's own methods can, if they "
                "train on such levels or take their bounds from them"
            )
        if shares is not None and self.shares is None:
            raise DredError("add takes shares= only if the curriculum was made with shares=")
        data = self.parts.data.extended(levels)
        features = self.parts.level_features.extended(data.domain, data.levels, features)
        parts = replace(self.parts, data=data, level_features=features)
        return replace(self, parts=parts, shares=self.shares and self.shares.extended(data, shares))

    def without(self, positions: Array) -> "Assembly":
        data = self.parts.data
        if self.method.needs.data == "unused" or not len(data.levels):
            raise DredError(f"{self.name} makes all its levels here, so none can be removed")
        if len(unknown := positions[(positions < 0) | (positions >= data.count)]):
            raise DredError(
                f"there is no position {unknown[0]} to remove: those in levels run from 0 to "
                f"{data.count - 1}"
            )
        return replace(self, removed=np.union1d(self.removed, positions))

    def lessons(self, state: State | None = None) -> Lessons:
        """A new teacher and records, which are given `state`."""
        data, least_round = self.parts.data, self.round_size or _ROUND
        table = LevelTable(data.index)
        removed = IdIndex(data.levels.ids[np.isin(data.positions, self.removed)])
        is_kept = removed.find(data.levels.ids) < 0
        if len(removed) and not is_kept.any():
            raise DredError("that would leave no level to train on")
        rounds = Rounds(data, self.parts.level_features, table, least_round)
        if self.shares is not None:
            teacher: Teacher = self._parted(self.shares, table, is_kept, removed)
            rounds.by_part = PartSums(self.shares.names, partial(self.shares.find, table), ROUNDS)
        elif len(removed):
            parts = _narrowed(self.parts, is_kept, data.domain)
            view = TableView(table, parts.data.index)
            teacher = _teacher(self.method, parts, self._seeds(), removed, view)
        else:
            teacher = _teacher(self.method, self.parts, self._seeds(), removed, table)
        # Ranking all levels takes time, which a longer round spreads over more episodes.
        ranked = len(data.levels) if self.method.needs.ranks_data else 0
        round_size = self.round_size or max(_ROUND, ranked // 32, self.method.needs.episodes)
        lessons = Lessons(teacher, table, rounds, round_size, self.budget, not self.round_size)
        if state is not None:
            _load(lessons, state)
        if len(removed):
            _withdraw(lessons, removed)
        return lessons

    def _seeds(self, part: str = "") -> list[int]:
        return [self.seed, *b"teacher", *part.encode()]

    def _parted(
        self, shares: Shares, table: LevelTable, is_kept: Array, removed: IdIndex
    ) -> PartedTeacher:
        _check_partable(self.method, self.parts)
        weights, held = shares.of(is_kept), []
        whole = replace(self.parts, host=None, found={"vae": None})
        for number in np.flatnonzero(weights).tolist():
            name, is_own = shares.names[number], is_kept & (shares.of_rows == number)
            parts = _narrowed(whole, is_own, shares.domains[number])
            build = partial(_teacher, self.method, parts, self._seeds(name), removed)
            held.append(Part(name, number, TableView(table, parts.data.index), build))
        find, rng = partial(shares.find, table), np.random.default_rng(self._seeds())
        return PartedTeacher(
            held, weights[weights > 0], find, table, self.round_size or _ROUND, rng
        )


def _teacher(
    method: Method, parts: Parts, seeds: list[int], removed: IdIndex, table: Any
) -> Teacher:
    teacher = method.build(Context(parts, np.random.default_rng(seeds)), table)
    return Without(teacher, removed) if len(removed) else teacher


def _narrowed(parts: Parts, is_kept: Array, domain: Any) -> Parts:
    """As if only these of the levels had been given, with this domain."""
    data = copy(parts.data)
    data.levels, data.positions = data.levels[is_kept], data.positions[is_kept]
    data.domain, data.index = domain, IdIndex(data.levels.ids)
    return replace(parts, data=data)


def _check_partable(method: Method, parts: Parts) -> None:
    if isinstance(method, OwnTeacher):
        raise DredError("shares= is for dred's own methods: a teacher of yours chooses by itself")
    generators = [getattr(method, key, None) for key in ("generator", "explorer")]
    if (parts.host and parts.host.names_vae) or not all(map(_is_built_in, generators)):
        raise DredError(
            "shares= takes no generator or VAE of your own, since its levels may be of any part"
        )


def _is_built_in(generator: Any) -> bool:
    if isinstance(generator, dict):
        return str(generator.get("_target_")).startswith("dred.")
    return isinstance(generator, str | None)


def _load(lessons: Lessons, state: State) -> None:
    # A user's teacher is not new, and nor is a generator that was given or fitted.
    before = deepcopy(lessons.teacher.state_dict())
    try:
        with blaming_the_state():
            lessons.load_state_dict(state)
    except BaseException:
        lessons.teacher.load_state_dict(before)
        raise


def _withdraw(lessons: Lessons, removed: IdIndex) -> None:
    """Take them out of what is left of a trial that is under way."""
    if (lesson := lessons.lesson) is not None and (trial := lesson.trial) is not None:
        stays = (removed.find(trial.ids) < 0) | (np.arange(len(trial)) < lessons.handed)
        lessons.lesson = lesson._replace(trial=trial[stays] if stays.any() else None)
