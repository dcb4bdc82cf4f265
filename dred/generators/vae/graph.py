"""The paper's graph VAE."""

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn import functional as F

from dred.core.protocols import Domain
from dred.generators.vae.base import MASKED, GridVAE, draw, numbers
from dred.grids.graphs import edges, node_classes
from dred.nn.graph import GIN, Backend
from dred.support.types import Array, Count, NonNegative


def _dense(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU())


class GraphVAE(GridVAE):
    """A GIN encoder, and a dense decoder that draws every cell, the goal and the start from z."""

    def __init__(
        self,
        domain: Domain,
        layers: Count,
        graph_width: Count,
        hidden: Count,
        latent: Count,
        tile_weight: NonNegative,
        position_weight: NonNegative,
        kl_weight: NonNegative,
        backend: Backend = "torch",
    ):
        super().__init__(domain)
        self.latent = latent
        self.tile_weight, self.position_weight = tile_weight, position_weight
        self.kl_weight = kl_weight
        self.gin = GIN(len(self.schema.codes), graph_width, layers, backend)
        self.summary = _dense(self.cells * self.gin.outputs, hidden)
        self.mean, self.std = nn.Linear(hidden, latent), nn.Linear(hidden, latent)
        self.decoder = nn.Sequential(_dense(latent, hidden), _dense(hidden, hidden))
        self.tiles = nn.Linear(hidden, self.cells * len(self.terrain))
        self.goal, self.start = nn.Linear(hidden, self.cells), nn.Linear(hidden, self.cells)
        # The tile under the start and the goal is unknown, so its target is all floors evenly.
        unknown = self.is_floor / self.is_floor.sum()
        self.targets = np.vstack([np.eye(len(self.terrain)), unknown, unknown]).astype(np.float32)

    def encode(self, levels: Array) -> tuple[Tensor, Tensor]:
        interiors = self.schema.unpadded(levels)
        features = np.eye(len(self.schema.codes), dtype=np.float32)[
            node_classes(self.schema, interiors).ravel()
        ]
        nodes = self.gin(*map(self.tensor, edges(self.schema, interiors)), self.tensor(features))
        hidden = self.summary(nodes.view(len(levels), -1))
        return self.mean(hidden), F.softplus(self.std(hidden))

    def _logits(self, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Tiles [n, tiles, nodes], goal [n, nodes] and start [n, nodes]."""
        hidden = self.decoder(z)
        return (
            self.tiles(hidden).view(len(z), -1, self.cells),
            self.goal(hidden),
            self.start(hidden),
        )

    def loss(self, levels: Array, z: Tensor, kl: Tensor) -> Tensor:
        classes = node_classes(self.schema, self.schema.interior(levels))
        codes = np.array(self.schema.codes)[classes]
        blocked, is_goal = ~self.schema.navigable(codes), codes == self.goal_code
        tiles, goal, start = self._logits(z)
        tile_loss = F.cross_entropy(tiles, self.tensor(self.targets[classes].transpose(0, 2, 1)))
        goal_loss = F.cross_entropy(
            goal.masked_fill(self.tensor(blocked), MASKED), self.tensor(is_goal.argmax(1))
        )
        start_loss = F.cross_entropy(
            start.masked_fill(self.tensor(blocked | is_goal), MASKED),
            self.tensor((codes == self.start_code).argmax(1)),
        )
        return (
            self.tile_weight * tile_loss
            + self.position_weight * (goal_loss + start_loss)
            + self.kl_weight * kl.mean()
        )

    @torch.no_grad()
    def decode(self, z: Tensor, rng: np.random.Generator) -> Array:
        tiles, goal, start = map(numbers, self._logits(z))
        tiles, rows = tiles.transpose(0, 2, 1), np.arange(len(z))
        chance = softmax(tiles, 2)[..., self.is_floor].sum(2)
        navigable = chance > 0.5
        likeliest = np.argpartition(chance, -2, 1)[:, -2:]
        navigable[rows[:, None], likeliest] = True  # room for the goal and the start
        grids = self.draw_terrain(tiles, navigable, rng)
        for logits, code in ((goal, self.goal_code), (start, self.start_code)):
            cells = draw(logits, navigable, rng)
            grids[rows, cells], navigable[rows, cells] = code, False
        return self.schema.framed(grids.reshape(-1, self.width, self.height).transpose(0, 2, 1))
