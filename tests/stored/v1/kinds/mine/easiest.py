"""A teacher written against the released `step(play, progress)` protocol."""

import numpy as np


class Easiest:
    """Scores the training levels before each update, and learns on the best four."""

    needs = frozenset()

    def __init__(self, train_levels, rng):
        self.levels, self.rng, self.chosen = train_levels, rng, np.arange(4)

    def step(self, play, progress):
        self.chosen = np.argsort(-play(self.levels, learn=False).returns, kind="stable")[:4]
        learned = play(lambda n: self.levels[self.rng.choice(self.chosen, n)], learn=True)
        return {"finished": len(learned)}

    def distribution(self):
        return self.levels[self.chosen], np.full(4, 0.25)

    def state_dict(self):
        return {"rng": self.rng.bit_generator.state, "chosen": self.chosen}

    def load_state_dict(self, state):
        self.rng.bit_generator.state, self.chosen = state["rng"], state["chosen"]
