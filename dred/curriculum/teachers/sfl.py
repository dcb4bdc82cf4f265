"""Sampling for Learnability (Rutherford et al., 2024)."""

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Lesson, LevelGenerator
from dred.curriculum.teachers.random import RandomTeacher
from dred.support.types import Array, Count, Fraction, State, Stats


class LearnabilityTeacher(RandomTeacher):
    """Random levels, mixed with those that are solved about half the time.

    Every `refresh_every` updates it has `candidates` new levels played `episodes` times each, and
    keeps the `keep` of highest p(1 - p), p being the solved rate. An episode of training is on one
    of those with chance `kept_share`, and otherwise on a new level.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        generator: LevelGenerator,
        candidates: Count,
        episodes: Count,
        keep: Count,
        refresh_every: Count,
        kept_share: Fraction,
    ):
        super().__init__(rng, generator)
        self.candidates, self.episodes, self.keep = candidates, episodes, keep
        self.refresh_every, self.kept_share = refresh_every, kept_share
        self.kept = generator.generate(keep, rng)
        self.on_trial: Levels | None = None
        self.updates, self.refreshed = 0, False

    @property
    def reads_scores(self) -> bool:
        return True

    def ask(self, progress: float) -> Lesson:
        if self.refreshed or self.updates % self.refresh_every:
            return Lesson()
        self.on_trial = self.generator.generate(self.candidates, self.rng).distinct()
        return Lesson(self.on_trial.repeat(self.episodes), last=False)

    def draw(self, n: int) -> Levels:
        count = self.rng.binomial(n, self.kept_share)
        kept = self.kept[self.rng.integers(0, len(self.kept), count)]
        return kept if count == n else Levels.concatenate([kept, super().draw(n - count)])

    def tell(self, episodes: Episodes) -> Stats:
        levels, self.on_trial = self.on_trial, None
        self.refreshed = levels is not None
        if levels is None:
            self.updates += 1
            return {}
        outcomes = episodes.solved if episodes.judged else episodes.returns
        mean = episodes.on_each(levels, outcomes, missing=0.0)
        learnability = mean * (1 - mean)
        if not episodes.judged:
            learnability = episodes.on_each(levels, outcomes**2, missing=0.0) - mean**2
        if episodes.scores is not None:
            given = episodes.on_each(levels, episodes.scores, missing=np.nan)
            learnability = np.where(np.isnan(given), learnability, given)
        best = np.argsort(-learnability, kind="stable")[: self.keep]
        self.kept = levels[best]
        return {"learnability": float(learnability[best].mean())}

    def distribution(self) -> tuple[Levels, Array]:
        fresh, chances = super().distribution()
        kept = np.full(len(self.kept), self.kept_share / len(self.kept))
        mixed = np.concatenate([kept, (1 - self.kept_share) * chances])
        return Levels.concatenate([self.kept, fresh]), mixed

    def state_dict(self) -> State:
        return super().state_dict() | {
            "kept": self.kept.state_dict(),
            "on_trial": self.on_trial and self.on_trial.state_dict(),
            "updates": self.updates,
            "refreshed": self.refreshed,
        }

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self.kept, self.updates = Levels(**state["kept"]), state["updates"]
        self.on_trial = Levels(**state["on_trial"]) if state.get("on_trial") else None
        self.refreshed = state.get("refreshed", False)
