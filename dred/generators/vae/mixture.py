"""The Gaussian mixture of a table's rows, in a VAE's place."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dred.core.protocols import Bounded, Domain, require
from dred.core.spaces import blanked
from dred.generators.mixture import GroupedMixture, Mixture, fit_mixture
from dred.generators.vae.base import LevelVAE
from dred.generators.vae.vector import legaliser
from dred.support.types import Array, Count, State


class TableMixture(LevelVAE):
    """Up to `most_gaussians`, fitted and sampled by `dred.generators.mixture`."""

    samples_directly = True
    mixture: Mixture | GroupedMixture

    def __init__(self, domain: Domain, most_gaussians: Count):
        super().__init__()
        self.space = require(domain, Bounded, "this generator")
        self.legal, self.most_gaussians = legaliser(self.space), most_gaussians
        numbers = np.ones(self.space.bounds.shape[1], bool)
        self.ordered = getattr(self.space, "ordered", numbers)
        self.log = getattr(self.space, "logarithmic", ~numbers)

    def fit(self, levels: Array, rng: np.random.Generator) -> None:
        rows = blanked(self.space, levels)
        self.mixture = fit_mixture(rows, self.ordered, self.log, rng, self.most_gaussians)
        self.latent = self.mixture.latent

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(np.ascontiguousarray(array))

    def state_dict(self, *_: Any, **__: Any) -> State:  # type: ignore[override]
        return {name: self.tensor(held) for name, held in self.mixture.arrays().items()}

    def load_state_dict(self, state_dict: Mapping[str, Any], *_: Any, **__: Any) -> Any:
        arrays = {name: tensor.numpy() for name, tensor in state_dict.items()}
        self.mixture = GroupedMixture.of(arrays) if "groups" in arrays else Mixture.of(arrays)
        self.latent = self.mixture.latent

    def decode(self, z: Tensor, rng: np.random.Generator) -> Array:
        return self.legal(self.mixture.decode(z.nan_to_num().numpy())) + 0

    def encode(self, levels: Array) -> tuple[Tensor, Tensor]:
        mean = self.tensor(self.mixture.encode(blanked(self.space, levels))).float()
        return mean, torch.zeros_like(mean)

    def loss(self, levels: Array, z: Tensor, kl: Tensor) -> Tensor:
        raise TypeError("a mixture is fitted by `fit`, not by gradient descent")
