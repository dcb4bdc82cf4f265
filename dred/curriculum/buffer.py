"""The replay buffer: which levels are kept, and how likely each is to be drawn."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import IdIndex, Levels
from dred.curriculum.level_rows import LevelRows
from dred.curriculum.outcomes import (
    BEST,
    QUICK,
    RETURN,
    SCATTER,
    SLOW,
    SOLVED,
    WEIGHT,
    Recent,
    summarise,
)
from dred.curriculum.priorities import Priority, Support
from dred.curriculum.scores import History
from dred.curriculum.table import LevelTable
from dred.support.components import suggestion
from dred.support.errors import DredError
from dred.support.types import Array, Fraction, Natural, State

_FADE = 0.9  # each new episode shrinks the weight of a level's earlier ones by this factor


@dataclass(frozen=True, kw_only=True)
class BufferSettings:
    """The training levels, if `use_dataset`, which stay for good; and up to `capacity` others.

    A level is drawn with probability (1 - staleness) * (the priorities' mixture) + staleness *
    P_stale, where P_stale is proportional to the draws since the level was last drawn.

    Attributes:
        smoothing: the share of its old score that a level keeps when it is scored again.
        admit: which new levels may enter: all, or those that the student has solved. Where
            nothing says what a success is, all may.
        admit_by: the priority by whose scores they compete for room; by default the last.
        admit_above: a score that they must also exceed.
        unseen_first: in place of a trial of the whole dataset, its unplayed levels take their
            share of the draws, as in PLR.
        use_dataset: whether the training levels are in the buffer.
        capacity: how many generated levels it holds.
        staleness: the share of draws that go by the time since a level was last drawn.
        staleness_support: the levels that those draws are among: dataset, generated or all.
        priorities: the distributions that are mixed, by name, such as primary and secondary.
    """

    use_dataset: bool
    capacity: Natural
    staleness: Fraction = 0.0
    staleness_support: Support = "all"
    smoothing: Fraction = 0.0
    admit: Literal["all", "solved"] = "all"
    admit_by: str | None = None
    admit_above: float | None = None
    priorities: dict[str, Priority | None]
    unseen_first: bool = True

    def __post_init__(self) -> None:
        if not self.used or not (self.use_dataset or self.capacity):
            raise DredError(
                "teacher.buffer needs at least one priority, and a dataset or some capacity"
            )
        if self.admit_by is not None and self.admit_by not in self.used:
            hint = suggestion(self.admit_by, self.used)
            raise DredError(f"unknown priority teacher.buffer.admit_by={self.admit_by}{hint}")

    @property
    def used(self) -> dict[str, Priority]:
        """The priorities that a config has not set to null."""
        return {name: priority for name, priority in self.priorities.items() if priority}


class Scored(NamedTuple):
    """What some episodes show of their distinct levels. `scores` is [levels, priorities]."""

    recent: Recent
    scores: Array
    judged: bool


class ReplayBuffer:
    """The data's distinct levels, which are the first `permanent` rows, then generated ones."""

    def __init__(self, settings: BufferSettings, train_levels: Levels, table: LevelTable):
        self.settings, self.table, self.priorities = settings, table, list(settings.used.values())
        given = train_levels if settings.use_dataset else train_levels[:0]
        data = given.distinct().with_info(origin="dataset", depth=0)
        self.permanent, self.draws = len(data), 0
        self._levels, self._data = LevelRows(), data[:0]
        self.ids, self.last_drawn = np.zeros((2, 0), np.int64)
        self.scores, self._is_scored = np.zeros((0, len(self.priorities))), np.zeros(0, bool)
        self._index: IdIndex | None = None
        self._put(np.arange(len(data)), data)
        # How often the data have each level, unless they have each once.
        self._copies = np.bincount(self.find(given.ids)) if len(given) > len(data) else None

    def __len__(self) -> int:
        return len(self.ids)

    def levels(self, rows: Array) -> Levels:
        return self._levels[rows] if len(self) else self._data

    def find(self, ids: Array) -> Array:
        """The row of each id, or -1."""
        if self._index is None:
            self._index = IdIndex(self.ids)
        return self._index.find(ids)

    def _put(self, rows: Array, levels: Levels, scores: Array | None = None) -> None:
        """Rows past the last are added."""
        if more := int((rows >= len(self)).sum()):
            self.ids, self.last_drawn, self._is_scored = (
                np.pad(old, (0, more)) for old in (self.ids, self.last_drawn, self._is_scored)
            )
            self.scores = np.pad(self.scores, ((0, more), (0, 0)))
        self._levels.put(rows, levels)
        self.ids[rows], self.last_drawn[rows] = levels.ids, self.draws
        if scores is not None:
            self.scores[rows], self._is_scored[rows] = scores, True
        self._index = None

    @property
    def fill(self) -> float:
        """The share of the room for generated levels that is taken."""
        capacity = self.settings.capacity
        return (len(self) - self.permanent) / capacity if capacity else 1.0

    def span(self, support: Support) -> slice:
        first = self.permanent if support == "generated" else 0
        return slice(first, self.permanent if support == "dataset" else len(self))

    def weights(self, progress: float) -> Array:
        """Each priority's share of the mixture. One with no levels to draw has none."""
        spans = [self.span(priority.support) for priority in self.priorities]
        weights = np.array(
            [
                p.weight_at(progress) * (s.stop > s.start)
                for p, s in zip(self.priorities, spans, strict=True)
            ]
        )
        return weights / weights.sum() if weights.any() else weights

    def mixture(self, progress: float) -> Array:
        weights = self.weights(progress)
        mixed = np.full(len(self), 0.0 if weights.any() else 1 / len(self))
        for column, (priority, weight) in enumerate(zip(self.priorities, weights, strict=True)):
            if weight:
                span = self.span(priority.support)
                mixed[span] += weight * priority.probabilities(self.scores[span, column])
        if self.settings.unseen_first and (unseen := ~self._is_scored).any():
            mixed = (1 - unseen.mean()) * mixed + unseen / len(unseen)
        if self._copies is not None and (own := mixed[: self.permanent]).any():
            own *= self._copies * own.sum() / (own @ self._copies)
        return mixed

    def probabilities(self, mixture: Array) -> Array:
        """The distribution of the next draw."""
        span, staleness = self.span(self.settings.staleness_support), self.settings.staleness
        ages = self.draws - self.last_drawn[span]
        if not len(ages):
            return mixture
        total = (1 - staleness) * mixture
        total[span] += staleness * (ages / ages.sum() if ages.any() else 1 / len(ages))
        return total

    def score(self, episodes: Episodes) -> Scored:
        """Each level's mean score over its episodes here. It changes nothing."""
        ids, level, counts = np.unique(episodes.level_ids, return_inverse=True, return_counts=True)
        outcomes = summarise(replace(episodes, firsts=None))[1]
        recent = self.table.recent(ids).after(level, outcomes, _FADE)
        scores, history = np.zeros((len(ids), len(self.priorities))), _history(recent.values[level])
        for column, priority in enumerate(self.priorities):
            if priority.scorer is not None and len(episodes):
                each = priority.scorer(episodes, history)
                if episodes.scores is not None:
                    each = np.where(np.isnan(episodes.scores), each, episodes.scores)
                scores[:, column] = np.bincount(level, each) / counts
        return Scored(recent, scores, episodes.judged)

    def record(self, scored: Scored) -> None:
        """Bring the scores of the levels that it holds up to date."""
        self.table.keep(scored.recent)
        found = self.find(scored.recent.ids)
        rows, latest = found[found >= 0], scored.scores[found >= 0]
        kept = self.settings.smoothing * self._is_scored[rows, None]
        self.scores[rows] = kept * self.scores[rows] + (1 - kept) * latest
        self._is_scored[rows] = True

    def admit(self, levels: Levels, scored: Scored, progress: float) -> int:
        """Offer levels that are among the `scored`; return how many entered."""
        settings, levels = self.settings, levels.distinct()
        levels = levels[self.find(levels.ids) < 0]
        levels = levels.with_info(
            origin=levels.column("origin", "generated"), depth=levels.column("depth", 0)
        )
        places = scored.recent.ids.searchsorted(levels.ids)
        column = list(settings.used).index(settings.admit_by) if settings.admit_by else -1
        scores = scored.scores[places, column]
        waiting = np.argsort(-scores, kind="stable")
        if settings.admit == "solved" and scored.judged:
            waiting = waiting[scored.recent.values[places[waiting], SOLVED] > 0]
        if settings.admit_above is not None:
            waiting = waiting[scores[waiting] > settings.admit_above]
        room = settings.capacity + self.permanent - len(self)
        entering, waiting = waiting[: max(room, 0)], waiting[max(room, 0) :]
        if len(entering):
            rows = len(self) + np.arange(len(entering))
            self._put(rows, levels[entering], scored.scores[places[entering]])
        if not len(waiting) or not settings.capacity:
            return len(entering)
        # New levels are taken best first, and each competes with the least likely level that is
        # left. Of equally likely ones, that is the one with the lowest score.
        held = self.scores[self.permanent :, column]
        chance = self.probabilities(self.mixture(progress))[self.permanent :]
        pairs = min(len(waiting), len(chance))
        least = np.flatnonzero(chance <= np.partition(chance, pairs - 1)[pairs - 1])
        victims = least[np.lexsort((held[least], chance[least]))][:pairs]
        wins = int(np.logical_and.accumulate(scores[waiting[:pairs]] >= held[victims]).sum())
        winners = waiting[:wins]
        self._put(self.permanent + victims[:wins], levels[winners], scored.scores[places[winners]])
        return len(entering) + wins

    def state_dict(self) -> State:
        return {
            "ids": self.ids.copy(),
            "scores": self.scores.copy(),
            "is_scored": self._is_scored.copy(),
            "last_drawn": self.last_drawn.copy(),
            "generated": self.levels(np.arange(self.permanent, len(self))).state_dict(),
            "draws": self.draws,
        }

    def load_state_dict(self, state: State) -> None:
        """Into a new buffer, whose data may have lost levels or gained some, even generated."""
        generated = Levels(**state["generated"])
        generated = generated[self.find(generated.ids) < 0]
        self._put(len(self) + np.arange(len(generated)), generated)
        found, self.draws = self.find(state["ids"]), state["draws"]
        rows, stays = found[found >= 0], found >= 0
        self.scores[rows], self._is_scored[rows] = state["scores"][stays], state["is_scored"][stays]
        self.last_drawn[rows] = state["last_drawn"][stays]


def _history(recent: Array) -> History:
    weights = recent[:, WEIGHT]
    variance = recent[:, SCATTER] / weights
    rounding = (1e-14 * recent[:, RETURN] / weights) ** 2
    return History(
        recent[:, SOLVED] > 0,
        recent[:, BEST],
        recent[:, SOLVED] / weights,
        recent[:, QUICK] - recent[:, SLOW],
        np.where(variance > rounding, variance, 0),
    )
