"""The replay buffer: which levels are kept, and how they are drawn."""

from bisect import bisect_left
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.curriculum.priorities import Priority, Support
from dred.curriculum.store import LevelStore
from dred.support.components import suggestion
from dred.support.errors import DredError
from dred.support.splitmix import Stream
from dred.support.types import Array, Fraction, Natural, State


class ReplayBuffer:
    """The training levels, if `use_dataset`, which stay for good; and up to `capacity` others.

    A level is drawn with probability (1 - staleness) * (the priorities' mixture) + staleness *
    P_stale, where P_stale is proportional to the draws since the level was last drawn.

    Args:
        admit: which new levels may enter: all, or those that the student solved in their trial.
        admit_by: the priority by whose scores they compete for room; by default the last.
        admit_above: a score that they must also exceed.
        smoothing: the share of its old score that a level keeps when it is scored again.
        unseen_first: in place of a trial of the whole dataset, its unplayed levels take their
            share of the draws, as in PLR.
    """

    def __init__(
        self,
        train_levels: Levels,
        use_dataset: bool,
        capacity: Natural,
        priorities: dict[str, Priority | None],
        staleness: Fraction = 0.0,
        staleness_support: Support = "all",
        admit_by: str | None = None,
        admit_above: float | None = None,
        smoothing: Fraction = 0.0,
        unseen_first: bool = False,
        admit: Literal["all", "solved"] = "all",
    ):
        self.names = [name for name, priority in priorities.items() if priority]
        self.priorities = [priority for priority in priorities.values() if priority]
        if not self.priorities or not (use_dataset or capacity):
            raise DredError(
                "teacher.buffer needs at least one priority, and a dataset or some capacity"
            )
        if admit_by is not None and admit_by not in self.names:
            raise DredError(
                "unknown priority "
                f"teacher.buffer.admit_by={admit_by}{suggestion(admit_by, self.names)}"
            )
        self.admit_column = -1 if admit_by is None else self.names.index(admit_by)
        self.capacity, self.admit_above, self.smoothing = capacity, admit_above, smoothing
        self.staleness, self.staleness_support = staleness, staleness_support
        self.solved_only, self.use_dataset = admit == "solved", use_dataset
        self.store = LevelStore(train_levels[:0], len(self.priorities))
        self.permanent = 0
        self.copies: Array | None = None
        """[permanent]: how often the data have each level, unless they have each once."""
        self.draws, self.unseen_first = 0, unseen_first
        self.add(train_levels if use_dataset else train_levels[:0])

    def add(self, levels: Levels) -> None:
        """More levels of the dataset. They go after its others, and before the generated ones."""
        store, held = self.store, self.permanent
        rows = store.find(levels.ids)
        new = levels[rows < 0].distinct() if (rows >= 0).any() else levels.distinct()
        added = LevelStore(new.with_info(origin="dataset", depth=0), len(self.priorities))
        if len(store):
            adopted = np.unique(rows[rows >= held])  # generated before the data had them
            store["origin"][adopted] = "dataset"
            others = np.setdiff1d(np.arange(held, len(store)), adopted)
            firsts = np.concatenate([np.arange(held), adopted, len(store) + np.arange(len(new))])
            store.append(added, np.arange(len(new)))
            store.reorder(np.concatenate([firsts, others]))
            self.permanent = len(firsts)
        else:
            self.store, self.permanent = added, len(added)
        if self.permanent < held + len(levels) or self.copies is not None:
            copies = np.bincount(self.store.find(levels.ids), minlength=self.permanent)
            copies[:held] += 1 if self.copies is None else self.copies
            self.copies = copies

    @cached_property
    def needs(self) -> frozenset[str]:
        return frozenset().union(*(p.scorer.needs for p in self.priorities if p.scorer))

    def do_without_critic(self) -> None:
        """Put `learnability` in place of each score that needs a critic's values."""
        self.priorities = [
            replace(old, score="learnability") if old.scorer and old.scorer.needs else old
            for old in self.priorities
        ]
        self.needs = frozenset()

    @property
    def fill(self) -> float:
        """The share of the room for generated levels that is taken."""
        return (len(self.store) - self.permanent) / self.capacity if self.capacity else 1.0

    def _span(self, support: Support) -> slice:
        first = self.permanent if support == "generated" else 0
        return slice(first, self.permanent if support == "dataset" else len(self.store))

    def weights(self, progress: float) -> Array:
        """Each priority's share of the mixture. One with no levels to draw has none."""
        spans = [self._span(priority.support) for priority in self.priorities]
        weights = np.array(
            [
                p.weight_at(progress) * (s.stop > s.start)
                for p, s in zip(self.priorities, spans, strict=True)
            ]
        )
        return weights / weights.sum() if weights.any() else weights

    def mixture(self, progress: float) -> Array:
        weights = self.weights(progress)
        mixed = np.full(len(self.store), 0.0 if weights.any() else 1 / len(self.store))
        for column, (priority, weight) in enumerate(zip(self.priorities, weights, strict=True)):
            if weight:
                span = self._span(priority.support)
                mixed[span] += weight * priority.probabilities(self.store["scores"][span, column])
        if self.unseen_first and (unseen := self.store["played"] == 0).any():
            mixed = (1 - unseen.mean()) * mixed + unseen / len(unseen)
        if self.copies is not None and (own := mixed[: self.permanent]).any():
            own *= self.copies * own.sum() / (own @ self.copies)
        return mixed

    def probabilities(self, mixture: Array) -> Array:
        """The distribution of the next draw."""
        span = self._span(self.staleness_support)
        ages = self.draws - self.store["last_drawn"][span]
        if not len(ages):
            return mixture
        total = (1 - self.staleness) * mixture
        total[span] += self.staleness * (ages / ages.sum() if ages.any() else 1 / len(ages))
        return total

    def source(self, mixture: Array, rng: np.random.Generator) -> "Draws":
        span = self._span(self.staleness_support)
        oldest = self.store["last_drawn"][span].min(initial=self.draws)
        stream = rng.integers(0, 2**63 - 1, 1)
        return Draws(self, np.cumsum(mixture), span.start, span.stop, oldest, stream)

    def record(self, episodes: Episodes) -> None:
        self.store.record(episodes, self.priorities, self.smoothing)

    def admit(self, levels: Levels, episodes: Episodes, progress: float) -> int:
        """Offer levels with the episodes played on them; return how many entered.

        One that is stored already has its scores brought up to date instead.
        """
        self.record(episodes)
        levels = levels.distinct()
        offered = LevelStore(levels[self.store.find(levels.ids) < 0], len(self.priorities))
        offered.record(episodes, self.priorities, self.smoothing)
        offered["last_drawn"][:] = self.draws
        scores = offered["scores"][:, self.admit_column]
        waiting = np.argsort(-scores, kind="stable")
        if self.solved_only:
            waiting = waiting[offered["ever_solved"][waiting]]
        if self.admit_above is not None:
            waiting = waiting[scores[waiting] > self.admit_above]
        room = self.capacity + self.permanent - len(self.store)
        entering, waiting = waiting[:room], waiting[room:]
        if len(entering):
            self.store.append(offered, entering)
        if not len(waiting) or not self.capacity:
            return len(entering)
        # New levels are taken best first, and each competes with the least likely level that is
        # left. Of equally likely ones, that is the one with the lowest score.
        held = self.store["scores"][:, self.admit_column]
        chance = self.probabilities(self.mixture(progress))[self.permanent :]
        pairs = min(len(waiting), len(chance))
        least = np.flatnonzero(chance <= np.partition(chance, pairs - 1)[pairs - 1])
        victims = (
            self.permanent
            + least[np.lexsort((held[self.permanent + least], chance[least]))][:pairs]
        )
        wins = int(np.logical_and.accumulate(scores[waiting[:pairs]] >= held[victims]).sum())
        self.store.replace(victims[:wins], offered, waiting[:wins])
        return len(entering) + wins

    def state_dict(self) -> State:
        counts = {"draws": self.draws, "permanent": self.permanent, "copies": self.copies}
        return {"store": self.store.state_dict(), **counts}

    def load_state_dict(self, state: State) -> None:
        self.store.load_state_dict(state["store"])
        self.draws = state["draws"]
        self.permanent = state.get("permanent", self.permanent)
        self.copies = state.get("copies")


class Draws:
    """Draws for one rollout: the mixture stays fixed, and staleness moves with every draw.

    Rows `first` to `stop` can be stale. None was last drawn before `oldest`, which was found at
    draw number `found`.
    """

    def __init__(
        self,
        buffer: ReplayBuffer,
        cumulative: Array,
        first: int,
        stop: int,
        oldest: int,
        stream: Array,
        found: int | None = None,
    ):
        self.buffer, self.cumulative, self.stream = buffer, cumulative, Stream(stream)
        self.first, self.stop, self.oldest = first, stop, int(oldest)
        self.found = buffer.draws if found is None else found

    def __call__(self, n: int) -> Levels:
        buffer, first, count = self.buffer, self.first, self.stop - self.first
        # Single numbers come out of a memoryview several times faster than out of an array.
        cumulative, last_drawn = self.cumulative.data, buffer.store["last_drawn"].data
        staleness, uniform, rows = buffer.staleness * (count > 0), self.stream.__next__, []
        for draws in range(buffer.draws, buffer.draws + n):
            if uniform() < staleness:
                if draws - self.found > 256 + 8 * count:  # or ever more tries would be rejected
                    self.oldest, self.found = min(last_drawn[first : self.stop]), draws
                # Rejection sampling draws in proportion to age without a pass over the buffer.
                row, longest = first + int(uniform() * count), draws - self.oldest
                while count > 1 and uniform() * longest > draws - last_drawn[row]:
                    row = first + int(uniform() * count)
            else:
                row = bisect_left(cumulative, uniform() * cumulative[-1])
            last_drawn[row] = draws + 1
            rows.append(row)
        buffer.draws += n
        return buffer.store.levels(np.array(rows, np.int64))

    def state_dict(self) -> State:
        state = vars(self) | {"stream": self.stream.state}
        return {name: value for name, value in state.items() if name != "buffer"}
