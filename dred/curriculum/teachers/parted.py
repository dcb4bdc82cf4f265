"""A teacher for each part of a mixture, and draws that keep the parts' shares."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Lesson, Teacher
from dred.curriculum.distinct import distinct_up_to
from dred.curriculum.outcomes import Recent
from dred.curriculum.table import LevelTable
from dred.curriculum.teachers.narrowed import TableView
from dred.support.errors import DredError
from dred.support.types import Array, State, Stats


def allot(due: Array, n: int, most: Array) -> Array:
    """Whole numbers [parts] that sum to `n`, are within `most`, and are nearest to `due`."""
    counts = np.minimum(np.maximum(due, 0), most).astype(np.int64)
    spare = n - int(counts.sum())
    for _ in range(spare):
        counts[np.where(counts < most, due - counts, -np.inf).argmax()] += 1
    for _ in range(-spare):
        counts[np.where(counts > 0, due - counts, np.inf).argmin()] -= 1
    return counts


class Part:
    """One part's teacher, which has lessons of its own.

    Attributes:
        number: its place among all parts, those with no share included.
        lesson: the one that its teacher was asked for, and has not been told of.
        untold: its episodes since then.
    """

    def __init__(
        self, name: str, number: int, table: TableView, build: Callable[[TableView], Teacher]
    ):
        self.name, self.number, self.table, self._build = name, number, table, build
        self.lesson: Lesson | None = None
        self.untold: list[Episodes] = []
        self._rewound: State | None = None

    @cached_property
    def teacher(self) -> Teacher:
        teacher = self._build(self.table)
        if self._rewound is not None:
            teacher.load_state_dict(self._rewound)
        self._rewound = None
        return teacher

    def rewind(self, state: State) -> None:
        """To its teacher's earlier state. Loading may run the user's code, so it is put off."""
        del self.teacher
        self._rewound = state

    @property
    def is_on_trial(self) -> bool:
        return self.lesson is not None and self.lesson.trial is not None

    def state_dict(self) -> State:
        lesson = self.lesson
        trial = None if lesson is None or lesson.trial is None else lesson.trial.state_dict()
        return {
            "teacher": self.teacher.state_dict() if self._rewound is None else self._rewound,
            "lesson": lesson and [trial, lesson.last],
            "untold": [vars(episodes) for episodes in self.untold],
        }

    def load_state_dict(self, state: State) -> None:
        self.teacher.load_state_dict(state["teacher"])
        if state["lesson"]:
            trial, last = state["lesson"]
            self.lesson = Lesson(trial and Levels(**trial), last)
        self.untold = [Episodes(**episodes) for episodes in state["untold"]]


class PartedTeacher:
    """Each draw goes to the part that is furthest behind its share, whose teacher chooses.

    A part's round ends after `round_size` of its own episodes, so a small part has few trials.

    Args:
        find: gives the `number` of each id's part.

    Attributes:
        owed: [parts], the draws that each is behind.
    """

    def __init__(
        self,
        parts: list[Part],
        shares: Array,
        find: Callable[[Array], Array],
        table: LevelTable,
        round_size: int,
        rng: np.random.Generator,
    ):
        self.parts, self.shares, self.find, self.table = parts, shares, find, table
        self.round_size, self.rng = round_size, rng
        self.needs = frozenset[str]().union(*(part.teacher.needs for part in parts))
        self.owed = np.zeros(len(parts))

    def ask(self, progress: float) -> Lesson:
        trials = []
        for part in self.parts:
            part.lesson = lesson = part.lesson or part.teacher.ask(progress)
            trials += [] if lesson.trial is None else [lesson.trial]
        if not trials:
            return Lesson()
        return Lesson(Levels.concatenate([*filter(len, trials)] or trials, fill=True), last=False)

    def draw(self, n: int) -> Levels:
        counts = allot(self.owed + n * self.shares, n, np.full(len(self.parts), n))
        drawn = [self.parts[i].teacher.draw(int(counts[i])) for i in counts.nonzero()[0]]
        return self._mixed(drawn or [self.parts[0].teacher.draw(0)], counts)

    def distinct_up_to(self, n: int, taken: Levels, turn: int) -> Levels:
        """A part that cannot catch up in this batch stays behind until a later one."""
        most = np.full(len(self.parts), n)
        while True:
            counts = allot(self.owed + n * self.shares, min(n, most.sum()), most)
            drawn = []
            for i in counts.nonzero()[0]:
                drawn.append(distinct_up_to(self.parts[i].teacher, int(counts[i]), taken, turn))
                most[i] = len(drawn[-1]) if len(drawn[-1]) < counts[i] else most[i]
                if most[i] + len(taken) < n * self.shares[i] - 1e-9:
                    raise DredError(
                        f"the part {self.parts[i].name:.40} has too few levels ({most[i]:,}) for "
                        f"its share of {n:,} distinct ones: lower its share, or the batch"
                    )
            if (counts <= most).all():
                return self._mixed(drawn, counts) if drawn else taken[:0]

    def _mixed(self, drawn: list[Levels], counts: Array) -> Levels:
        """Each part's levels are evenly spaced, so any stretch of a batch keeps the shares too."""
        self.owed = self.owed + counts.sum() * self.shares - counts
        if len(drawn) == 1:
            return drawn[0]
        starts = self.rng.random(len(drawn))
        places = [(np.arange(len(d)) + s) / len(d) for d, s in zip(drawn, starts, strict=True)]
        return Levels.concatenate(drawn, fill=True)[np.argsort(np.concatenate(places))]

    def tell(self, episodes: Episodes) -> Stats:
        numbers, heard = self.find(episodes.level_ids), {}
        present = set(numbers.tolist())
        for part in self.parts:
            if part.number in present or part.is_on_trial:
                own = episodes[numbers == part.number]
                own = Episodes.concatenate([*filter(len, [*part.untold, own])] or [own])
                heard[part] = replace(
                    own, solved=own.solved & episodes.judged, judged=episodes.judged
                )
        due = {
            part: own
            for part, own in heard.items()
            if part.is_on_trial or (part.lesson and len(own) >= self.round_size)
        }
        stats = self._tell_all(due)
        for part, own in heard.items():
            part.lesson, part.untold = (None, []) if part in due else (part.lesson, [own])
        return stats

    def _tell_all(self, due: dict[Part, Episodes]) -> Stats:
        """A teacher that fails has changed nothing, and those before it are wound back."""
        stats: Stats = {}
        told: dict[Part, State] = {}
        overwritten: list[Recent] = []
        try:
            for part, episodes in due.items():
                is_last = len(told) == len(due) - 1
                before = {} if is_last else deepcopy(part.teacher.state_dict())
                with part.table.noting(overwritten):
                    own = part.teacher.tell(episodes)
                told[part] = before
                stats |= {f"{figure}/{part.name}": value for figure, value in own.items()}
        except BaseException:
            for part, state in told.items():
                part.rewind(state)
            for recent in reversed(overwritten):
                self.table.keep(recent)
            raise
        return stats

    def distribution(self) -> tuple[Levels, Array]:
        levels, chances = zip(*(part.teacher.distribution() for part in self.parts), strict=True)
        mixed = np.concatenate([s * own for s, own in zip(self.shares, chances, strict=True)])
        return Levels.concatenate([*filter(len, levels)] or levels, fill=True), mixed / mixed.sum()

    def diagnosis(self, judged: bool) -> str | None:
        for part in self.parts:
            if hasattr(part.teacher, "diagnosis") and (message := part.teacher.diagnosis(judged)):
                return f"in the part {part.name:.40}, {message}"
        return None

    def state_dict(self) -> State:
        pairs = zip(self.parts, self.owed.tolist(), strict=True)
        parts = {part.name: part.state_dict() | {"owed": owed} for part, owed in pairs}
        return {"parts": parts, "rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: State) -> None:
        """A part that the state lacks starts anew."""
        self.rng.bit_generator.state = state["rng"]
        for i, part in enumerate(self.parts):
            if (own := state["parts"].get(part.name)) is not None:
                part.load_state_dict(own)
                self.owed[i] = own["owed"]
