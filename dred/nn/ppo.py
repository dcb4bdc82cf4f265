"""Proximal Policy Optimisation (Schulman et al., 2017), for students and for level designers."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from pydantic import ConfigDict
from pydantic.dataclasses import dataclass
from torch import Tensor

from dred.nn.actor_critic import ActorCritic
from dred.nn.adam import Adam
from dred.nn.distributions import Categorical
from dred.nn.encoders import DenseEncoder, SymbolLinear
from dred.nn.kernels import fused_update
from dred.nn.recurrent import as_array
from dred.support.errors import DredError
from dred.support.threads import in_parallel
from dred.support.types import Array, Count, Fraction, NonNegative, Positive, State, Stats

MEASURED = ("loss", "policy_loss", "value_loss", "entropy", "grad_norm")
# Below this many rows a piece's matrix products are too thin to be worth a thread.
_ROWS_PER_THREAD = 8


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class PPOSettings:
    lr: Positive
    anneal_lr: bool
    adam_eps: Positive
    epochs: Count
    minibatches: Count
    gamma: Fraction
    gae_lambda: Fraction
    clip: Positive
    clip_value: bool
    value_weight: NonNegative
    entropy_weight: NonNegative
    max_grad_norm: Positive
    scale_advantages: bool = True


class Rollout(NamedTuple):
    """T steps of B rows.

    `memory` [B, ...] is the one before the first step; the rest are [T, B, ...].
    """

    memory: Array
    observations: Array
    starts: Array
    actions: Array
    log_probs: Array
    values: Array
    advantages: Array


def policy_loss(
    log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: float
) -> Tensor:
    ratio = torch.exp(log_probs - old_log_probs)
    return -torch.min(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages).mean()


def value_loss(values: Tensor, old_values: Tensor, targets: Tensor, clip: float | None) -> Tensor:
    error = (values - targets).square()
    if clip is not None:
        clipped = old_values + (values - old_values).clamp(-clip, clip)
        error = torch.max(error, (clipped - targets).square())
    return 0.5 * error.mean()


def _check_finite(measured: Array | list[float]) -> None:
    if not np.isfinite(measured).all():
        raise DredError("the loss or its gradient is not finite: try a lower learning rate")


class PPO:
    """Updates a network from rollouts. Minibatches are whole sequences.

    One that works `in_background` would rather be one kernel than share the GIL among `threads`.
    """

    def __init__(
        self,
        network: ActorCritic,
        settings: PPOSettings,
        threads: int = 1,
        in_background: bool = False,
    ):
        self.network, self.settings, self.in_background = network, settings, in_background
        self.threads = threads if network.device.type == "cpu" else 1
        self.parameters: list[Tensor] = list(network.parameters())
        self.optimiser = Adam(self.parameters, settings.adam_eps)

    def update(self, rollout: Rollout, progress: float, rng: np.random.Generator) -> Stats:
        settings = self.settings
        lr = settings.lr * (1 - progress * settings.anneal_lr)
        normalised = rollout.advantages - rollout.advantages.mean()
        if settings.scale_advantages:
            normalised /= rollout.advantages.std() + 1e-5
        rows = len(rollout.memory)
        minibatches = [
            minibatch
            for _ in range(settings.epochs)
            for minibatch in np.array_split(rng.permutation(rows), min(settings.minibatches, rows))
        ]
        if (self.threads == 1 or self.in_background) and (
            problem := self._problem(rollout, normalised)
        ):
            measured = self._descend_fused(problem, minibatches, lr)
        else:
            measured = [self._descend(rollout, normalised, rows, lr) for rows in minibatches]
        if not torch.cat([parameter.flatten() for parameter in self.parameters]).isfinite().all():
            raise DredError("the weights are not finite: try a lower learning rate")
        return dict(zip(MEASURED, np.mean(measured, 0).tolist(), strict=True))

    def losses(self, rollout: Rollout, normalised: Array, rows: Array) -> Tensor:
        """The total loss on some rows, then its policy, value and entropy terms."""
        settings = self.settings

        def flat(array: Array) -> Tensor:
            return torch.as_tensor(array.take(rows, 1), device=self.network.device).flatten(0, 1)

        outputs, values = self.network(
            rollout.observations.take(rows, 1), rollout.starts.take(rows, 1), rollout.memory[rows]
        )
        log_probs, entropies = self.network.distribution.judge(outputs, flat(rollout.actions))
        old_values = flat(rollout.values)
        targets = old_values + flat(rollout.advantages)
        actor = policy_loss(log_probs, flat(rollout.log_probs), flat(normalised), settings.clip)
        critic = value_loss(
            values, old_values, targets, settings.clip if settings.clip_value else None
        )
        entropy = entropies.mean()
        total = actor + settings.value_weight * critic - settings.entropy_weight * entropy
        return torch.stack([total, actor, critic, entropy])

    def _descend(
        self, rollout: Rollout, normalised: Array, minibatch: Array, lr: float
    ) -> list[float]:
        pieces = np.array_split(
            minibatch, max(1, min(self.threads, len(minibatch) // _ROWS_PER_THREAD))
        )
        results = in_parallel(partial(self._gradients, rollout, normalised, len(minibatch)), pieces)
        losses, *gradients = (sum(parts[1:], parts[0]) for parts in zip(*results, strict=True))
        gradients = [gradient.contiguous() for gradient in gradients]
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            parameter.grad = gradient
        norm = torch.nn.utils.clip_grad_norm_(
            self.parameters, self.settings.max_grad_norm, foreach=True
        )
        measured = [*losses.tolist(), norm.item()]
        _check_finite(measured)
        self.optimiser.step(gradients, lr)
        return measured

    def _descend_fused(
        self, problem: fused_update.Problem, minibatches: list[Array], lr: float
    ) -> list[list[float]]:
        """`_descend` on each in turn."""
        order, sizes = np.concatenate(minibatches), np.array(list(map(len, minibatches)))
        adam = (self.optimiser.as_vectors(), lr, self.optimiser.eps)
        measured = fused_update.descend(problem, order, sizes, *adam, self.settings.max_grad_norm)
        _check_finite(measured)
        return list(measured.tolist())

    def _gradients(
        self, rollout: Rollout, normalised: Array, total: int, rows: Array
    ) -> list[Tensor]:
        """The losses on `rows` and their gradients, as a share of a minibatch of `total` rows."""
        if not (problem := self._problem(rollout, normalised)):
            losses = self.losses(rollout, normalised, rows) * (len(rows) / total)
            return [losses.detach(), *torch.autograd.grad(losses[0], self.parameters)]
        losses, joined = map(torch.from_numpy, fused_update.gradient(problem, rows, total))
        parts = joined.split([parameter.numel() for parameter in self.parameters])
        return [losses, *map(Tensor.view_as, parts, self.parameters)]

    def _problem(self, rollout: Rollout, normalised: Array) -> fused_update.Problem | None:
        """None unless the kernels of `fused_update` fit the network."""
        network, settings, encoder = self.network, self.settings, self.network.encoder
        if not (
            isinstance(encoder, DenseEncoder)
            and isinstance(encoder.linear, SymbolLinear)
            and network.core.fused
            and network.core.is_lstm
            and isinstance(network.actor, torch.nn.Linear)
            and isinstance(network.distribution, Categorical)
        ):
            return None
        value_clip = settings.clip if settings.clip_value else math.inf
        return fused_update.Problem(
            tuple(np.atleast_2d(as_array(parameter)) for parameter in self.parameters),
            encoder.linear.offsets,
            network.core.mixed,
            rollout.memory,
            rollout.observations,
            rollout.starts,
            (rollout.actions, rollout.log_probs, rollout.values, rollout.advantages, normalised),
            (settings.clip, value_clip, settings.value_weight, settings.entropy_weight),
        )

    def state_dict(self) -> State:
        return {"network": self.network.state_dict(), "optimiser": self.optimiser.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self.network.load_state_dict(state["network"])
        self.optimiser.load_state_dict(state["optimiser"])
