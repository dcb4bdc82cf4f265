"""Driving a teacher through a cycle, and the adapter for teachers that drive themselves."""

from queue import SimpleQueue
from threading import Thread
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Lesson, LevelSource, Play, Stateful, Teacher
from dred.support.errors import DredError
from dred.support.types import Array, State, Stats


def run_cycle(teacher: Teacher, play: Play, progress: float) -> Stats:
    """Ask, play and tell, until a lesson is the last."""
    stats: Stats = {}
    while True:
        trial, last = teacher.ask(progress)
        if trial is None:
            episodes = play(teacher.draw, learn=True)
        else:
            episodes = play(trial, learn=False) if len(trial) else Episodes.concatenate([])
        stats |= teacher.tell(episodes)
        if last:
            return stats


class Cycling:
    """The base of dred's teachers. It gives them the `step` that a self-driving one has."""

    @property
    def reads_scores(self) -> bool:
        """Whether it makes use of the scores that a trainer works out itself."""
        return False

    def step(self, play: Play, progress: float) -> Stats:
        return run_cycle(cast(Teacher, self), play, progress)


class SelfPaced(Cycling):
    """A teacher that decides for itself when to think again, and so is best told often."""

    needs: frozenset[str] = frozenset()


@runtime_checkable
class Growing(Protocol):
    """A teacher whose data can grow."""

    def add(self, levels: Levels) -> None: ...


@runtime_checkable
class Queuing(Protocol):
    """A teacher that says which levels fill a distinct batch, once its chances have run out."""

    def queue(self, rng: np.random.Generator) -> Levels:
        """All its levels, in the order in which they are to be taken."""


@runtime_checkable
class _Asking(Protocol):
    def ask(self, progress: float) -> Lesson: ...
    def draw(self, n: int) -> Levels: ...
    def tell(self, episodes: Episodes) -> Stats: ...


@runtime_checkable
class _Stepping(Protocol):
    def step(self, play: Play, progress: float) -> Stats: ...


def is_teacher(teacher: Any) -> bool:
    """One that asks and is told, or one that drives itself."""
    return not isinstance(teacher, type) and isinstance(teacher, _Asking | _Stepping)


def as_teacher(teacher: Any) -> Teacher:
    """`teacher`, adapted if it has a `step(play, progress)` of its own."""
    own_step = getattr(type(teacher), "step", Cycling.step) is not Cycling.step
    return SteppingTeacher(teacher) if own_step else teacher


class SteppingTeacher:
    """Runs each `step(play, progress)` in a thread, which waits inside `play` to be told.

    The two threads never run at once. An empty trial marks the end of the step.
    """

    def __init__(self, teacher: Any):
        self.teacher, self.stepping = teacher, False
        self.source: LevelSource | None = None
        self.latest: Levels | None = None
        self._wanted: SimpleQueue[Levels | LevelSource | Stats | BaseException] = SimpleQueue()
        self._played: SimpleQueue[Episodes] = SimpleQueue()
        self._stats: Stats | None = None

    @property
    def needs(self) -> frozenset[str]:
        return frozenset(self.teacher.needs)

    def _step(self, progress: float) -> None:
        def play(source: LevelSource | Levels, learn: bool) -> Episodes:
            if isinstance(source, Levels) == learn:
                raise TypeError("pass a function that draws levels to learn, or Levels to score")
            self._wanted.put(source)
            return self._played.get()

        try:
            self._wanted.put(dict(self.teacher.step(play, progress)))
        except BaseException as error:
            self._wanted.put(error)

    def ask(self, progress: float) -> Lesson:
        if not self.stepping:
            self.stepping = True
            Thread(target=self._step, args=[progress], daemon=True).start()
        wanted = self._wanted.get()
        if isinstance(wanted, BaseException):
            self.stepping = False
            raise wanted
        if isinstance(wanted, dict):
            self._stats = wanted
            return Lesson(Levels.none())
        if isinstance(wanted, Levels):
            self.latest = wanted
            return Lesson(wanted, last=False)
        self.source = wanted
        return Lesson(last=False)

    def draw(self, n: int) -> Levels:
        if self.source is not None:
            return self.source(n)
        assert self.latest is not None
        return self.latest[[row % len(self.latest) for row in range(n)]]

    def tell(self, episodes: Episodes) -> Stats:
        if self._stats is None:
            self._played.put(episodes)
            return {}
        stats, self._stats, self.stepping = self._stats, None, False
        return stats

    def distribution(self) -> tuple[Levels, Array]:
        return self.teacher.distribution()

    def state_dict(self) -> State:
        if self.stepping:
            raise DredError(
                "a teacher with `step` cannot be saved in mid-step: give it ask and tell"
            )
        return self.teacher.state_dict()

    def load_state_dict(self, state: State) -> None:
        self.teacher.load_state_dict(state)


def state_of(generator: object) -> State | None:
    return generator.state_dict() if isinstance(generator, Stateful) else None


def restore(generator: object, state: State | None) -> None:
    if isinstance(generator, Stateful) and state is not None:
        generator.load_state_dict(state)
