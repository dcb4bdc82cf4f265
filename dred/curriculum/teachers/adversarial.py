"""Teachers with a learned level designer: PAIRED and minimax (Dennis et al., 2020)."""

from typing import Protocol

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Domain, Lesson, LevelGenerator, Stateful, Student
from dred.support.types import Array, Count, State, Stats


class Designer(LevelGenerator, Stateful, Protocol):
    def learn(self, rewards: Array, progress: float, rng: np.random.Generator) -> Stats:
        """Learn from a reward for each level of the last `generate`."""


def designer_rewards(student: Array, antagonist: Array | None) -> Array:
    """From returns [levels, episodes]: the regret, or with no antagonist minus the best return."""
    if antagonist is None:
        return np.asarray(-student.max(1))
    return np.asarray(np.maximum(0, antagonist.max(1) - student.mean(1)))


class AdversarialTeacher:
    """Every `design_every` updates the designer makes `levels` levels and is rewarded for them.

    Its reward comes from `episodes` whole episodes a level, played without learning. The student,
    and the antagonist if there is one, then train on those levels.
    """

    needs: frozenset[str] = frozenset()

    def __init__(
        self,
        domain: Domain,
        rng: np.random.Generator,
        designer: Designer,
        levels: Count,
        episodes: Count,
        design_every: Count,
        antagonist: Student | None = None,
    ):
        self.domain, self.rng, self.designer, self.antagonist = domain, rng, designer, antagonist
        self.episodes, self.design_every = episodes, design_every
        self.designed = designer.generate(levels, rng)
        self.updates, self.progress = 0, 0.0
        self.on_trial = self.judged = False

    def ask(self, progress: float) -> Lesson:
        self.progress = progress
        self.on_trial = not self.judged and self.updates % self.design_every == 0
        if not self.on_trial:
            return Lesson()
        self.designed = self.designer.generate(len(self.designed), self.rng)
        return Lesson(self.designed.repeat(self.episodes), last=False)

    def tell(self, episodes: Episodes) -> Stats:
        self.judged = self.on_trial
        if self.on_trial:
            return self._reward_designer(episodes)
        if self.antagonist is not None:
            self.antagonist.collect(self.draw, ())
            self.antagonist.update(self.progress)
        self.updates += 1
        return {}

    def _reward_designer(self, episodes: Episodes) -> Stats:
        """A designer learns in step with the student, so it needs the whole trial, in order."""
        trials, progress = self.designed.repeat(self.episodes), self.progress
        student = episodes.returns.reshape(-1, self.episodes)
        rival = (
            None
            if self.antagonist is None
            else self.antagonist.score(trials, ()).returns.reshape(student.shape)
        )
        rewards = designer_rewards(student, rival)
        return {
            "designer_reward": float(rewards.mean()),
            "designer_entropy": self.designer.learn(rewards, progress, self.rng)["entropy"],
            "solvable_share": float(self.domain.metrics(self.designed)["solvable"].mean()),
        }

    def draw(self, n: int) -> Levels:
        return self.designed[self.rng.integers(0, len(self.designed), n)]

    def distribution(self) -> tuple[Levels, Array]:
        return self.designed, np.full(len(self.designed), 1 / len(self.designed))

    def state_dict(self) -> State:
        return {
            "rng": self.rng.bit_generator.state,
            "designer": self.designer.state_dict(),
            "antagonist": self.antagonist and self.antagonist.state_dict(),
            "designed": self.designed.state_dict(),
            "updates": self.updates,
        }

    def load_state_dict(self, state: State) -> None:
        self.rng.bit_generator.state = state["rng"]
        self.designer.load_state_dict(state["designer"])
        if self.antagonist is not None:
            self.antagonist.load_state_dict(state["antagonist"])
        self.designed, self.updates = Levels(**state["designed"]), state["updates"]
