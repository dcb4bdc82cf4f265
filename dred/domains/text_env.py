"""One episode at a time, in text: for agents and trainers of one's own."""

import numpy as np

from dred.core.levels import Levels
from dred.core.narration import NO_MOVE, Narrated, View
from dred.core.protocols import Domain, require


class TextEnv:
    """One episode at a time, in text.

    Args:
        domain: one that can put its levels into words, such as `FrozenLake`.
        view: "grid" is the board, "coordinates" adds the player's and the goal's places, and
            "words" tells the neighbouring cells and the goal's direction.
    """

    def __init__(self, domain: Domain, view: View = "grid"):
        self.world, self.view = require(domain, Narrated, "a text environment"), view
        self.narration, self.simulator = self.world.narration, domain.simulator(1)

    def reset(self, level: Levels, seed: int = 0) -> str:
        """The first board of an episode on `level`, whose randomness comes from `seed`."""
        self.simulator.reset(np.arange(1), level[:1], np.array([seed]))
        return self.render()

    def step(self, move: str) -> tuple[str, float, bool]:
        """The next board, the reward, and whether the episode has ended.

        Args:
            move: one of `narration.moves`. Any other text spends the turn.
        """
        moves, move = self.narration.moves, move.strip().lower()
        step = self.simulator.step(np.array([moves.index(move) if move in moves else NO_MOVE]))
        return self.render(), float(step.reward[0]), bool(step.terminated[0] | step.truncated[0])

    def render(self) -> str:
        return self.world.describe(self.simulator.observe(), self.view)[0]
