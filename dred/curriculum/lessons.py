"""Taking a teacher through its lessons, whenever levels are asked for and results come in."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Lesson, Teacher
from dred.core.success import own_flags
from dred.curriculum.distinct import draw_distinct
from dred.curriculum.rounds import Rounds
from dred.curriculum.table import AWAITED, REPORTED, TRIAL, LevelTable
from dred.support.signals import uninterrupted
from dred.support.types import Array, State, Stats

# A trial stops waiting for its last reports after this many rounds of others, or as many as the
# largest batch sampled could explain. Those that come later still count.
_PATIENCE = 8
# Where thousands of levels are in flight, a result is old whenever it is told. So a round may grow
# to a 32nd of those, which spreads the fixed cost of telling over several steps of a simulator.
_IN_FLIGHT, _LONGEST_ROUND = 32, 128
_BATCHES = 4  # the table has room for so many of the largest batch, however large
_IDLE = 4  # the history is counted when results come in, unless they stay away so much longer
_COUNTS = ("handed", "waited", "since", "largest", "turn", "stats", "is_diagnosed")


class Lessons:
    """A teacher, the `table` that it reads, and the `rounds` of the history.

    A loop that can play a whole lesson at a time, as dred's own does, calls `ask`, `draw` and
    `tell`. Any other calls `sample` and `report`, which call those when it is time: a round of
    learning ends after `round_size` reported episodes, and a trial when its reports are in.

    The teacher is told before anything here changes, so a failure there leaves all as it was.
    """

    def __init__(
        self,
        teacher: Teacher,
        table: LevelTable,
        rounds: Rounds,
        round_size: int,
        budget: int | None,
        rounds_grow: bool,
    ):
        self.teacher, self.table, self.rounds = teacher, table, rounds
        self.round_size, self.budget, self.rounds_grow = round_size, budget, rounds_grow
        self.lesson: Lesson | None = None
        self.stats: Stats = {}
        self.is_diagnosed = False
        self.handed = 0  # of the trial's levels
        self.waited = 0  # episodes reported since the last of those was handed out
        self.since = 0  # episodes reported in this lesson
        self.largest = 0  # batch sampled
        self.turn = 0  # levels sampled
        self._owed: Counter[int] = Counter()
        self._untold: list[Episodes] = []

    @property
    def progress(self) -> float:
        return min(1.0, self.rounds.steps / self.budget) if self.budget else 0.0

    def ask(self, progress: float) -> Lesson:
        lesson = self._ask(progress)
        if lesson.trial is not None and len(lesson.trial):
            self._hand_out(lesson.trial, learn=np.zeros(len(lesson.trial), bool))
        return lesson

    def draw(self, n: int) -> Levels:
        return self._hand_out(self.teacher.draw(n))

    def tell(self, episodes: Episodes) -> Stats:
        """Such a loop tells each episode once, so a level that has had its result is done with."""
        self._make_room(len(episodes), _IDLE, keeps_reported=False)
        if not episodes.judged:
            episodes = replace(episodes, solved=own_flags(episodes.returns))
        with uninterrupted():
            stats = self._tell(episodes)
            self.rounds.reported(episodes)
        return stats

    def sample(self, n: int, distinct: bool) -> Levels:
        """At most every second level is of a trial, so that a trainer has some to learn on."""
        self._make_room(0, _IDLE)
        trial, learn = self._open().trial, None
        if trial is None or self.handed == len(trial) or n <= self.turn % 2:
            levels = self._distinct(n, Levels.none()) if distinct else self.teacher.draw(n)
        else:
            levels, learn = self._with_trial(trial, n, distinct)
        self.turn, self.largest = self.turn + n, max(self.largest, n)
        return self._hand_out(levels, learn)

    def report(self, episodes: Episodes) -> None:
        self._make_room(count := len(episodes), 1)
        trial = self._open().trial
        if trial is None:
            grown = min(self.largest // _IN_FLIGHT, _LONGEST_ROUND) if self.rounds_grow else 0
            owed, is_over = self._owed, self.since + count >= max(self.round_size, grown)
        else:
            owed = self._owed - Counter(episodes.level_ids.tolist())
            overdue = self.waited + count > _PATIENCE * max(self.round_size, self.largest)
            is_over = overdue or (self.handed == len(trial) and not owed)
        if is_over:
            with uninterrupted():
                self._tell(episodes)
                self.rounds.reported(episodes)
                # So the next report finds a lesson open. A failure comes again when it is needed.
                with suppress(Exception):
                    self._open()
            return
        # Holding signals would cost more than all this, and Python takes one only at a call.
        self.rounds.reported(episodes)
        self._untold += [episodes]
        self._owed, self.since, self.waited = owed, self.since + count, self.waited + count

    def _make_room(self, episodes: int, slack: int, keeps_reported: bool = True) -> None:
        """What has to be done now and then, and may run the user's code, before any change."""
        self.rounds.make_room(episodes, slack)
        if self.table.is_full:
            self.rounds.settle()
            untold = (report.level_ids for report in self._untold)
            kept = np.concatenate([self.teacher.distribution()[0].ids, *untold])
            awaited, reported = (max(n, _BATCHES * self.largest) for n in (AWAITED, REPORTED))
            with uninterrupted():
                self.table.forget(kept, awaited, reported if keeps_reported else 0)

    def _ask(self, progress: float) -> Lesson:
        with uninterrupted():
            self.lesson = lesson = self.teacher.ask(progress)
            self.handed = self.waited = self.since = 0
        return lesson

    def _open(self) -> Lesson:
        while self.lesson is None:
            trial = self._ask(self.progress).trial
            if trial is not None and not len(trial):
                self._tell(Episodes.concatenate([]))
        return self.lesson

    def _tell(self, last: Episodes) -> Stats:
        """End the lesson, with these episodes and all those that wait."""
        episodes = Episodes.concatenate(list(filter(len, [*self._untold, last])) or [last])
        judged = self.rounds.success.after(last).is_known
        settings, solved = self.table.settings(episodes.level_ids), episodes.solved & judged
        told = replace(episodes, solved=solved, judged=judged, drawn_under=settings)
        stats = self.teacher.tell(told) or {}
        if TRIAL in settings:
            self.table.close_trials(episodes.level_ids[settings == TRIAL])
        self.lesson, self._untold, self._owed = None, [], Counter()
        # A figure that the teacher no longer knows is NaN.
        self.stats = {k: value for k, value in (self.stats | stats).items() if value == value}
        return stats

    def _hand_out(self, levels: Levels, learn: Array | None = None) -> Levels:
        """Note `levels`, and give them with their `learn` column and without their settings."""
        ids, info = levels.ids, dict(levels.info)
        settings = info.pop("drawn_under", None)
        if learn is None:
            learn = np.array([True] * len(ids))
        else:
            settings = np.where(learn, np.nan if settings is None else settings, TRIAL)
        self.table.remember(levels if settings is None else Levels(levels.data, ids, info))
        if settings is not None:
            self.table.hand_out(ids, settings)
        self.rounds.sampled(levels, learn)
        return Levels(levels.data, ids, info | {"learn": learn})

    def _with_trial(self, trial: Levels, n: int, distinct: bool) -> tuple[Levels, Array]:
        """And which of them are to learn on."""
        places = np.arange(self.turn % 2, n, 2)
        waiting = np.arange(self.handed, len(trial))
        rows = (
            np.sort(np.unique(trial.ids[waiting], return_index=True)[1])
            if distinct
            else waiting - self.handed
        )
        rows = rows[: len(places)]
        tried, places = trial[waiting[rows]], places[: len(rows)]
        parts = [tried]
        if rest := n - len(tried):
            parts.append(self._distinct(rest, tried) if distinct else self.teacher.draw(rest))
        if distinct:  # so that those handed out still come first
            order = np.concatenate(
                [np.arange(self.handed), waiting[rows], np.delete(waiting, rows)]
            )
            self.lesson = self._open()._replace(trial=trial[order])
        self.handed, self.waited = self.handed + len(tried), 0
        self._owed.update(tried.ids.tolist())
        order = np.argsort(np.concatenate([places, np.delete(np.arange(n), places)]))
        levels = Levels.concatenate([part.bound(None) for part in parts], fill=True)
        return levels[order], order >= len(tried)

    def _distinct(self, n: int, taken: Levels) -> Levels:
        return draw_distinct(self.teacher, n, taken, self.turn)

    def state_dict(self) -> State:
        lesson = self.lesson
        return {name: getattr(self, name) for name in _COUNTS} | {
            "rounds": self.rounds.state_dict(),  # first, since that settles the table
            "table": self.table.state_dict(),
            "teacher": self.teacher.state_dict(),
            "lesson": lesson and [lesson.trial and lesson.trial.state_dict(), lesson.last],
            "owed": np.array(sorted(self._owed.elements()), np.int64),
            "untold": [vars(Episodes.concatenate(self._untold))] if self._untold else [],
        }

    def load_state_dict(self, state: State) -> None:
        """Into new lessons."""
        self.rounds.load_state_dict(state["rounds"])
        self.table.load_state_dict(state["table"])
        for name in _COUNTS:
            setattr(self, name, state[name])
        if state["lesson"]:
            trial, last = state["lesson"]
            self.lesson = Lesson(trial and Levels(**trial), last)
        self._owed = Counter(state["owed"].tolist())
        self._untold = [Episodes(**episodes) for episodes in state["untold"]]
        self.teacher.load_state_dict(state["teacher"])
