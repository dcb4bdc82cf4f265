"""Uniform sampling of the data."""

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import IdIndex, Levels
from dred.core.protocols import Lesson
from dred.support.types import Array, State, Stats


class UniformTeacher:
    needs: frozenset[str] = frozenset()

    def __init__(self, train_levels: Levels, rng: np.random.Generator):
        self.levels, self.rng = train_levels.with_info(origin="dataset", depth=0), rng

    def ask(self, progress: float) -> Lesson:
        return Lesson()

    def draw(self, n: int) -> Levels:
        return self.levels[(self.rng.random(n) * len(self.levels)).astype(np.int64)]

    def tell(self, episodes: Episodes) -> Stats:
        """A replay method's figures, so that their logs can be laid side by side."""
        return {"eta": 0.0, "dataset_share": 1.0, "buffer_size": len(self.levels)}

    def distribution(self) -> tuple[Levels, Array]:
        levels = self.levels.distinct()
        return levels, np.bincount(IdIndex(levels.ids).find(self.levels.ids)) / len(self.levels)

    def state_dict(self) -> State:
        return {"rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: State) -> None:
        self.rng.bit_generator.state = state["rng"]
