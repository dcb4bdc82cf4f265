"""What a critic makes of the steps that were played."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from dred.core.playing import agent_rows
from dred.core.protocols import Simulator, Step
from dred.nn.actor_critic import ActorCritic
from dred.nn.inference import Stepper
from dred.nn.kernels.advantages import gae
from dred.support.types import Array


@dataclass(frozen=True)
class Assessor:
    network: ActorCritic
    agents: int
    gamma: float
    gae_lambda: float
    bootstrap_time_limit: bool

    def rewards(self, step: Step, simulator: Simulator, memory: Array, forward: Stepper) -> Array:
        """[rows]: what each agent learns from, with the value of an episode that time cut short."""
        rewards = step.reward.repeat(self.agents) if step.shaped is None else step.shaped
        rewards = rewards.astype(np.float64)
        if self.bootstrap_time_limit and (cut := step.truncated & ~step.terminated).any():
            rows = agent_rows(np.flatnonzero(cut), self.agents)
            rewards[rows] += self.gamma * forward(simulator.observe()[rows], memory[rows])[1]
        return rewards

    def assess(
        self,
        names: Collection[str],
        outputs: Array,
        values: Array,
        rewards: Array,
        ended: Array,
        last_values: Array,
    ) -> tuple[Array, dict[str, Array]]:
        """Advantages [T, rows], and the named signals [T, slots] as means over the agents."""
        ends = ended.repeat(self.agents, 1)
        advantages, errors = gae(rewards, values, ends, last_values, self.gamma, self.gae_lambda)
        known = {"value": values, "advantage": advantages, "td_error": errors}
        found = {
            name: known[name] if name in known else self.network.distribution.signal(name, outputs)
            for name in sorted(names)
        }
        return advantages, {name: s.reshape(*ended.shape, -1).mean(2) for name, s in found.items()}
