"""A teacher, as any training loop sees it."""

from collections import Counter
from copy import deepcopy
from itertools import repeat
from typing import Any

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Lesson
from dred.curriculum.reporting import read_report
from dred.curriculum.teachers.cycles import as_teacher
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.recent import Recent
from dred.support.types import Array, State, Stats

REMEMBERED = 2**17
"""A level can be reported until at least this many others have been sampled."""
# A trial stops waiting for its last reports after this many rounds of others, or as many as the
# largest batch sampled could explain.
_PATIENCE = 8
_COUNTS = ("steps", "handed", "waited", "since", "largest", "turn", "stats")


class BaseCurriculum:
    """Takes a teacher through its lessons, in one of two ways.

    A loop that can play a whole lesson at a time, as dred's own does, calls `ask`, `draw` and
    `tell`. Any other calls `sample` and `report`, which call those when it is time: a round of
    learning ends after `round_size` reported episodes, and a trial when its reports are in.
    """

    def __init__(
        self,
        teacher: Any,
        budget: int | None = None,
        round_size: int = 16,
        solved_at: float | None = None,
        gamma: float = 0.99,
        gae_lambda: float = 0.95,
    ):
        self.teacher = as_teacher(teacher)
        self.budget, self.round_size, self.solved_at = budget, round_size, solved_at
        self.gamma, self.gae_lambda = gamma, gae_lambda
        self.lesson: Lesson | None = None
        self.steps = 0
        """The sum of the reported lengths."""
        self.stats: Stats = {}
        """The latest of each figure that the teacher gives, such as `admission_rate`."""
        self.handed = 0  # of the trial's levels
        self.waited = 0  # episodes reported since the last of those was handed out
        self.since = 0  # episodes reported in this lesson
        self.largest = 0  # batch sampled
        self.turn = 0  # levels sampled
        self._owed: Counter[int] = Counter()
        self._known: Recent[bool] = Recent(REMEMBERED)
        self._learned: list[Episodes] = []
        self._tried: list[Episodes] = []
        self._warned = False

    @property
    def needs(self) -> frozenset[str]:
        """The per-step signals that the scores read."""
        return self.teacher.needs

    @property
    def progress(self) -> float:
        return min(1.0, self.steps / self.budget) if self.budget else 0.0

    def ask(self, progress: float) -> Lesson:
        self.lesson = self.teacher.ask(progress)
        self.handed = self.waited = self.since = 0
        return self.lesson

    def draw(self, n: int) -> Levels:
        return self.teacher.draw(n)

    def tell(self, episodes: Episodes) -> Stats:
        self.lesson, stats = None, self.teacher.tell(episodes)
        self.stats |= stats
        return stats

    def _open(self) -> Lesson:
        while self.lesson is None:
            trial = self.ask(self.progress).trial
            if trial is not None and not len(trial):
                self.tell(Episodes.concatenate([]))
        return self.lesson

    def sample(self, n: int = 1) -> Levels:
        """Levels for the next `n` episodes. Those whose `learn` column is false are to be scored.

        At most every second level is one of those, so that a trainer always has some to learn on.
        """
        if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 1:
            raise DredError(f"bad value n={n!r}: it should be a whole number from 1")
        trial = self._open().trial
        places = np.arange(self.turn % 2, n, 2)[: 0 if trial is None else len(trial) - self.handed]
        if trial is None or not len(places):
            levels = self.draw(int(n)).with_info(learn=True)
        else:
            tried = trial[self.handed : self.handed + len(places)].with_info(learn=False)
            self.handed, self.waited = self.handed + len(tried), 0
            self._owed.update(tried.ids.tolist())
            parts = [tried]
            if n > len(tried):
                parts.append(self.draw(int(n) - len(tried)).with_info(learn=True))
            order = np.argsort(np.concatenate([places, np.delete(np.arange(n), places)]))
            levels = Levels.concatenate(parts, fill=True)[order]
        self._known.update(zip(levels.ids.tolist(), repeat(True)))
        self.turn, self.largest = self.turn + int(n), max(self.largest, int(n))
        return levels

    def report(
        self,
        ids: Any,
        returns: Any = None,
        solved: Any = None,
        lengths: Any = None,
        *,
        rewards: Any = None,
        values: Any = None,
        last_values: Any = None,
        scores: Any = None,
    ) -> None:
        """Tell of finished episodes, in any order and at any time. A bad report changes nothing.

        Args:
            ids: [episodes], of levels that `sample` gave. One may be reported many times.
            returns, solved, lengths: [episodes]. Each is worked out from the rest if left out.
            rewards, values: a sequence of steps for each episode, for scores that need a critic.
            last_values: [episodes], the value after an episode that time cut short, and else 0.
            scores: [episodes], in place of the method's own.
        """
        found = self._checked_ids(ids)
        named = {"returns": returns, "solved": solved, "lengths": lengths, "rewards": rewards}
        named |= {"values": values, "last_values": last_values, "scores": scores}
        given = {name: value for name, value in named.items() if value is not None}
        if not len(found) and not any(map(np.size, given.values())):
            return
        episodes = read_report(
            found, given, self.needs, self.solved_at, self.gamma, self.gae_lambda
        )
        if self.budget and not episodes.steps and not self._warned:
            self._warned = True
            warn("no lengths were reported, so the curriculum's schedules stand still")
        self._take(episodes)

    def _checked_ids(self, ids: Any) -> Array:
        ids = ids.ids if isinstance(ids, Levels) else ids
        found = np.array(ids.tolist() if hasattr(ids, "detach") else ids, ndmin=1)
        if found.size and (found.ndim != 1 or found.dtype.kind not in "iu"):
            raise DredError("ids should be the int64 `ids` of sampled levels: a float rounds them")
        for level in found.tolist():
            if not self._known.get(level):
                raise DredError(f"unknown level id {level}: `sample` has not given it lately")
        return found.astype(np.int64)

    def _take(self, episodes: Episodes) -> None:
        trial = self._open().trial
        self.steps += episodes.steps
        self.since, self.waited = self.since + len(episodes), self.waited + len(episodes)
        if trial is None:
            self._learned.append(episodes)
            if self.since >= self.round_size:
                learned, self._learned = self._learned, []
                self.tell(Episodes.concatenate(learned))
            return
        owed = np.zeros(len(episodes), bool)
        for row, level in enumerate(episodes.level_ids.tolist()):
            if self._owed.get(level):
                owed[row] = True
                self._owed[level] -= 1
        self._tried.append(episodes[owed])
        self._learned.append(episodes[~owed])
        overdue = self.waited > _PATIENCE * max(self.round_size, self.largest)
        if overdue or (self.handed == len(trial) and not self._owed.total()):
            tried, self._tried, self._owed = self._tried, [], Counter()
            self.tell(Episodes.concatenate(tried))

    def distribution(self) -> tuple[Levels, Array]:
        """The levels that it now trains on, and their probabilities."""
        return self.teacher.distribution()

    def state_dict(self) -> State:
        """A copy of all its state, as nested dicts and lists of arrays and plain values."""
        lesson, known = self.lesson, self._known
        state = {name: getattr(self, name) for name in _COUNTS} | {
            "teacher": self.teacher.state_dict(),
            "lesson": lesson and [lesson.trial and lesson.trial.state_dict(), lesson.last],
            "owed": np.array(list(self._owed.elements()), np.int64),
            "known": [np.array(list(ids), np.int64) for ids in (known.older, known.newer)],
            "learned": [vars(episodes) for episodes in self._learned],
            "tried": [vars(episodes) for episodes in self._tried],
        }
        return deepcopy(state)

    def load_state_dict(self, state: State) -> None:
        state = deepcopy(state)
        self.teacher.load_state_dict(state["teacher"])
        for name in _COUNTS:
            setattr(self, name, state[name])
        self.lesson = None
        if state["lesson"]:
            trial, last = state["lesson"]
            self.lesson = Lesson(trial and Levels(**trial), last)
        self._owed = Counter(state["owed"].tolist())
        self._known.older, self._known.newer = (
            dict.fromkeys(ids.tolist(), True) for ids in state["known"]
        )
        self._learned = [Episodes(**episodes) for episodes in state["learned"]]
        self._tried = [Episodes(**episodes) for episodes in state["tried"]]
