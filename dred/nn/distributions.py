"""Action distributions. Each reads the actor's outputs [rows, width]."""

import math

import numpy as np
import torch
from scipy.special import ndtri, softmax, xlogy
from torch import Tensor

from dred.support.jit import kernel
from dred.support.random import uniforms
from dred.support.types import Array

_LOG_ROOT_TAU = 0.5 * math.log(math.tau)


class Categorical:
    """Outputs are logits."""

    provides = frozenset({"entropy", "confidence", "margin"})

    def sample(self, outputs: Array, seeds: Array) -> tuple[Array, Array]:
        """Actions and their log-probabilities."""
        return _sample(outputs, uniforms(seeds, 1))

    def mode(self, outputs: Array) -> Array:
        return np.asarray(outputs.argmax(1))

    def judge(self, outputs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability of each action, and each row's entropy."""
        # Softmax over a short last axis is several times slower than over the first.
        log_p = outputs.T.contiguous().log_softmax(0)
        return log_p.gather(0, actions[None])[0], -(log_p.exp() * log_p).sum(0)

    def signal(self, name: str, outputs: Array) -> Array:
        p = softmax(outputs, -1)
        if name == "entropy":
            return np.asarray(-xlogy(p, p).sum(-1) / math.log(p.shape[-1]))
        p.sort(-1)
        return np.asarray(p[..., -1] if name == "confidence" else p[..., -1] - p[..., -2])


@kernel
def _sample(logits: Array, noise: Array) -> tuple[Array, Array]:
    rows, width = logits.shape
    actions, log_probs = np.zeros(rows, np.int64), np.empty(rows, np.float32)
    running = np.empty(width, np.float32)
    for i in range(rows):
        top, total = logits[i, 0], np.float32(0)
        for k in range(width):
            top = max(top, logits[i, k])
        for k in range(width):
            total += np.exp(logits[i, k] - top)
            running[k] = total
        for k in range(width - 1):
            actions[i] += running[k] < noise[i, 0] * total
        log_probs[i] = logits[i, actions[i]] - top - np.log(total)
    return actions, log_probs


class Gaussian:
    """Outputs are the means, then the log standard deviations."""

    provides = frozenset({"entropy"})

    def sample(self, outputs: Array, seeds: Array) -> tuple[Array, Array]:
        mean, log_std = np.split(outputs, 2, 1)
        noise = ndtri(uniforms(seeds, mean.shape[1])).astype(np.float32)
        return mean + noise * np.exp(log_std), -(0.5 * noise**2 + log_std + _LOG_ROOT_TAU).sum(1)

    def mode(self, outputs: Array) -> Array:
        return np.ascontiguousarray(outputs[:, : outputs.shape[1] // 2])

    def judge(self, outputs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = outputs.chunk(2, 1)
        noise = (actions - mean) * torch.exp(-log_std)
        return -(0.5 * noise**2 + log_std + _LOG_ROOT_TAU).sum(1), (
            log_std + 0.5 + _LOG_ROOT_TAU
        ).sum(1)

    def signal(self, name: str, outputs: Array) -> Array:
        return np.asarray((outputs[..., outputs.shape[-1] // 2 :] + 0.5 + _LOG_ROOT_TAU).sum(-1))
