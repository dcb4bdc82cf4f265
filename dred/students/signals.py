"""What a critic makes of the steps that were played."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from dred.core.playing import agent_rows
from dred.core.protocols import Simulator, Step
from dred.nn.actor_critic import ActorCritic
from dred.nn.inference import Stepper
from dred.nn.kernels.advantages import critic_signals
from dred.students.return_scale import ReturnScale
from dred.support.types import Array


@dataclass(frozen=True)
class Assessor:
    network: ActorCritic
    agents: int
    gamma: float
    gae_lambda: float
    bootstrap_time_limit: bool
    scale: ReturnScale | None = None

    @property
    def unit(self) -> float:
        """The task's reward that a value of 1 stands for."""
        return self.scale.value if self.scale else 1.0

    def rewards(self, step: Step, simulator: Simulator, memory: Array, forward: Stepper) -> Array:
        """[rows]: what each agent learns from, with the value of an episode that time cut short."""
        rewards = step.reward.repeat(self.agents) if step.shaped is None else step.shaped
        rewards = rewards.astype(np.float64)
        if self.bootstrap_time_limit and (cut := step.truncated & ~step.terminated).any():
            rows = agent_rows(np.flatnonzero(cut), self.agents)
            rewards[rows] += (
                self.gamma * self.unit * forward(simulator.observe()[rows], memory[rows])[1]
            )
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
        """Advantages [T, rows], and the named signals [T, slots] as means over the agents.

        The advantages are in the critic's unit, and the signals in the task's.
        """
        ends = ended.repeat(self.agents, 1)
        unit = self.unit
        known = critic_signals(
            names, rewards / unit, values, ends, last_values, self.gamma, self.gae_lambda
        )
        found = {
            name: unit * known[name]
            if name in known
            else self.network.distribution.signal(name, outputs)
            for name in sorted(names)
        }
        return known["advantage"], {
            name: s.reshape(*ended.shape, -1).mean(2) for name, s in found.items()
        }
