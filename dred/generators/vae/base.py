"""What every level VAE offers, and the pieces that those of grids share."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from dred.core.protocols import Domain, Gridded, require
from dred.grids.symmetry import random_symmetry
from dred.support.errors import DredError
from dred.support.types import Array

MASKED = -1e9


class LevelVAE(nn.Module, ABC):
    """Levels go in and come out as the domain's arrays [n, ...]; latent vectors are [n, latent]."""

    latent: int
    samples_directly = False
    """True for a model with `fit(levels, rng)`, whose new levels come from its prior."""

    @abstractmethod
    def encode(self, levels: Array) -> tuple[Tensor, Tensor]:
        """The posterior's means and standard deviations."""

    @abstractmethod
    def loss(self, levels: Array, z: Tensor, kl: Tensor) -> Tensor:
        """The training loss, given a posterior sample and each dimension's KL from the prior."""

    @abstractmethod
    def decode(self, z: Tensor, rng: np.random.Generator) -> Array:
        """A well-formed level for any `z`, though perhaps not a solvable one."""

    def study(self, levels: Array, turned: bool) -> None:
        """Note what can be counted in the training levels, which may be `turned` in training."""

    def augment(self, levels: Array, rng: np.random.Generator) -> Array:
        """Each level under a random symmetry of the domain."""
        return levels

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(np.ascontiguousarray(array), device=next(self.parameters()).device)


class GridVAE(LevelVAE):
    """A VAE that decodes floors and obstacles, and then puts one goal and one start on floors."""

    def __init__(self, domain: Domain):
        super().__init__()
        gridded = require(domain, Gridded, "this VAE")
        self.schema = gridded.grid
        if self.schema.singles:
            raise DredError(f"this VAE cannot place the objects of {domain.name}: use vae=grid")
        user = "this VAE, unlike vae=grid,"
        self.start_code = self.schema.code_of("start", user)
        self.goal_code = self.schema.code_of("goal", user)
        self.floor_code = self.schema.code_of("floor", user)
        self.height, self.width = self.schema.interior_shape(gridded.shape)
        self.cells = self.height * self.width
        self.terrain = np.array(list(self.schema.tiles.values()), np.uint8)
        self.is_floor = np.isin(self.terrain, self.schema.floors)

    def augment(self, levels: Array, rng: np.random.Generator) -> Array:
        return self.schema.framed(random_symmetry(self.schema.unpadded(levels), rng))

    def draw_terrain(self, logits: Array, navigable: Array, rng: np.random.Generator) -> Array:
        """Tile codes [n, cells] from `logits` [n, cells, tiles], floors just where `navigable`."""
        return np.asarray(self.terrain[draw(logits, navigable[..., None] == self.is_floor, rng)])


def numbers(tensor: Tensor) -> Array:
    """A decoder's output as finite numbers, even for an absurd latent vector."""
    return tensor.nan_to_num(0.0).clamp(-1e4, 1e4).cpu().numpy()


def draw(logits: Array, allowed: Array, rng: np.random.Generator) -> Array:
    """A softmax draw along the last axis, among the `allowed` entries."""
    noise = np.log(rng.standard_exponential(logits.shape, np.float32) + np.float32(1e-30))
    return np.asarray(np.where(allowed, logits - noise, -np.inf).argmax(-1))
