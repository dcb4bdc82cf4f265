"""Teachers that train on freshly generated levels: domain randomisation, and SFL."""

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import LevelGenerator, Play
from dred.core.types import Array, Count, Fraction, State, Stats

# A generator's distribution is reported as a sample of this size.
_SAMPLE = 512


def _sample(generator: LevelGenerator) -> tuple[Levels, Array]:
    return generator.generate(_SAMPLE, np.random.default_rng(0)), np.full(_SAMPLE, 1 / _SAMPLE)


class RandomTeacher:
    """Learns on a new level in every episode."""

    needs: frozenset[str] = frozenset()

    def __init__(self, rng: np.random.Generator, generator: LevelGenerator):
        self.rng, self.generator = rng, generator

    def step(self, play: Play, progress: float) -> Stats:
        play(lambda n: self.generator.generate(n, self.rng), learn=True)
        return {}

    def distribution(self) -> tuple[Levels, Array]:
        return _sample(self.generator)

    def state_dict(self) -> State:
        return {"rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: State) -> None:
        self.rng.bit_generator.state = state["rng"]


class LearnabilityTeacher:
    """Sampling for Learnability (Rutherford et al., 2024).

    Every `refresh_every` updates it plays `candidates` new levels `episodes` times each, and keeps
    the `keep` of highest p(1 - p), p being the solved rate. An episode of training is on one of
    those with chance `kept_share`, and otherwise on a new level.
    """

    needs: frozenset[str] = frozenset()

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
        self.rng, self.generator = rng, generator
        self.candidates, self.episodes, self.keep = candidates, episodes, keep
        self.refresh_every, self.kept_share = refresh_every, kept_share
        self.kept = generator.generate(keep, rng)
        self.updates = 0

    def step(self, play: Play, progress: float) -> Stats:
        stats = self._refresh(play) if self.updates % self.refresh_every == 0 else {}
        play(self._draw, learn=True)
        self.updates += 1
        return stats

    def _refresh(self, play: Play) -> Stats:
        levels = self.generator.generate(self.candidates, self.rng).distinct()
        solved = (
            play(levels.repeat(self.episodes), learn=False).solved.reshape(len(levels), -1).mean(1)
        )
        learnability = solved * (1 - solved)
        best = np.argsort(-learnability, kind="stable")[: self.keep]
        self.kept = levels[best]
        return {"learnability": float(learnability[best].mean())}

    def _draw(self, n: int) -> Levels:
        kept = self.kept[
            self.rng.integers(0, len(self.kept), self.rng.binomial(n, self.kept_share))
        ]
        return (
            kept
            if len(kept) == n
            else Levels.concatenate([kept, self.generator.generate(n - len(kept), self.rng)])
        )

    def distribution(self) -> tuple[Levels, Array]:
        fresh, chances = _sample(self.generator)
        kept = np.full(len(self.kept), self.kept_share / len(self.kept))
        return Levels.concatenate([self.kept, fresh]), np.concatenate(
            [kept, (1 - self.kept_share) * chances]
        )

    def state_dict(self) -> State:
        return {
            "rng": self.rng.bit_generator.state,
            "kept": self.kept.state_dict(),
            "updates": self.updates,
        }

    def load_state_dict(self, state: State) -> None:
        self.rng.bit_generator.state = state["rng"]
        self.kept, self.updates = Levels(**state["kept"]), state["updates"]
