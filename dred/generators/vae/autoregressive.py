"""A VAE for any tile set. It is given no roles, only how cells are linked (`grids.links`)."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dred.core.protocols import Domain, Gridded, require
from dred.generators.vae.anatomy import find_objects
from dred.generators.vae.base import MASKED, LevelVAE, draw, numbers
from dred.grids.census import find_ground
from dred.grids.edits import editable_cells
from dred.grids.links import LINKS, MOST_OBJECTS, links
from dred.grids.symmetry import symmetries
from dred.nn.raster import Raster
from dred.nn.recurrent import as_array
from dred.support.types import Array, Count, NonNegative

_STYLE, _MAP, _COARSE = 6, 2, 4  # numbers for the whole level; for a patch; and a patch's side
_NARROW = 32
# A posterior this wide cannot hold every cell, so the decoder has to learn how tiles fit together.
_LEAST_STD = 0.25


class Plan(NamedTuple):
    """What a latent vector and a level's size say of each cell, [n, height, width, ...]."""

    inside: Array
    context: Tensor
    style: Tensor


class AutoregressiveVAE(LevelVAE):
    """Draws a size, then ground cell by cell, then each object, then the tiles cell by cell.

    Of the domain it reads the list of tile codes and the border's. Which tiles are objects and
    which are ground it finds in the data (`study`). Objects and tiles see `grids.links`, and learn
    which of those matter. Nothing is repaired or filtered.
    """

    def __init__(self, domain: Domain, width: Count, reach: Count, kl_weight: NonNegative):
        super().__init__()
        gridded = require(domain, Gridded, "this VAE")
        self.schema, self.kl_weight = gridded.grid, kl_weight
        self.sides = self.schema.interior_shape(gridded.shape)
        self.classes = classes = len(self.schema.codes)
        self.patches = tuple(-(-side // _COARSE) for side in self.sides)
        self.latent = _STYLE + _MAP * int(np.prod(self.patches))

        self.objects = nn.Buffer(torch.full((MOST_OBJECTS,), -1))
        self.optional = nn.Buffer(torch.zeros(MOST_OBJECTS, dtype=torch.bool))
        self.ground = nn.Buffer(torch.zeros(classes, dtype=torch.bool))
        self.tiles = nn.Buffer(torch.ones(classes, dtype=torch.bool))
        self.sizes = nn.Buffer(torch.ones(self.sides, dtype=torch.bool))

        self.encoder = nn.Sequential(
            nn.Conv2d(classes + 1, _NARROW, 4, 2, 1),
            nn.ReLU(),
            nn.Conv2d(_NARROW, _NARROW, 4, 2, 1),
            nn.ReLU(),
        )
        self.to_map, self.to_style = nn.Conv2d(_NARROW, 2 * _MAP, 1), nn.Linear(_NARROW, 2 * _STYLE)
        self.size = nn.Linear(_STYLE, int(np.prod(self.sides)))
        self.from_map = nn.Sequential(
            nn.Conv2d(_MAP + _STYLE, _NARROW, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(_NARROW, 8 * _COARSE**2, 1),
            nn.PixelShuffle(_COARSE),
        )
        self.edges = nn.Embedding(4 * max(self.sides), 16)
        context = 8 + _STYLE + 16
        self.layout, self.to_layout = Raster(2, reach, width), nn.Linear(context, width)
        self.placers = nn.ModuleList(
            nn.Sequential(nn.Linear(context + 9 + LINKS, _NARROW), nn.ReLU(), nn.Linear(_NARROW, 1))
            for _ in range(MOST_OBJECTS)
        )
        self.absent = nn.Linear(_STYLE + MOST_OBJECTS, MOST_OBJECTS)
        self.paint = Raster(classes, 1, _NARROW)
        self.to_paint = nn.Linear(context + 9 + LINKS, _NARROW)

    def study(self, levels: Array, turned: bool) -> None:
        cells = self._cells(levels)
        objects = find_objects(cells, self.classes)
        self.objects[: len(objects)] = self.tensor(objects)
        self.optional[: len(objects)] = self.tensor(self._places(cells).min(0) < 0)
        self.ground[:] = self.tensor(find_ground(cells, objects, self.classes))
        self.tiles[:] = self.tensor(np.isin(range(self.classes), np.setdiff1d(cells, objects)))
        self.sizes[:] = False
        self.sizes.view(-1)[self._size(cells)] = True
        if turned and self.sides[0] == self.sides[1]:
            self.sizes[:] = self.sizes | self.sizes.T

    def augment(self, levels: Array, rng: np.random.Generator) -> Array:
        turned = np.stack(symmetries(self._cells(levels)))
        cells = turned[rng.integers(0, len(turned), len(levels)), np.arange(len(levels))]
        for axis in (1, 2):  # a small level goes back to the top left corner
            empty = (cells == self.classes).all(3 - axis, keepdims=True)
            cells = np.take_along_axis(cells, np.argsort(empty, axis, kind="stable"), axis)
        return self._levels(cells)

    def encode(self, levels: Array) -> tuple[Tensor, Tensor]:
        one_hot = F.one_hot(self.tensor(self._cells(levels)), self.classes + 1).float()
        spare = (0, 0, 0, -self.sides[1] % _COARSE, 0, -self.sides[0] % _COARSE)
        found = self.encoder(F.pad(one_hot, spare).permute(0, 3, 1, 2))
        parts = (self.to_style(found.mean((2, 3))), self.to_map(found).flatten(1))
        mean, std = torch.cat([part.view(len(levels), 2, -1) for part in parts], 2).unbind(1)
        return mean, F.softplus(std - 2) + _LEAST_STD

    def loss(self, levels: Array, z: Tensor, kl: Tensor) -> Tensor:
        cells = self._cells(levels)
        size, places = self._size(cells), self._places(cells)
        plan, ground = self._plan(z, size), np.append(as_array(self.ground), False)[cells]
        layout = self.tensor(np.where(plan.inside, ground, 2))
        total = (
            self.kl_weight * kl.sum()
            + F.cross_entropy(self._size_logits(z), self.tensor(size), reduction="sum")
            + self.layout.loss(layout, self.to_layout(plan.context), self._layouts(plan))
        )
        for k in range(places.shape[1]):
            logits = self._place_logits(plan, ground, places[:, :k])
            chosen = self.tensor(places[:, k] % logits.shape[1])
            total = total + F.cross_entropy(logits, chosen, reduction="sum")
        allowed = self._paints(plan, ground, places)
        if (allowed.sum(3) > 1).any():
            tiles = self.tensor(cells).masked_fill(~allowed.any(3), self.classes)
            context = self.to_paint(self._surroundings(plan, ground, places))
            total = total + self.paint.loss(tiles, context, allowed)
        return total / cells.size

    @torch.no_grad()
    def decode(self, z: Tensor, rng: np.random.Generator) -> Array:
        def sample(raster: Raster, context: Tensor, allowed: Tensor) -> Array:
            gumbel = self.tensor(rng.gumbel(size=allowed.shape).astype(np.float32))
            return as_array(raster.sample(context, allowed, gumbel))

        def choose(logits: Tensor) -> Array:
            return draw(numbers(logits), as_array(logits != MASKED), rng)

        plan = self._plan(z, choose(self._size_logits(z)))
        ground = sample(self.layout, self.to_layout(plan.context), self._layouts(plan)) == 1
        places = np.zeros((len(z), 0), np.int64)
        for _ in self._objects:
            chosen = choose(self._place_logits(plan, ground, places))
            places = np.column_stack([places, np.where(chosen < ground[0].size, chosen, -1)])
        context = self.to_paint(self._surroundings(plan, ground, places))
        cells = sample(self.paint, context, self._paints(plan, ground, places))
        rows, objects = np.nonzero(places >= 0)
        cells.reshape(len(z), -1)[rows, places[rows, objects]] = self._objects[objects]
        return self._levels(cells)

    def _size_logits(self, z: Tensor) -> Tensor:
        return self.size(z[:, :_STYLE]).masked_fill(~self.sizes.flatten(), MASKED)

    def _plan(self, z: Tensor, size: Array) -> Plan:
        last_y, last_x = (last[:, None, None] for last in np.divmod(size, self.sides[1]))
        y, x = np.indices(self.sides)
        edges = np.stack(np.broadcast_arrays(y, x, last_y - y, last_x - x), 3)
        position = self.tensor(edges.clip(0) + max(self.sides) * np.arange(4))
        style = z[:, :_STYLE]
        patches = z[:, _STYLE:].reshape(len(z), _MAP, *self.patches)
        spread = style[..., None, None].expand(-1, -1, *self.patches)
        fine = self.from_map(torch.cat([patches, spread], 1))[..., : len(y), : y.shape[1]]
        parts = [
            fine.permute(0, 2, 3, 1),
            style[:, None, None].expand(-1, *self.sides, -1),
            F.embedding_bag(position.view(-1, 4), self.edges.weight).view(len(z), *self.sides, -1),
        ]
        return Plan(edges.min(3) >= 0, torch.cat(parts, 3), style)

    def _layouts(self, plan: Plan) -> Tensor:
        """[n, height, width, 2]: whether a cell may be off the ground, and on it."""
        kinds = torch.stack([(self.tiles & ~self.ground).any(), self.ground.any()])
        return self.tensor(plan.inside)[..., None] & kinds

    def _surroundings(self, plan: Plan, ground: Array, places: Array) -> Tensor:
        padded = np.pad(ground, ((0, 0), (1, 1), (1, 1)))
        near = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
        linked = links(ground, np.ascontiguousarray(places))
        seen = [near.reshape(*ground.shape, 9).astype(np.float32), linked]
        return torch.cat([plan.context, *map(self.tensor, seen)], 3)

    def _free(self, plan: Plan, places: Array) -> Array:
        cells = np.arange(plan.inside[0].size).reshape(self.sides)
        return plan.inside & (places[:, :, None, None] != cells).all(1)

    def _place_logits(self, plan: Plan, ground: Array, places: Array) -> Tensor:
        """[n, cells + 1]: where the next object goes. The last choice is nowhere."""
        k = places.shape[1]
        cells = self.placers[k](self._surroundings(plan, ground, places))[..., 0]
        present = F.pad(self.tensor(places >= 0).float(), (0, MOST_OBJECTS - k))
        absent = self.absent(torch.cat([plan.style, 4 * present], 1))[:, k, None]
        cells = cells.masked_fill(self.tensor(~self._free(plan, places)), MASKED)
        return torch.cat([cells.flatten(1), absent.masked_fill(~self.optional[k], MASKED)], 1)

    def _paints(self, plan: Plan, ground: Array, places: Array) -> Tensor:
        """[n, height, width, classes]: the tiles that fit each free cell's place in the layout."""
        fitting = self.tiles & (self.tensor(ground)[..., None] == self.ground)
        fitting |= self.tiles & ~fitting.any(3, keepdim=True)  # if only objects are ground
        return fitting & self.tensor(self._free(plan, places))[..., None]

    @property
    def _objects(self) -> Array:
        return as_array(self.objects[self.objects >= 0])

    def _places(self, cells: Array) -> Array:
        found = cells.reshape(len(cells), 1, -1) == self._objects[:, None]
        return np.where(found.any(2), found.argmax(2), -1)

    def _size(self, cells: Array) -> Array:
        """Each level's size, as the number of its last cell."""
        inside = cells < self.classes
        return (inside.any(2).sum(1) - 1) * self.sides[1] + inside.any(1).sum(1) - 1

    def _cells(self, levels: Array) -> Array:
        """Interiors as int64 classes, with `self.classes` past a small level's edge."""
        classes = self.schema.classes(levels).astype(np.int64)
        return self.schema.interior(
            np.where(editable_cells(self.schema, levels), classes, self.classes)
        )

    def _levels(self, cells: Array) -> Array:
        codes = np.array([*self.schema.codes, 0], np.uint8)[cells]
        if self.schema.frame is None:
            return codes
        levels = np.pad(codes, ((0, 0), (1, 1), (1, 1)))
        last_y, last_x = (s[:, None, None] + 2 for s in np.divmod(self._size(cells), self.sides[1]))
        y, x = np.indices(levels.shape[1:])
        levels[(levels == 0) & (y <= last_y) & (x <= last_x)] = self.schema.frame
        return levels
