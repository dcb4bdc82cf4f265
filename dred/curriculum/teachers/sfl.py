"""Sampling for Learnability (Rutherford et al., 2024)."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Lesson, LevelGenerator
from dred.curriculum.outcomes import SCATTER, SOLVED, WEIGHT, summarise
from dred.curriculum.table import TRIAL, LevelTable
from dred.curriculum.teachers.generating import rewinding
from dred.curriculum.teachers.random import RandomTeacher
from dred.support.types import Array, State, Stats

if TYPE_CHECKING:
    from dred.curriculum.methods import SFL

_UNJUDGED = -np.inf  # the learnability of a level that any judged one may replace


class LearnabilityTeacher(RandomTeacher):
    """Random levels, mixed with those that are solved about half the time.

    Every `refresh_every` updates it has `candidates` new levels played `episodes` times each, and
    keeps the `keep` of highest p(1 - p), p being the solved rate. An episode of training is on one
    of those with chance `kept_share`, and otherwise on a new level.
    """

    def __init__(
        self, method: "SFL", generator: LevelGenerator, rng: np.random.Generator, table: LevelTable
    ):
        super().__init__(rng, generator)
        self.method, self.table = method, table
        self.kept = generator.generate(method.keep, rng)
        self.learnability = np.full(len(self.kept), _UNJUDGED)
        self.on_trial: Levels | None = None
        self.updates, self.refreshed = 0, False

    def ask(self, progress: float) -> Lesson:
        if self.refreshed or self.updates % self.method.refresh_every:
            return Lesson()
        with rewinding(self.rng, self.generator):
            self.on_trial = self.generator.generate(self.method.candidates, self.rng).distinct()
        return Lesson(self.on_trial.repeat(self.method.episodes), last=False)

    def draw(self, n: int) -> Levels:
        with rewinding(self.rng):
            count = self.rng.binomial(n, self.method.kept_share)
            kept = self.kept[self.rng.integers(0, len(self.kept), count)]
            return kept if count == n else Levels.concatenate([kept, super().draw(n - count)])

    def tell(self, episodes: Episodes) -> Stats:
        """A trial's levels replace those that were kept. Results that come later still compete."""
        trial, self.on_trial = self.on_trial, None
        self.refreshed = trial is not None
        self.updates += trial is None
        if trial is not None:
            self.learnability = np.full(len(self.kept), _UNJUDGED)
        if episodes.drawn_under is None or not (tried := episodes.drawn_under == TRIAL).any():
            return {}
        episodes = episodes[tried]
        ids, learnability = self._learnability(episodes, is_late=trial is None)
        trial = self.kept[:0] if trial is None else trial[np.isin(trial.ids, ids)]
        late = self.table.levels(np.setdiff1d(ids, trial.ids))[0]
        others = ~np.isin(self.kept.ids, ids)
        levels = Levels.concatenate([trial, *filter(len, [late])])
        scores = np.append(learnability[ids.searchsorted(levels.ids)], self.learnability[others])
        best = np.argsort(-scores, kind="stable")[: self.method.keep]
        if self.refreshed and len(trial):
            best = best[best < len(levels)]
        self.kept = Levels.concatenate([levels, self.kept[others]])[best]
        self.learnability = scores[best]
        return {"learnability": float(np.maximum(self.learnability, 0).mean())}

    def _learnability(self, episodes: Episodes, is_late: bool) -> tuple[Array, Array]:
        """Of each distinct level, by sorted id. Late results add to its trial's earlier ones."""
        ids, rows = np.unique(episodes.level_ids, return_inverse=True)
        outcomes = summarise(replace(episodes, firsts=None))[1]
        recent = self.table.recent(ids).after(rows, outcomes, fade=float(is_late))
        self.table.keep(recent)
        means = recent.values / recent.values[:, [WEIGHT]]
        learnability = means[:, SOLVED] * (1 - means[:, SOLVED])
        if not episodes.judged:
            learnability = means[:, SCATTER]
        if episodes.scores is not None:
            given = episodes.mean_by_level(episodes.scores)[1]
            learnability = np.where(np.isnan(given), learnability, given)
        return ids, learnability

    def distribution(self) -> tuple[Levels, Array]:
        (fresh, chances), share = super().distribution(), self.method.kept_share
        kept = np.full(len(self.kept), share / len(self.kept))
        return Levels.concatenate([self.kept, fresh]), np.append(kept, (1 - share) * chances)

    def state_dict(self) -> State:
        return super().state_dict() | {
            "kept": self.kept.state_dict(),
            "learnability": self.learnability,
            "on_trial": self.on_trial and self.on_trial.state_dict(),
            "updates": self.updates,
            "refreshed": self.refreshed,
        }

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self.kept, self.learnability = Levels(**state["kept"]), state["learnability"]
        self.on_trial = state["on_trial"] and Levels(**state["on_trial"])
        self.updates, self.refreshed = state["updates"], state["refreshed"]
