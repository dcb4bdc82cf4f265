"""Domain randomisation."""

from copy import deepcopy

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Lesson, LevelGenerator
from dred.curriculum.teachers.generating import restore, state_of
from dred.support.types import Array, State, Stats

# A generator's distribution is reported as a sample of this size.
_SAMPLE = 512


class RandomTeacher:
    """Learns on a new level in every episode."""

    needs: frozenset[str] = frozenset()

    def __init__(self, rng: np.random.Generator, generator: LevelGenerator):
        self.rng, self.generator = rng, generator

    def ask(self, progress: float) -> Lesson:
        return Lesson()

    def draw(self, n: int) -> Levels:
        return self.generator.generate(n, self.rng)

    def tell(self, episodes: Episodes) -> Stats:
        return {}

    def distribution(self) -> tuple[Levels, Array]:
        state = deepcopy(state_of(self.generator))
        try:
            levels = self.generator.generate(_SAMPLE, np.random.default_rng(0))
        finally:
            restore(self.generator, state)
        return levels, np.full(_SAMPLE, 1 / _SAMPLE)

    def state_dict(self) -> State:
        return {"rng": self.rng.bit_generator.state, "generator": state_of(self.generator)}

    def load_state_dict(self, state: State) -> None:
        self.rng.bit_generator.state = state["rng"]
        restore(self.generator, state["generator"])
