"""The model of tiles, in a VAE's place."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy.special import ndtr, ndtri
from torch import Tensor

from dred.core.protocols import Domain, Gridded, require
from dred.generators.tiles.model import STUDIED, TileModel
from dred.generators.vae.base import LevelVAE
from dred.grids.census import Census
from dred.support.types import Array, State

_TRIES = 4


class GridTiles(LevelVAE):
    """A `TileModel` of a world's grids. A latent vector only picks the training level that gives
    a new one its size and its numbers of tiles.
    """

    latent, samples_directly = 1, True
    model: TileModel
    examples: Array

    def __init__(self, domain: Domain):
        super().__init__()
        self.schema = require(domain, Gridded, "this generator").grid
        self.turned = False

    def study(self, levels: Array, turned: bool) -> None:
        self.turned = turned

    def fit(self, levels: Array, rng: np.random.Generator) -> None:
        self.examples = rng.permutation(levels)[: STUDIED // levels[0].size + 1]
        # As pieces, they are never drawn twice in a level, however small the levels are.
        census = Census.of(self.examples, (*self.schema.singles, *self.schema.ends.values()))
        self.model = TileModel(census, int(rng.integers(2**31))).fit(self.examples, self.turned)

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(np.array(array))

    def state_dict(self, *_: Any, **__: Any) -> State:  # type: ignore[override]
        arrays = self.model.state_dict() | {"examples": self.examples}
        return {name: self.tensor(held) for name, held in arrays.items()}

    def load_state_dict(self, state_dict: Mapping[str, Any], *_: Any, **__: Any) -> Any:
        arrays = {name: tensor.numpy() for name, tensor in state_dict.items()}
        self.model, self.examples = TileModel.from_state(arrays), arrays["examples"]

    def decode(self, z: Tensor, rng: np.random.Generator) -> Array:
        rows = (ndtr(z[:, 0].nan_to_num().double().numpy()) * len(self.examples)).astype(int)
        like = self.examples.take(rows, 0, mode="clip").repeat(_TRIES, 0)
        made = self.model.sample(like, rng)
        # From few levels it learns their amount of wall only roughly, so the nearest try is kept.
        gaps = np.abs(self._counts(made) - self._counts(like)).sum(1).reshape(-1, _TRIES)
        return made[_TRIES * np.arange(len(z)) + gaps.argmin(1)]

    def encode(self, levels: Array) -> tuple[Tensor, Tensor]:
        """Picks the training level whose numbers of tiles are nearest."""
        known = self._counts(self.examples)
        rows = np.array([np.abs(known - own).sum(1).argmin() for own in self._counts(levels)])
        mean = self.tensor(ndtri((rows[:, None] + 0.5) / len(known))).float()
        return mean, torch.zeros_like(mean)

    def _counts(self, levels: Array) -> Array:
        return np.stack([(levels == code).sum((1, 2)) for code in self.schema.codes], 1)

    def loss(self, levels: Array, z: Tensor, kl: Tensor) -> Tensor:
        raise TypeError("the model of tiles is fitted by `fit`, not as a VAE")
