"""A convolutional VAE that decodes in stages: the layout, the goal, then tiles and start."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dred.core.protocols import Domain
from dred.generators.vae.base import MASKED, GridVAE, draw, numbers
from dred.grids.paths import largest_regions
from dred.support.jit import kernel
from dred.support.types import Array, Count, NonNegative

_STYLE, _PLACE, _HINT_WIDTH = 2, 7, 16


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class StagedVAE(GridVAE):
    """The latent vector is a map at half the level's resolution, and holds the layout and goal.

    Tiles and the start are drawn afterwards, from each cell's path distance to the goal that was
    drawn. So a blend of two levels keeps the link between hints and goal that the data has, where
    a decoder that draws everything from z at once mixes the hints of two different goals.
    """

    def __init__(
        self, domain: Domain, channels: Count, latent_channels: Count, kl_weight: NonNegative
    ):
        super().__init__(domain)
        self.kl_weight = kl_weight
        self.map_shape = (latent_channels, (self.height + 1) // 2, (self.width + 1) // 2)
        self.latent = int(np.prod(self.map_shape))
        wide = 2 * channels
        self.encoder = nn.Sequential(
            _conv(len(self.schema.codes), channels),
            _conv(channels, wide, stride=2),
            _conv(wide, wide),
            nn.Conv2d(wide, 2 * latent_channels, 1),
        )
        self.coarse = nn.Sequential(
            _conv(latent_channels, wide),
            _conv(wide, wide),
            nn.Conv2d(wide, 4 * channels, 1),
            nn.PixelShuffle(2),
            nn.ReLU(),
        )
        self.fine = nn.Sequential(
            _conv(channels, channels), nn.Conv2d(channels, 2 + _STYLE, 3, padding=1)
        )
        self.hints = nn.Sequential(
            nn.Linear(_PLACE + _STYLE, _HINT_WIDTH),
            nn.ReLU(),
            nn.Linear(_HINT_WIDTH, len(self.terrain) + 1),
        )

    def encode(self, levels: Array) -> tuple[Tensor, Tensor]:
        classes = self.schema.classes(self.schema.interior(levels))
        one_hot = self.tensor(np.eye(len(self.schema.codes), dtype=np.float32)[classes])
        mean, std = self.encoder(one_hot.permute(0, 3, 1, 2)).flatten(1).chunk(2, 1)
        return mean, F.softplus(std)

    def _plan(self, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits [n, cells] of being navigable and of being the goal, and a style [n, _STYLE]."""
        maps = z.reshape(-1, *self.map_shape).contiguous(memory_format=torch.channels_last)
        maps = self.fine(self.coarse(maps)[:, :, : self.height, : self.width]).flatten(2)
        return maps[:, 0], maps[:, 1], maps[:, 2:].mean(2).tanh()

    def _hints(self, interiors: Array, style: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the tiles [n, cells, tiles] and the start [n, cells], given layout and goal."""
        distances = self.schema.tile_distances(interiors).reshape(-1, self.cells)
        places = _places(distances, self.schema.navigable(interiors).reshape(-1, self.cells))
        logits = self.hints(
            torch.cat([self.tensor(places), style[:, None].expand(-1, self.cells, -1)], 2)
        )
        return logits[..., :-1], logits[..., -1]

    def loss(self, levels: Array, z: Tensor, kl: Tensor) -> Tensor:
        schema, interiors = self.schema, self.schema.unpadded(levels)
        codes = interiors.reshape(len(levels), -1)
        navigable, is_goal = schema.navigable(codes), codes == self.goal_code
        layout, goal, style = self._plan(z)
        tiles, start = self._hints(interiors, style)

        def choice(logits: Tensor, allowed: Array, target: Array) -> Tensor:
            masked = logits.masked_fill(self.tensor(~allowed), MASKED)
            return F.cross_entropy(masked, self.tensor(target), reduction="sum")

        terrain = schema.classes(codes).astype(np.int64)
        terrain[terrain >= len(self.terrain)] = -100  # ignored: the tiles under start and goal
        total = (
            F.binary_cross_entropy_with_logits(
                layout, self.tensor(navigable).float(), reduction="sum"
            )
            + choice(goal, navigable, is_goal.argmax(1))
            + choice(tiles.transpose(1, 2), navigable[:, None] == self.is_floor[:, None], terrain)
            + choice(start, navigable & ~is_goal, (codes == self.start_code).argmax(1))
            + self.kl_weight * kl.sum()
        )
        return total / codes.size

    @torch.no_grad()
    def decode(self, z: Tensor, rng: np.random.Generator) -> Array:
        schema, rows, shape = self.schema, np.arange(len(z)), (len(z), self.height, self.width)
        layout, goal, style = self._plan(z)
        navigable = largest_regions(numbers(layout).reshape(shape) > 0).reshape(len(z), -1)
        navigable[navigable.sum(1) < 2] = True  # no room for goal and start: an empty room instead
        goals = draw(numbers(goal), navigable, rng)
        bare = np.where(navigable, np.uint8(self.floor_code), self.terrain[~self.is_floor][0])
        bare[rows, goals] = self.goal_code
        tiles, start = map(numbers, self._hints(bare.reshape(shape), style))
        grids = self.draw_terrain(tiles, navigable, rng)
        grids[rows, goals], navigable[rows, goals] = self.goal_code, False
        grids[rows, draw(start, navigable, rng)] = self.start_code
        return schema.framed(grids.reshape(shape))


@kernel
def _places(distances: Array, navigable: Array) -> Array:
    """[n, cells, _PLACE]: where each cell stands, by goal distance, among the cells of its kind."""
    n, cells = distances.shape
    out = np.zeros((n, cells, _PLACE), np.float32)
    for i in range(n):
        farthest = distances[i].max()
        counts = np.zeros((2, farthest + 1))
        for cell in range(cells):
            if distances[i, cell] > 0:
                counts[int(navigable[i, cell]), distances[i, cell]] += 1
        table = np.zeros((2, farthest + 1, _PLACE), np.float32)
        for kind in range(2):
            total, nearer = counts[kind].sum(), 0.0
            table[kind, 0, 0] = kind
            for d in range(1, farthest + 1):
                here, place = counts[kind, d], table[kind, d]
                rank = nearer + here / 2 + 0.5
                place[0], place[1] = kind, 1
                place[2], place[3] = (
                    np.log(rank / (total + 1)) + 1,
                    np.log(1 - rank / (total + 1)) + 1,
                )
                place[4], place[5] = np.log(total + 1) - 4, np.log(d) - 2
                place[6] = 4 * (nearer < total / 2 <= nearer + here)
                nearer += here
        for cell in range(cells):
            for k in range(_PLACE):
                out[i, cell, k] = table[int(navigable[i, cell]), max(distances[i, cell], 0), k]
    return out
