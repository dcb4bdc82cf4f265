"""A small VAE for levels that are vectors of bounded parameters."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dred.core.protocols import Bounded, Domain, require
from dred.generators.vae.base import LevelVAE, numbers
from dred.support.types import Array, Count


def legaliser(space: Bounded) -> Callable[[Array], Array]:
    """Takes vectors [n, parameters] to the nearest levels of `space`."""
    return partial(_nearest, space, space.bounds)


def _nearest(space: Bounded, bounds: Array, vectors: Array) -> Array:
    within = np.clip(vectors.astype(bounds.dtype), *bounds)
    return space.legal(within) if hasattr(space, "legal") else within


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, outputs))


class VectorVAE(LevelVAE):
    """Parameters are scaled to [-1, 1], and decoded as Gaussians with a learned spread."""

    def __init__(self, domain: Domain, hidden: Count, latent: Count):
        super().__init__()
        space = require(domain, Bounded, "this VAE")
        self.bounds = space.bounds
        """[2, parameters]: what it scales by. A file has its own, which its weights need."""
        size = self.bounds.shape[1]
        self.legal = legaliser(space)
        self.latent = latent
        self.encoder = _mlp(size, hidden, 2 * latent)
        self.decoder = _mlp(latent, hidden, size)
        self.log_std = nn.Parameter(torch.full((size,), -1.5))

    @property
    def _span(self) -> Array:
        low, high = self.bounds
        return np.where(high > low, high - low, 1)

    def _scaled(self, levels: Array) -> Tensor:
        return self.tensor(2 * (levels - self.bounds[0]) / self._span - 1).float()

    def encode(self, levels: Array) -> tuple[Tensor, Tensor]:
        mean, std = self.encoder(self._scaled(levels)).chunk(2, 1)
        return mean, F.softplus(std)

    def loss(self, levels: Array, z: Tensor, kl: Tensor) -> Tensor:
        error = (self.decoder(z) - self._scaled(levels)) / self.log_std.exp()
        return (0.5 * error.square() + self.log_std).sum(1).mean() + kl.sum(1).mean()

    @torch.no_grad()
    def decode(self, z: Tensor, rng: np.random.Generator) -> Array:
        scaled = rng.normal(numbers(self.decoder(z)), numbers(self.log_std.exp()))
        return self.legal(self.bounds[0] + (scaled + 1) / 2 * self._span)
