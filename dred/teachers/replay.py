"""The level-replay teacher behind PLR, ACCEL and DRED."""

from typing import Literal

import numpy as np

from dred.core.episodes import Episodes
from dred.core.errors import DredError
from dred.core.levels import Levels
from dred.core.protocols import Domain, LevelGenerator, Play
from dred.core.types import Array, Count, Fraction, State, Stats
from dred.teachers.buffer import ReplayBuffer

_SCORING_BATCH = 2048


class ReplayTeacher:
    """Each cycle either explores, or replays and then proposes.

    Args:
        explorer: makes the new levels of a cycle that does not replay.
        generator: makes proposals after every `propose_every` replay updates.
        parents: what the generator gets of the levels just replayed: this many, or the whole batch.
        schedule: `proportionate` caps the replay chance at the share of the buffer that is full.
        min_fill: without a dataset, replay waits until the buffer is this full.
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
        self.dataset_scored = not buffer.permanent or not any(p.scorer for p in buffer.priorities)
        self.replays = 0
        self.progress = 0.0

    @property
    def needs(self) -> frozenset[str]:
        return self.buffer.needs | ({"advantage"} if isinstance(self.parents, int) else set())

    def step(self, play: Play, progress: float) -> Stats:
        self.progress = progress
        if not self.dataset_scored:
            for start in range(0, self.buffer.permanent, _SCORING_BATCH):
                rows = np.arange(start, min(start + _SCORING_BATCH, self.buffer.permanent))
                self.buffer.record(
                    play(self.buffer.store.levels(rows).repeat(self.scoring_episodes), learn=False)
                )
            self.dataset_scored = True
        if self.explorer is not None and self.rng.random() >= self._chance_of_replay():
            return self._offer(play, self.explorer.generate(self.proposals, self.rng))
        return self._replay(play)

    def _chance_of_replay(self) -> float:
        buffer = self.buffer
        if not len(buffer.store) or (not buffer.permanent and buffer.fill < self.min_fill):
            return 0.0
        return (
            self.replay_chance if self.schedule == "fixed" else min(self.replay_chance, buffer.fill)
        )

    def _replay(self, play: Play) -> Stats:
        buffer = self.buffer
        mixture = buffer.mixture(self.progress)
        stats = {
            "eta": float(buffer.weights(self.progress)[1:].sum()),
            "dataset_share": float(buffer.probabilities(mixture)[: buffer.permanent].sum()),
            "buffer_size": len(buffer.store),
        }
        episodes = play(buffer.source(mixture, self.rng), learn=True)
        buffer.record(episodes)
        self.replays += 1
        if self.generator is None or self.replays % self.propose_every:
            return stats
        parents = None if self.parents is None else self.choose_parents(episodes)
        if parents is not None and not len(parents):
            return stats
        return stats | self._offer(play, self.generator.generate(self.proposals, self.rng, parents))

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

    def _offer(self, play: Play, levels: Levels) -> Stats:
        episodes = play(levels.distinct().repeat(self.scoring_episodes), learn=False)
        return {
            "admission_rate": self.buffer.admit(levels, episodes, self.progress) / len(levels),
            "solvable_share": float(self.domain.metrics(levels)["solvable"].mean()),
        }

    def distribution(self) -> tuple[Levels, Array]:
        buffer = self.buffer
        return buffer.store.levels(np.arange(len(buffer.store))), buffer.probabilities(
            buffer.mixture(self.progress)
        ) if len(buffer.store) else np.zeros(0)

    def state_dict(self) -> State:
        return {
            "buffer": self.buffer.state_dict(),
            "rng": self.rng.bit_generator.state,
            "dataset_scored": self.dataset_scored,
            "replays": self.replays,
            "progress": self.progress,
        }

    def load_state_dict(self, state: State) -> None:
        self.buffer.load_state_dict(state["buffer"])
        self.rng.bit_generator.state = state["rng"]
        self.dataset_scored, self.replays, self.progress = (
            state["dataset_scored"],
            state["replays"],
            state["progress"],
        )
