"""Rewards in units of the spread of the discounted return."""

import numpy as np

from dred.nn.normalising import Moments
from dred.support.types import Array, State


class ReturnScale:
    """Learning divides rewards by `value`, so the critic's values are in that unit."""

    def __init__(self, rows: int, gamma: float):
        self.moments, self.gamma = Moments(1), gamma
        self.running = np.zeros(rows)

    @property
    def value(self) -> float:
        """1 until the returns vary, as when no reward has come yet."""
        return float(self.moments.scale) if float(self.moments.variance) > 1e-12 else 1.0

    def add(self, rewards: Array, ended: Array) -> None:
        """Take in a rollout's [T, rows]."""
        returns = np.empty(rewards.shape)
        for t, reward in enumerate(rewards):
            returns[t] = self.gamma * self.running + reward
            self.running = returns[t] * ~ended[t]
        self.moments.add(returns)

    def state_dict(self) -> State:
        return {"moments": self.moments.state_dict(), "running": self.running.copy()}

    def load_state_dict(self, state: State) -> None:
        self.moments.load_state_dict(state["moments"])
        self.running = state["running"].copy()
