"""The level-replay teacher behind PLR, ACCEL and DRED."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from dred.core.context import Context
from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Lesson
from dred.curriculum.base import Generator, Method, Needs, generator_of
from dred.curriculum.buffer import BufferSettings, ReplayBuffer
from dred.curriculum.draws import Draws
from dred.curriculum.scores import Score
from dred.curriculum.table import TRIAL, LevelTable
from dred.curriculum.teachers.generating import restore, rewinding, state_of
from dred.support.errors import DredError
from dred.support.types import Array, Count, Fraction, State, Stats

_SCORING_BATCH = 2048
# Replay stops waiting for `min_fill` after so many cycles that found almost nothing new.
_PATIENCE = 10
_FRUITLESS = 30
_PLAIN = ("unscored", "replays", "progress", "barren", "phase", "stats")


@dataclass(frozen=True, kw_only=True)
class Replay(Method):
    """Any replay method, with all its settings, as they stand under `teacher` in a config.

    Each cycle either explores, or replays and then proposes.

    Args:
        explorer: makes the new levels of a cycle that does not replay.
        generator: makes `proposals` after every `propose_every` replay updates.
        edits: how many a generator called `edit` makes.
        parents: what the generator gets of the levels just replayed: this many, or the whole batch.
        schedule: `proportionate` caps the replay chance at the share of the buffer that is full.
        min_fill: without a dataset, replay waits until the buffer is this full, or until the
            explorer has run out of new levels.
        scoring_episodes: episodes played on a new level to judge it.
        chosen: the priorities whose scores the user chose, which stay where there is no critic.
        replay_chance: the chance that a cycle replays.
        proposals: how many new levels are made at a time.
        propose_every: the updates of replay between two batches of proposals.
        buffer: which levels are kept, and how they are drawn.
    """

    name = "replay"

    replay_chance: Fraction = 1.0
    proposals: Count
    propose_every: Count = 1
    scoring_episodes: Count = 2
    parents: Count | Literal["batch"] | None = None
    explorer: Generator | None = None
    generator: Generator | None = None
    edits: Count | None = None
    schedule: Literal["fixed", "proportionate"] = "fixed"
    min_fill: Fraction = 0.5
    buffer: BufferSettings
    chosen: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replay_chance == 0:
            raise DredError("teacher.replay_chance=0 would never learn: use method=dr for that")
        if self.explorer is None and (self.replay_chance < 1 or not self.buffer.use_dataset):
            raise DredError(
                "teacher.explorer is needed when there is no dataset, or replay_chance is below 1"
            )

    @property
    def needs(self) -> Needs:
        priorities = self.buffer.used.values()
        return Needs(
            data="required" if self.buffer.use_dataset else "unused",
            budget=any(isinstance(priority.weight, list) for priority in priorities),
            reads_scores=any(priority.scorer for priority in priorities),
            ranks_data=True,
        )

    def with_score(self, score: str | Score) -> Method:
        scored = tuple(name for name, old in self.buffer.used.items() if old.scorer)
        if not scored:
            return super().with_score(score)
        return self._rescored(scored, score, chosen=(*self.chosen, *scored))

    def without_critic(self) -> Method:
        needy = (name for name, old in self.buffer.used.items() if old.scorer and old.scorer.needs)
        names = tuple(name for name in needy if name not in self.chosen)
        is_ranked = isinstance(self.parents, int)  # by their value loss
        return self._rescored(names, "learnability", parents="batch" if is_ranked else self.parents)

    def _rescored(self, names: tuple[str, ...], score: str | Score, **changes: Any) -> "Replay":
        priorities = {name: replace(self.buffer.used[name], score=score) for name in names}
        buffer = replace(self.buffer, priorities=self.buffer.priorities | priorities)
        return replace(self, buffer=buffer, **changes)

    def build(self, context: Context, table: LevelTable) -> "ReplayTeacher":
        return ReplayTeacher(self, context, table)


class ReplayTeacher:
    def __init__(self, method: Replay, context: Context, table: LevelTable):
        self.method, self.domain, self.table = method, context.domain, table
        self.explorer, self.generator = (
            None if choice is None else generator_of(choice, context, key, method.edits)
            for key, choice in (("explorer", method.explorer), ("generator", method.generator))
        )
        self.rng = context.rng()
        self.buffer = ReplayBuffer(method.buffer, context.train_levels, table)
        scores = [priority.scorer for priority in self.buffer.priorities if priority.scorer]
        of_parents = {"advantage"} if isinstance(method.parents, int) else set()
        self.needs = frozenset(of_parents).union(*(score.needs for score in scores))
        self._tries_data = bool(scores) and not method.buffer.unseen_first
        self.unscored = self.buffer.permanent * self._tries_data
        """How many of the dataset's levels, the last ones, still need a first score."""
        self.replays, self.progress, self.barren = 0, 0.0, 0
        self.phase: Literal["between", "dataset", "replay", "offer"] = "between"
        self.offered = Levels.none()
        self.draws: Draws | None = None
        self.stats: Stats = {}

    def ask(self, progress: float) -> Lesson:
        method, buffer = self.method, self.buffer
        if self.phase == "offer":
            return Lesson(self.offered.distinct().repeat(method.scoring_episodes))
        if self.unscored:
            self.phase, self.progress = "dataset", progress
            rows = buffer.permanent - self.unscored + np.arange(self.unscored)[:_SCORING_BATCH]
            return Lesson(buffer.levels(rows).repeat(method.scoring_episodes), last=False)
        if self.barren > _PATIENCE and not len(buffer):
            raise DredError(
                "no new level enters the buffer: see teacher.buffer.admit and admit_above"
            )
        if self.explorer is not None:
            with rewinding(self.rng, self.explorer):
                if self.rng.random() >= self._chance_of_replay():
                    self.offered = self.explorer.generate(method.proposals, self.rng)
                    self.phase, self.progress = "offer", progress
                    return self.ask(progress)
        self.phase, self.progress = "replay", progress
        self._prepare_draws()
        return Lesson(last=not self._proposes_after(self.replays + 1))

    def draw(self, n: int) -> Levels:
        if self.explorer is not None and not len(self.buffer):
            return self.explorer.generate(n, self.rng)
        return (self.draws or self._prepare_draws())(n)

    def tell(self, episodes: Episodes) -> Stats:
        scored, tried = self.buffer.score(episodes), self._tried(episodes)
        proposed = self._proposals(episodes) if self.phase == "replay" else None
        # The user's code has run, and what follows cannot fail.
        self.buffer.record(scored)
        stats = dict(self.stats) if self.phase == "replay" else {}
        if len(tried):
            share = self.buffer.admit(tried, scored, self.progress) / len(tried)
            stats["admission_rate"] = share
            stats["solvable_share"] = float(tried.info["solvable"].mean())
            if not self.replays and (self.barren < _PATIENCE or not len(self.buffer)):
                self.barren = 0 if share > 0.05 else self.barren + 1
        if self.phase == "dataset":
            self.unscored = max(0, self.unscored - _SCORING_BATCH)
        self.replays += self.phase == "replay"
        self.phase = "between" if proposed is None else "offer"
        self.offered = Levels.none() if proposed is None else proposed
        return stats

    def _tried(self, episodes: Episodes) -> Levels:
        """The new levels with results here, and their metrics: the offer's, or an earlier one's."""
        parts = [self.offered[np.isin(self.offered.ids, episodes.level_ids)]]
        if episodes.drawn_under is not None:
            late = np.setdiff1d(episodes.level_ids[episodes.drawn_under == TRIAL], self.offered.ids)
            parts.append(self.table.levels(late)[0])
        if not (parts := list(filter(len, parts))):
            return Levels.none()
        levels = Levels.concatenate(parts, fill=True)
        return levels.with_info(**self.domain.metrics(levels))

    def _proposals(self, episodes: Episodes) -> Levels | None:
        if self.generator is None or not self._proposes_after(self.replays + 1):
            return None
        with rewinding(self.rng, self.generator):
            parents = None if self.method.parents is None else self.choose_parents(episodes)
            if parents is not None and not len(parents):
                return Levels.none()
            return self.generator.generate(self.method.proposals, self.rng, parents)

    def _proposes_after(self, replays: int) -> bool:
        return self.generator is not None and replays % self.method.propose_every == 0

    def _chance_of_replay(self) -> float:
        buffer, method = self.buffer, self.method
        exhausted = self.barren >= _PATIENCE
        waiting = not buffer.permanent and buffer.fill < method.min_fill and not exhausted
        if waiting or not len(buffer):
            return 0.0
        if method.schedule == "fixed" or exhausted:
            return method.replay_chance
        return min(method.replay_chance, buffer.fill)

    def _prepare_draws(self) -> Draws:
        buffer = self.buffer
        mixture = buffer.mixture(self.progress)
        self.stats = {
            "eta": float(buffer.weights(self.progress)[1:].sum()),
            "dataset_share": float(buffer.probabilities(mixture)[: buffer.permanent].sum()),
            "buffer_size": len(buffer),
        }
        self.draws = Draws.of(buffer, mixture, self.rng)
        return self.draws

    def choose_parents(self, episodes: Episodes) -> Levels:
        """The levels just replayed.

        Or those of lowest mean return minus value loss, lowest first.
        """
        if isinstance(count := self.method.parents, int):
            loss = episodes.mean_over_steps(np.abs(episodes.signals["advantage"]))
            ids, merit = episodes.mean_by_level(episodes.returns - loss)
            rows = self.buffer.find(ids[np.argsort(merit, kind="stable")])
            return self.buffer.levels(rows[rows >= 0][:count])
        rows = self.buffer.find(self.rng.permutation(np.unique(episodes.level_ids)))
        return self.buffer.levels(rows[rows >= 0])

    def diagnosis(self, judged: bool) -> str | None:
        """Why none of its many offers has entered the buffer, if that is so."""
        settings, makes_levels = self.method.buffer, (self.generator, self.explorer) != (None, None)
        is_early = self.replays < _FRUITLESS * self.method.propose_every
        if self.buffer.fill or not makes_levels or is_early:
            return None
        if settings.admit == "solved" and judged:
            cause = "this method admits only those that the student solves (see solved_at)"
        elif settings.admit_above is not None:
            cause = f"this method admits only those that score above {settings.admit_above:g}"
        else:
            cause = "they repeat the data, or their episodes are not reported"
        return f"no generated level has entered the buffer yet: {cause}"

    def distribution(self) -> tuple[Levels, Array]:
        buffer = self.buffer
        levels = buffer.levels(np.arange(len(buffer)))
        if not len(levels):
            return levels, np.zeros(0)
        return levels, buffer.probabilities(buffer.mixture(self.progress))

    def state_dict(self) -> State:
        return {name: getattr(self, name) for name in _PLAIN} | {
            "buffer": self.buffer.state_dict(),
            "rng": self.rng.bit_generator.state,
            "offered": self.offered.state_dict(),
            "draws": self.draws and self.draws.state_dict(),
            "explorer": state_of(self.explorer),
            "generator": state_of(self.generator),
        }

    def load_state_dict(self, state: State) -> None:
        self.buffer.load_state_dict(state["buffer"])
        self.rng.bit_generator.state = state["rng"]
        for name in _PLAIN:
            setattr(self, name, state[name])
        self.offered = Levels(**state["offered"])
        ids = state["buffer"]["ids"]
        added = len(self.buffer) - int((self.buffer.find(ids) >= 0).sum())
        self.unscored = min(self.unscored + added * self._tries_data, self.buffer.permanent)
        has_same_rows = np.array_equal(ids, self.buffer.ids)
        self.draws = (
            Draws(self.buffer, **state["draws"]) if state["draws"] and has_same_rows else None
        )
        restore(self.explorer, state["explorer"])
        restore(self.generator, state["generator"])
