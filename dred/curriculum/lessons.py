"""A teacher, as any training loop sees it."""

from collections import Counter
from typing import Any

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import IdIndex, Levels
from dred.core.protocols import Lesson
from dred.curriculum.reporting import read_ids, read_report
from dred.curriculum.sampled import SampledIds
from dred.curriculum.states import packed, unpacked
from dred.curriculum.teachers.cycles import Cycling, Queuing, as_teacher
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Array, State, Stats

# A trial stops waiting for its last reports after this many rounds of others, or as many as the
# largest batch sampled could explain.
_PATIENCE = 8
_REDRAWS = 16  # before distinct levels are sought in a pass over them all
_REPORTED = ("returns", "solved", "lengths", "rewards", "values", "last_values", "scores", "where")
_COUNTS = ("steps", "handed", "waited", "since", "largest", "turn", "stats")


class BaseCurriculum:
    """Takes a teacher through its lessons, in one of two ways.

    A loop that can play a whole lesson at a time, as dred's own does, calls `ask`, `draw` and
    `tell`. Any other calls `sample` and `report`, which call those when it is time: a round of
    learning ends after `round_size` reported episodes, and a trial when its reports are in.
    """

    positive_solves = True
    """Whether a return above 0 is a success, if nothing else says what is."""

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
        self._sampled = SampledIds()
        self._learned: list[Episodes] = []
        self._tried: list[Episodes] = []
        self._warned: set[str] = set()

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
        self.lesson, stats = None, self.teacher.tell(episodes) or {}
        self.stats |= stats
        return stats

    def _open(self) -> Lesson:
        while self.lesson is None:
            trial = self.ask(self.progress).trial
            if trial is not None and not len(trial):
                self.tell(Episodes.concatenate([]))
        return self.lesson

    def sample(self, n: int = 1, distinct: bool = False) -> Levels:
        """Levels for the next `n` episodes. If `distinct`, none comes twice.

        Their `items` are in the user's own terms, and `index` has their positions in `levels`.
        Those whose `learn` column is false are only to be scored. At most every second level is
        one of those, so that a trainer always has some to learn on.
        """
        if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 1:
            raise DredError(f"bad value n={n!r}: it should be a whole number from 1")
        n, trial = int(n), self._open().trial
        if trial is None or self.handed == len(trial) or n <= self.turn % 2:
            levels = self._distinct(n, Levels.none()) if distinct else self.draw(n)
            levels = self._bound(levels, learn=np.array([True] * len(levels.ids)))
        else:
            levels = self._bound(self._with_trial(trial, n, distinct))
        self.turn, self.largest = self.turn + n, max(self.largest, n)
        if -1 in levels.index.tolist():
            self._sampled.add(levels.ids[levels.index < 0].tolist(), self.largest)
        self._note(levels)
        return levels

    def _note(self, levels: Levels) -> None:
        """These have been sampled."""

    def _bound(self, levels: Levels, **columns: Array) -> Levels:
        """`levels`, with their items, their positions in the data, and more `columns`."""
        return Levels(levels.data, levels.ids, levels.info | columns)

    def _data_ids(self) -> IdIndex:
        return IdIndex(np.zeros(0, np.int64))

    def _with_trial(self, trial: Levels, n: int, distinct: bool) -> Levels:
        places = np.arange(self.turn % 2, n, 2)
        waiting = np.arange(self.handed, len(trial))
        rows = (
            np.sort(np.unique(trial.ids[waiting], return_index=True)[1])
            if distinct
            else waiting - self.handed
        )
        rows = rows[: len(places)]
        tried, places = trial[waiting[rows]], places[: len(rows)]
        parts = [tried.with_info(learn=False)]
        if rest := n - len(tried):
            drawn = self._distinct(rest, tried) if distinct else self.draw(rest)
            parts.append(drawn.with_info(learn=True))
        if distinct:  # so that those handed out still come first
            order = np.concatenate(
                [np.arange(self.handed), waiting[rows], np.delete(waiting, rows)]
            )
            self.lesson = self._open()._replace(trial=trial[order])
        self.handed, self.waited = self.handed + len(tried), 0
        self._owed.update(tried.ids.tolist())
        order = np.argsort(np.concatenate([places, np.delete(np.arange(n), places)]))
        return Levels.concatenate([part.bound(None) for part in parts], fill=True)[order]

    def _distinct(self, n: int, taken: Levels) -> Levels:
        """`n` draws without replacement, and without the `taken`."""
        parts, seen = [], set(taken.ids.tolist())
        for attempt in range(_REDRAWS + 1):
            missing = n + len(taken) - len(seen)
            drawn = self.draw(missing) if attempt < _REDRAWS else self._shuffled()
            new: dict[int, int] = {}
            for row, level in enumerate(drawn.ids.tolist()):
                if level not in seen and len(new) < missing:
                    new.setdefault(level, row)
            seen.update(new)
            parts.append(drawn[list(new.values())])
            if len(new) == missing:
                return parts[0] if len(parts) == 1 else Levels.concatenate(parts, fill=True)
        raise DredError(
            f"there are only {len(seen):,} levels, so no {n + len(taken):,} distinct ones"
        )

    def _shuffled(self) -> Levels:
        """All its levels in the order of draws without replacement, however sharp the chances."""
        rng = np.random.default_rng([self.turn, *self.draw(1).ids.view(np.uint64)])
        if isinstance(self.teacher, Queuing):
            return self.teacher.queue(rng)
        levels, chances = self.teacher.distribution()
        return levels[np.argsort(rng.standard_exponential(len(levels)) / (chances + 1e-200))]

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
        where: Any = None,
    ) -> None:
        """Tell of finished episodes, in any order and at any time. A bad report changes nothing.

        A generated level's id is remembered until at least 131,072 others have been sampled. Levels
        that are only to be scored wait eight rounds for their reports.

        Args:
            ids: [episodes], of levels that `sample` gave. One may be reported many times.
            returns, solved, lengths: [episodes]. Each is worked out from the rest if left out.
                Or [levels, G], for a group of G episodes on each.
            rewards, values: a sequence of steps for each episode, for scores that need a critic.
            last_values: [episodes], the value after an episode that time cut short, and else 0.
            scores: [episodes], in place of the method's own.
            where: which entries count. With it, the arrays may have any one shape, and may be
                NumPy's, torch's or JAX's.
        """
        arrays = (returns, solved, lengths, rewards, values, last_values, scores, where)
        given = {name: arrays[i] for i, name in enumerate(_REPORTED) if arrays[i] is not None}
        rules = (self.solved_at, self.gamma, self.gae_lambda, self.positive_solves)
        episodes = read_report(read_ids(ids), given, self.needs, *rules)
        if not len(episodes):
            return
        self._sampled.check(episodes.level_ids, self._data_ids())
        if (
            scores is not None
            and isinstance(self.teacher, Cycling)
            and not self.teacher.reads_scores
        ):
            if returns is None and solved is None and rewards is None:
                raise DredError("this method has no use for scores: report returns or solved")
            self._warn_once("this method has no use for scores, and goes by the rest of a report")
        if self.budget and not episodes.steps:
            self._warn_once("no lengths were reported, so the curriculum's schedules stand still")
        self._take(episodes)

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(message)

    def _take(self, episodes: Episodes) -> None:
        trial = self._open().trial
        self.steps += episodes.steps
        count = len(episodes.level_ids)
        self.since, self.waited = self.since + count, self.waited + count
        if trial is None:
            self._learned.append(episodes)
            if self.since >= self.round_size:
                learned, self._learned = self._learned, []
                self.tell(Episodes.concatenate(learned))
            return
        owed = np.zeros(count, bool)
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
        levels, chances = self.teacher.distribution()
        return self._bound(levels), chances

    def state_dict(self) -> State:
        """A copy of all its state, as nested dicts and lists of numbers and text."""
        lesson = self.lesson
        state = {name: getattr(self, name) for name in _COUNTS} | {
            "teacher": self.teacher.state_dict(),
            "lesson": lesson and [lesson.trial and lesson.trial.state_dict(), lesson.last],
            "owed": np.array(list(self._owed.elements()), np.int64),
            "known": self._sampled.blocks(),
            "learned": [vars(Episodes.concatenate(self._learned))] if self._learned else [],
            "tried": [vars(Episodes.concatenate(self._tried))] if self._tried else [],
        }
        return packed(state)

    def load_state_dict(self, state: State) -> None:
        state = unpacked(state)
        self.teacher.load_state_dict(state["teacher"])
        for name in _COUNTS:
            setattr(self, name, state[name])
        self.lesson = None
        if state["lesson"]:
            trial, last = state["lesson"]
            self.lesson = Lesson(trial and Levels(**trial), last)
        self._owed = Counter(state["owed"].tolist())
        self._sampled = SampledIds(state["known"])
        self._learned = [Episodes(**episodes) for episodes in state["learned"]]
        self._tried = [Episodes(**episodes) for episodes in state["tried"]]
