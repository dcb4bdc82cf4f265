"""Levels decoded from between two training levels in a VAE's latent space."""

from typing import Annotated, Literal

import numpy as np
import torch
from annotated_types import Ge
from torch import Tensor

from dred.core.levels import Levels, pad
from dred.generators.vae.base import LevelVAE
from dred.support.types import Array, State

# Beyond this cosine the great circle between two means is ill-defined, so the path is straight.
_PARALLEL = 0.955


def interpolate(first: Tensor, second: Tensor, points: int, polar: bool) -> Tensor:
    """[pairs, points, latent]: evenly spaced from `first` to `second`, ends included."""
    t = torch.linspace(0, 1, points, device=first.device)[:, None]
    first, second = first[:, None], second[:, None]
    straight = (1 - t) * first + t * second
    if not polar:
        return straight
    cosine = torch.cosine_similarity(first, second, 2)[..., None]
    angle = cosine.clamp(-_PARALLEL, _PARALLEL).acos()
    curved = (((1 - t) * angle).sin() * first + (t * angle).sin() * second) / angle.sin()
    return torch.where(cosine.abs() > _PARALLEL, straight, curved)


class Interpolator:
    """Decodes `points` levels along the path between each pair of random training levels.

    Args:
        fixed_point: decode the mean at each point instead of a sample.
        symmetries: rotate and reflect the pair first, for a VAE that was trained that way.

    If `steered` and given parents, each path starts at one of them. They are levels just
    replayed, so the student's scores decide where new ones come from. The other end is data.
    """

    def __init__(
        self,
        vae: LevelVAE,
        train_levels: Levels,
        points: Annotated[int, Ge(2)] = 6,
        interpolation: Literal["polar", "linear"] = "polar",
        fixed_point: bool = False,
        symmetries: bool = False,
        steered: bool = False,
    ):
        self.steered = steered
        self.vae, self.train_levels, self.points = vae, train_levels, points
        self.polar = interpolation == "polar"
        self.fixed_point, self.symmetries = fixed_point, symmetries

    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        if self.vae.samples_directly:
            return self.prior(n, rng)
        ends = self.train_levels.data[
            rng.integers(0, len(self.train_levels), 2 * -(-n // self.points))
        ]
        if parents is not None and self.steered:
            ends[::2] = pad(parents.data, ends.shape[1:])[np.arange(len(ends) // 2) % len(parents)]
        return self.between(self.vae.augment(ends, rng) if self.symmetries else ends, rng)[:n]

    @torch.no_grad()
    def between(self, ends: Array, rng: np.random.Generator) -> Levels:
        """The paths from each even to the next odd level of `ends`."""
        mean, std = self.vae.encode(ends)
        means = interpolate(mean[::2], mean[1::2], self.points, self.polar)
        stds = interpolate(std[::2], std[1::2], self.points, polar=False)
        return self._decode(means.flatten(0, 1), stds.flatten(0, 1), rng)

    @torch.no_grad()
    def reconstruct(self, levels: Levels, rng: np.random.Generator) -> Levels:
        return self._decode(*self.vae.encode(levels.data), rng)

    def prior(self, n: int, rng: np.random.Generator) -> Levels:
        z = self.vae.tensor(rng.standard_normal((n, self.vae.latent), np.float32))
        return Levels.of(self.vae.decode(z, rng), origin="vae", depth=0)

    def state_dict(self) -> State:
        return {name: tensor.cpu().numpy() for name, tensor in self.vae.state_dict().items()}

    def load_state_dict(self, state: State) -> None:
        self.vae.load_state_dict({name: torch.tensor(array) for name, array in state.items()})

    def _decode(self, mean: Tensor, std: Tensor, rng: np.random.Generator) -> Levels:
        z = mean
        if not self.fixed_point:
            z = mean + std * self.vae.tensor(rng.standard_normal(mean.shape, np.float32))
        return Levels.of(self.vae.decode(z, rng), origin="vae", depth=0)
