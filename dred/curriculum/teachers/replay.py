"""The level-replay teacher behind PLR, ACCEL and DRED."""

from typing import Literal

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Domain, Lesson, LevelGenerator
from dred.curriculum.buffer import Draws, ReplayBuffer
from dred.curriculum.teachers.cycles import Cycling, restore, state_of
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Array, Count, Fraction, State, Stats

_SCORING_BATCH = 2048
# Replay stops waiting for `min_fill` after so many cycles that found almost nothing new.
_PATIENCE = 10
_FRUITLESS = 30
_PLAIN = ("unscored", "replays", "progress", "barren", "phase", "stats")


class ReplayTeacher(Cycling):
    """Each cycle either explores, or replays and then proposes.

    Args:
        explorer: makes the new levels of a cycle that does not replay.
        generator: makes proposals after every `propose_every` replay updates.
        parents: what the generator gets of the levels just replayed: this many, or the whole batch.
        schedule: `proportionate` caps the replay chance at the share of the buffer that is full.
        min_fill: without a dataset, replay waits until the buffer is this full, or until the
            explorer has run out of new levels.
        scoring_episodes: episodes played on a new level to judge it.
    """

    def __init__(
        self,
        domain: Domain,
        rng: np.random.Generator,
        buffer: ReplayBuffer,
        proposals: Count,
        propose_every: Count = 1,
        scoring_episodes: Count = 2,
        explorer: LevelGenerator | None = None,
        generator: LevelGenerator | None = None,
        parents: Count | Literal["batch"] | None = None,
        replay_chance: Fraction = 1.0,
        schedule: Literal["fixed", "proportionate"] = "fixed",
        min_fill: Fraction = 0.5,
    ):
        if replay_chance == 0:
            raise DredError("teacher.replay_chance=0 would never learn: use method=dr for that")
        if explorer is None and (replay_chance < 1 or not buffer.permanent):
            raise DredError(
                "teacher.explorer is needed when there is no dataset, or replay_chance is below 1"
            )
        self.domain, self.rng, self.buffer = domain, rng, buffer
        self.proposals, self.propose_every, self.scoring_episodes = (
            proposals,
            propose_every,
            scoring_episodes,
        )
        self.explorer, self.generator, self.parents = explorer, generator, parents
        self.replay_chance, self.schedule, self.min_fill = replay_chance, schedule, min_fill
        self.unscored = buffer.permanent * self._tries_data
        """How many of the dataset's levels, the last ones, still need a first score."""
        self.replays, self.progress, self.barren = 0, 0.0, 0
        self.phase: Literal["between", "dataset", "replay", "offer"] = "between"
        self.offered = Levels.none()
        self.draws: Draws | None = None
        self.stats: Stats = {}
        self.warns = True
        """Whether it is yet to give its `diagnosis` as a warning. A curriculum does that for it."""

    @property
    def needs(self) -> frozenset[str]:
        needs = self.buffer.needs
        return needs | {"advantage"} if isinstance(self.parents, int) else needs

    @property
    def reads_scores(self) -> bool:
        return any(priority.scorer for priority in self.buffer.priorities)

    @property
    def _tries_data(self) -> bool:
        return self.reads_scores and not self.buffer.unseen_first

    def do_without_critic(self) -> None:
        self.buffer.do_without_critic()
        self.parents = "batch" if isinstance(self.parents, int) else self.parents

    def add(self, levels: Levels) -> None:
        held = self.buffer.permanent
        self.buffer.add(levels)
        self.unscored += (self.buffer.permanent - held) * self._tries_data
        self.draws = None

    def ask(self, progress: float) -> Lesson:
        if self.phase != "offer":
            self.progress = progress
            if self.unscored:
                self.phase = "dataset"
                first = self.buffer.permanent - self.unscored
                levels = self.buffer.store.levels(first + np.arange(self.unscored)[:_SCORING_BATCH])
                return Lesson(levels.repeat(self.scoring_episodes), last=False)
            if self.explorer is None or self.rng.random() < self._chance_of_replay():
                self.phase = "replay"
                self._prepare_draws()
                return Lesson(last=not self._proposes_after(self.replays + 1))
            self.phase, self.offered = "offer", self.explorer.generate(self.proposals, self.rng)
        return Lesson(self.offered.distinct().repeat(self.scoring_episodes))

    def draw(self, n: int) -> Levels:
        if self.explorer is not None and not len(self.buffer.store):
            return self.explorer.generate(n, self.rng)
        return (self.draws or self._prepare_draws())(n)

    def tell(self, episodes: Episodes) -> Stats:
        phase, self.phase = self.phase, "between"
        if phase == "offer":
            return self._admit(episodes)
        self.buffer.record(episodes)
        if phase == "dataset":
            self.unscored = max(0, self.unscored - _SCORING_BATCH)
            return {}
        self.replays += 1
        if self.generator is not None and self._proposes_after(self.replays):
            self.phase = "offer"
            parents = None if self.parents is None else self.choose_parents(episodes)
            if parents is None or len(parents):
                self.offered = self.generator.generate(self.proposals, self.rng, parents)
        return self.stats

    def _proposes_after(self, replays: int) -> bool:
        return self.generator is not None and replays % self.propose_every == 0

    def _chance_of_replay(self) -> float:
        buffer = self.buffer
        exhausted = self.barren >= _PATIENCE
        waiting = not buffer.permanent and buffer.fill < self.min_fill and not exhausted
        if waiting or not len(buffer.store):
            return 0.0
        if self.schedule == "fixed" or exhausted:
            return self.replay_chance
        return min(self.replay_chance, buffer.fill)

    def _prepare_draws(self) -> Draws:
        buffer = self.buffer
        mixture = buffer.mixture(self.progress)
        self.stats = {
            "eta": float(buffer.weights(self.progress)[1:].sum()),
            "dataset_share": float(buffer.probabilities(mixture)[: buffer.permanent].sum()),
            "buffer_size": len(buffer.store),
        }
        self.draws = buffer.source(mixture, self.rng)
        return self.draws

    def choose_parents(self, episodes: Episodes) -> Levels:
        """The levels just replayed.

        Or those of lowest mean return minus value loss, lowest first.
        """
        if isinstance(self.parents, int):
            loss = episodes.mean_over_steps(np.abs(episodes.signals["advantage"]))
            ids, merit = episodes.mean_by_level(episodes.returns - loss)
            rows = self.buffer.store.find(ids[np.argsort(merit, kind="stable")])
            return self.buffer.store.levels(rows[rows >= 0][: self.parents])
        rows = self.buffer.store.find(self.rng.permutation(np.unique(episodes.level_ids)))
        return self.buffer.store.levels(rows[rows >= 0])

    def _admit(self, episodes: Episodes) -> Stats:
        levels, self.offered = self.offered, Levels.none()
        if not len(levels):
            return {}
        buffer, metrics = self.buffer, self.domain.metrics(levels)
        played = levels.with_info(**metrics)[np.isin(levels.ids, episodes.level_ids)]
        share = buffer.admit(played, episodes, self.progress) / len(levels)
        if not self.replays and self.barren < _PATIENCE:
            self.barren = 0 if share > 0.05 else self.barren + 1
        elif not len(buffer.store):
            raise DredError(
                "no new level enters the buffer: see teacher.buffer.admit and admit_above"
            )
        if self.warns and (message := self.diagnosis()):
            self.warns = False
            warn(message)
        return {"admission_rate": share, "solvable_share": float(metrics["solvable"].mean())}

    def diagnosis(self) -> str | None:
        """Why none of its many offers has entered the buffer, if that is so."""
        buffer, makes_levels = self.buffer, (self.generator, self.explorer) != (None, None)
        if buffer.fill or not makes_levels or self.replays < _FRUITLESS * self.propose_every:
            return None
        if buffer.solved_only:
            cause = "this method admits only those that the student solves (see solved_at)"
        elif buffer.admit_above is not None:
            cause = f"this method admits only those that score above {buffer.admit_above:g}"
        else:
            cause = "they repeat the data, or their episodes are not reported"
        return f"no generated level has entered the buffer yet: {cause}"

    def distribution(self) -> tuple[Levels, Array]:
        buffer = self.buffer
        levels = buffer.store.levels(np.arange(len(buffer.store)))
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
        if "phase" not in state:  # format 1, which was written between cycles
            self.unscored *= not state["dataset_scored"]
            self.replays, self.progress = state["replays"], state["progress"]
            return
        for name in _PLAIN:
            setattr(self, name, state[name])
        self.offered = Levels(**state["offered"])
        self.draws = state["draws"] and Draws(self.buffer, **state["draws"])
        restore(self.explorer, state["explorer"])
        restore(self.generator, state["generator"])
