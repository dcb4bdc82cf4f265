"""The replay buffer: which levels are kept, and how they are drawn."""

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.curriculum.priorities import Priority, Support
from dred.curriculum.store import LevelStore
from dred.support.components import suggestion
from dred.support.errors import DredError
from dred.support.jit import kernel
from dred.support.random import below, draw_seeds, uniform
from dred.support.types import Array, Fraction, Natural, State


class ReplayBuffer:
    """The training levels, if `use_dataset`, which stay for good; and up to `capacity` others.

    A level is drawn with probability (1 - staleness) * (the priorities' mixture) + staleness *
    P_stale, where P_stale is proportional to the draws since the level was last drawn.

    Args:
        admit_by: the priority whose scores decide admission; by default the last.
        admit_above: a score that a new level must exceed.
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
        permanent = train_levels.distinct() if use_dataset else train_levels[:0]
        self.store = LevelStore(
            permanent.with_info(origin="dataset", depth=0), len(self.priorities)
        )
        self.permanent = len(permanent)
        self.draws, self.unseen_first = 0, unseen_first

    @property
    def needs(self) -> frozenset[str]:
        return frozenset().union(*(p.scorer.needs for p in self.priorities if p.scorer))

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
        return Draws(self, np.cumsum(mixture), span.start, span.stop, oldest, draw_seeds(rng, 1))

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
        if self.admit_above is not None:
            waiting = waiting[scores[waiting] > self.admit_above]
        room = self.capacity + self.permanent - len(self.store)
        entering, waiting = waiting[:room], waiting[room:]
        if len(entering):
            self.store.append(offered, entering)
        if not len(waiting) or not self.capacity:
            return len(entering)
        # Best first, each offer meets the least likely level that is left; ties go to the lower
        # score.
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
        return {"store": self.store.state_dict(), "draws": self.draws}

    def load_state_dict(self, state: State) -> None:
        self.store.load_state_dict(state["store"])
        self.draws = state["draws"]


class Draws:
    """Draws for one rollout: the mixture stays fixed, and staleness moves with every draw.

    Rows `first` to `stop` can be stale, and none was last drawn before `oldest`.
    """

    def __init__(
        self,
        buffer: ReplayBuffer,
        cumulative: Array,
        first: int,
        stop: int,
        oldest: int,
        stream: Array,
    ):
        self.buffer, self.cumulative, self.stream = buffer, cumulative, stream.copy()
        self.first, self.stop, self.oldest = first, stop, oldest

    def __call__(self, n: int) -> Levels:
        buffer = self.buffer
        rows = _draw(
            n,
            self.cumulative,
            buffer.staleness if self.stop > self.first else 0.0,
            self.first,
            self.stop,
            buffer.store["last_drawn"],
            self.oldest,
            buffer.draws,
            self.stream,
        )
        buffer.draws += n
        return buffer.store.levels(rows)

    def state_dict(self) -> State:
        state = vars(self) | {"stream": self.stream.copy()}
        return {name: value for name, value in state.items() if name != "buffer"}


@kernel
def _draw(
    n: int,
    cumulative: Array,
    staleness: float,
    first: int,
    stop: int,
    last_drawn: Array,
    oldest: int,
    draws: int,
    stream: Array,
) -> Array:
    rows = np.empty(n, np.int64)
    for i in range(n):
        if uniform(stream) < staleness:
            # Rejection sampling draws in proportion to age without a pass over the buffer.
            row = first + below(stream, stop - first)
            while stop - first > 1 and uniform(stream) * (draws - oldest) > draws - last_drawn[row]:
                row = first + below(stream, stop - first)
        else:
            row = int(np.searchsorted(cumulative, uniform(stream) * cumulative[-1]))
        draws += 1
        last_drawn[row] = draws
        rows[i] = row
    return rows
