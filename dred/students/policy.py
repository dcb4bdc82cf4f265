"""A network as a policy."""

import numpy as np

from dred.core.types import Array
from dred.nn.actor_critic import ActorCritic
from dred.nn.inference import stepper


class NetworkPolicy:
    """Samples actions, or takes the likeliest.

    `outputs` and `values` are those of the last `act`.
    """

    def __init__(self, network: ActorCritic, greedy: bool = False, threads: int = 1):
        self.network, self.greedy = network, greedy
        self.step = stepper(network, threads)
        self.outputs = self.values = np.zeros(0)

    def initial_memory(self, rows: int) -> Array:
        return self.network.initial_memory(rows)

    def act(self, observations: Array, memory: Array, seeds: Array) -> tuple[Array, Array]:
        self.outputs, self.values, memory = self.step(observations, memory)
        distribution = self.network.distribution
        if self.greedy:
            return distribution.mode(self.outputs), memory
        return distribution.sample(self.outputs, seeds)[0], memory

    def representation(self, memory: Array) -> Array:
        return memory[:, : self.network.core.hidden]
