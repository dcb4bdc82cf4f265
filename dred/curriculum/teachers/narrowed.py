"""What lets a teacher work on only some of a curriculum's levels."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import IdIndex, Levels
from dred.core.protocols import Lesson, Teacher
from dred.curriculum.outcomes import Recent
from dred.curriculum.table import LevelTable
from dred.support.errors import DredError
from dred.support.types import Array, Stats

_FRUITLESS = 10_000  # draws in a row that give only removed levels


class _Wrapper:
    """Has all the public attributes of what it wraps."""

    def __init__(self, inner: Any):
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # such as what `pickle` seeks, before there is anything within
            raise AttributeError(name)
        return getattr(self._inner, name)


class TableView(_Wrapper):
    """The curriculum's table, for a teacher whose `data` are some of the curriculum's."""

    def __init__(self, table: LevelTable, data: IdIndex):
        super().__init__(table)
        self.data = data
        self._overwritten: list[Recent] | None = None

    def keep(self, recent: Recent) -> None:
        if self._overwritten is not None:
            self._overwritten.append(self._inner.recent(recent.ids))
        self._inner.keep(recent)

    @contextmanager
    def noting(self, overwritten: list[Recent]) -> Iterator[None]:
        """Within the block, whatever `keep` replaces is added to that list."""
        self._overwritten = overwritten
        try:
            yield
        finally:
            self._overwritten = None


class Without(_Wrapper):
    """A teacher that never hands out the levels `removed`, nor hears of them.

    Leaving them out of its data is not enough: in a space of few values it may make them anew.
    """

    def __init__(self, teacher: Teacher, removed: IdIndex):
        super().__init__(teacher)
        self._removed = removed

    @property
    def whole(self) -> Teacher:
        teacher: Teacher = self._inner
        return teacher

    def _is_kept(self, ids: Array) -> Array:
        return self._removed.find(ids) < 0

    def ask(self, progress: float) -> Lesson:
        lesson: Lesson = self._inner.ask(progress)
        trial = lesson.trial
        return lesson if trial is None else lesson._replace(trial=trial[self._is_kept(trial.ids)])

    def draw(self, n: int) -> Levels:
        batches, fruitless = list[Levels](), 0
        while fruitless < _FRUITLESS:
            drawn: Levels = self._inner.draw(n)
            if (is_kept := self._is_kept(drawn.ids)).all():
                return Levels.concatenate([*batches, drawn], fill=True) if batches else drawn
            batches += [drawn[is_kept]] if is_kept.any() else []
            n, fruitless = n - int(is_kept.sum()), 0 if is_kept.any() else fruitless + 1
        raise DredError(f"{type(self._inner).__name__} draws only levels that were removed")

    def tell(self, episodes: Episodes) -> Stats:
        is_kept = self._is_kept(episodes.level_ids)
        stats: Stats = self._inner.tell(episodes if is_kept.all() else episodes[is_kept])
        return stats

    def distribution(self) -> tuple[Levels, Array]:
        levels, chances = self._inner.distribution()
        is_kept = self._is_kept(levels.ids)
        return levels[is_kept], np.asarray(chances[is_kept] / (chances[is_kept].sum() or 1))
