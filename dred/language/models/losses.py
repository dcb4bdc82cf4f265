"""What a language model is tuned on, and the losses of GRPO (Shao et al., 2024)."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from dred.support.types import Array

_LEAST_DEVIATION = 1e-4
_MOST_RATIO = 3.0


class Sample(NamedTuple):
    """An answer to a prompt. Only the answer's tokens get a loss.

    Attributes:
        options: if the answer is one token chosen among these, they share all the probability.
        weight: the advantage, or in imitation the sample's share.
        old, reference: the tokens' log-probabilities when they were drawn, and before any tuning.
    """

    prompt: str
    answer: tuple[int, ...]
    options: tuple[int, ...] = ()
    weight: float = 1.0
    old: tuple[float, ...] = ()
    reference: tuple[float, ...] = ()


def group_advantages(returns: Array) -> tuple[Array, Array]:
    """Advantages for `returns` [groups, episodes], and which groups vary enough to learn from."""
    deviations = returns.std(1, ddof=1, keepdims=True)
    advantages = (returns - returns.mean(1, keepdims=True)) / (deviations + 1e-6)
    return advantages, deviations[:, 0] > _LEAST_DEVIATION


@dataclass(frozen=True)
class Objective:
    """Each token's loss: GRPO's with a `clip`, and without one the weighted cross-entropy."""

    clip: float | None = None
    kl_weight: float = 0.0
    entropy_weight: float = 0.0
    temperature: float = 1.0

    def __call__(self, samples: list[Sample], log_probs: Tensor, entropies: Tensor) -> Tensor:
        """The tensors hold the samples' tokens end to end."""
        weights = log_probs.new_tensor([s.weight for s in samples for _ in s.answer])
        if self.clip is None:
            return -weights * log_probs
        old = [value for sample in samples for value in sample.old]
        ratio = (log_probs - (log_probs.new_tensor(old) if old else log_probs.detach())).exp()
        losses = -torch.min(ratio * weights, ratio.clamp(1 - self.clip, 1 + self.clip) * weights)
        losses = torch.where(weights < 0, losses.clamp(max=-_MOST_RATIO * weights), losses)
        if self.kl_weight:
            gap = log_probs.new_tensor([v for s in samples for v in s.reference]) - log_probs
            losses = losses + self.kl_weight * (gap.exp() - gap - 1)
        return losses - self.entropy_weight * entropies
