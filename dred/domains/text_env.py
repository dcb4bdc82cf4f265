"""One episode at a time, in text: for agents and trainers of one's own."""

import numpy as np

from dred.core.levels import Levels
from dred.core.narration import NO_MOVE, Narrated, View
from dred.core.protocols import Domain, require


class TextEnv:
    """A move is one of `narration.moves`. Any other text spends the turn."""

    def __init__(self, domain: Domain, view: View = "grid"):
        self.world, self.view = require(domain, Narrated, "a text environment"), view
        self.narration, self.simulator = self.world.narration, domain.simulator(1)

    def reset(self, level: Levels, seed: int = 0) -> str:
        self.simulator.reset(np.arange(1), level[:1], np.array([seed]))
        return self.render()

    def step(self, move: str) -> tuple[str, float, bool]:
        """The next board, the reward, and whether the episode has ended."""
        moves, move = self.narration.moves, move.strip().lower()
        step = self.simulator.step(np.array([moves.index(move) if move in moves else NO_MOVE]))
        return self.render(), float(step.reward[0]), bool(step.terminated[0] | step.truncated[0])

    def render(self) -> str:
        return self.world.describe(self.simulator.observe(), self.view)[0]
