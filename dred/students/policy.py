"""Networks as policies."""

import numpy as np
import torch

from dred.core.protocols import Policy
from dred.nn.actor_critic import ActorCritic
from dred.nn.inference import Stepper, stepper
from dred.support.errors import DredError, first_line
from dred.support.types import Array, State


def load_into(network: torch.nn.Module, weights: State) -> None:
    if not all(torch.as_tensor(weight).isfinite().all() for weight in weights.values()):
        raise DredError("some of the weights are not finite")
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        detail = first_line(RuntimeError(str(error).partition("\n")[2]))
        raise DredError(f"the weights do not fit this student's network ({detail})") from error


class NetworkPolicy:
    """Samples actions, or takes the likeliest.

    `outputs` and `values` are those of the last `act`.
    """

    def __init__(self, network: ActorCritic, greedy: bool = False, step: Stepper | None = None):
        self.network, self.greedy = network, greedy
        self.step = step or stepper(network)
        self.outputs = self.values = np.zeros(0)

    def initial_memory(self, rows: int) -> Array:
        return self.network.initial_memory(rows)

    def act(self, observations: Array, memory: Array, seeds: Array) -> tuple[Array, Array]:
        outputs, values, memory = self.step(observations, memory)
        self.outputs, self.values = outputs, values  # not read back: threads share a policy
        distribution = self.network.distribution
        if self.greedy:
            return distribution.mode(outputs), memory
        return distribution.sample(outputs, seeds)[0], memory

    def representation(self, memory: Array) -> Array:
        return memory[:, : self.network.core.hidden]


class Forgetful:
    """A policy whose memory is cleared after every `span` steps of an episode.

    In episodes far longer than any that it trained on, a recurrent policy can settle into a loop.
    Starting afresh frees it. The last column of the memory counts the steps.
    """

    def __init__(self, policy: Policy, span: int):
        self.policy, self.span = policy, span

    def initial_memory(self, rows: int) -> Array:
        return np.pad(self.policy.initial_memory(rows), ((0, 0), (0, 1)))

    def act(self, observations: Array, memory: Array, seeds: Array) -> tuple[Array, Array]:
        if (is_due := memory[:, -1:] >= self.span).any():
            memory = np.where(is_due, self.initial_memory(1), memory)
        actions, kept = self.policy.act(observations, memory[:, :-1].copy(), seeds)
        return actions, np.concatenate([kept, memory[:, -1:] + 1], 1)

    def representation(self, memory: Array) -> Array:
        return self.policy.representation(memory[:, :-1])
