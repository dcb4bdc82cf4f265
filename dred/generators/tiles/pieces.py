"""A model of where pieces stand: one at a time, given the terrain and those placed before."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dred.grids.reach import OF_CELL, OF_KIND, reach
from dred.support.types import Array

_WIDTH, _BLOCKS = 32, 3
_ASTRAY, _TAKEN = -1e3, -1e6  # a piece leaves its own terrain only if that is full


class Pieces(nn.Module):
    """`terrain` is as `Terrain` has it, and `pieces` [n, height, width] hold a kind from 1, or 0.

    The kinds are placed in turn, each on its class in `beneath`, and one kind's in any order.
    """

    def __init__(self, is_ground: Array, beneath: Array):
        super().__init__()
        self.is_ground, self.beneath = is_ground, beneath
        self.kinds = kinds = len(beneath)
        self.first = nn.Linear(len(is_ground) + 1 + kinds + OF_CELL + kinds * OF_KIND, _WIDTH)
        self.turn = nn.Linear(3 * kinds, _WIDTH)
        self.blocks = nn.ModuleList(nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1) for _ in range(_BLOCKS))
        self.whole = nn.Linear(_WIDTH, _WIDTH)
        self.last = nn.Sequential(
            nn.ReLU(), nn.Linear(_WIDTH, 2 * _WIDTH), nn.ReLU(), nn.Linear(2 * _WIDTH, kinds)
        )

    def forward(self, terrain: Array, pieces: Array, left: Array) -> Tensor:
        """[n, cells]: log chances for the next piece, with `left` [n, kinds] still to place."""
        kind, ground = (left > 0).argmax(1), self.is_ground[terrain] | (pieces > 0)
        seen = [
            terrain[..., None] == np.arange(len(self.is_ground)),
            ground[..., None],
            pieces[..., None] == np.arange(self.kinds) + 1,
            reach(ground, pieces, self.kinds),
        ]
        is_next = kind[:, None] == np.arange(self.kinds)
        turn = np.concatenate([is_next, is_next & (left == 1), np.log1p(left)], 1, dtype=np.float32)
        inside = torch.from_numpy(terrain > 0)[:, None]
        cells = self.first(torch.from_numpy(np.concatenate(seen, 3, dtype=np.float32)))
        cells = (cells + self.turn(torch.from_numpy(turn))[:, None, None]).permute(0, 3, 1, 2)
        for number, block in enumerate(self.blocks):
            active = cells.relu() * inside
            cells = cells + block(active)
            if number == _BLOCKS - 1:
                cells = cells + self.whole(active.amax((2, 3)))[..., None, None]
        logits = self.last(cells.permute(0, 2, 3, 1))[np.arange(len(kind)), :, :, kind]
        is_astray = terrain != self.beneath[kind, None, None]
        barred = np.select([(terrain == 0) | (pieces > 0), is_astray], [_TAKEN, _ASTRAY])
        return F.log_softmax((logits + torch.from_numpy(barred).float()).flatten(1), 1)

    def counts(self, pieces: Array) -> Array:
        """[n, kinds]."""
        return (pieces[..., None] == np.arange(self.kinds) + 1).sum((1, 2))

    def loss(self, terrain: Array, pieces: Array, rng: np.random.Generator) -> Tensor:
        """At one random moment in the placing of each level's pieces. It must have some."""
        turns = np.where(pieces > 0, pieces + rng.random(pieces.shape), np.inf)
        moments = rng.integers((pieces > 0).sum((1, 2)))
        now = np.sort(turns.reshape(len(turns), -1))[np.arange(len(turns)), moments][:, None, None]
        placed = pieces * (turns < now)
        wanted = torch.from_numpy((turns >= now) & (pieces == now.astype(int))).flatten(1)
        chances = self(terrain, placed, self.counts(pieces - placed))
        return -((chances * wanted).sum(1) / wanted.sum(1)).mean()

    def sample(self, terrain: Array, counts: Array, cut: float, rng: np.random.Generator) -> Array:
        """A cell is not drawn if its chance is under `cut` times the best one's."""
        pieces, left = np.zeros_like(terrain), counts.copy()
        while len(rows := np.flatnonzero(left.any(1))):
            chances = self(terrain[rows], pieces[rows], left[rows]).exp().numpy()
            chances *= chances >= cut * chances.max(1, keepdims=True)
            cells = (chances / rng.standard_exponential(chances.shape)).argmax(1)
            kind = (left[rows] > 0).argmax(1)
            pieces[rows, *np.divmod(cells, pieces.shape[2])] = kind + 1
            left[rows, kind] -= 1
        return pieces
