"""A model of terrain: each cell, given those before it in reading order and how they are linked."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dred.support.types import Array

_REACH, _FAR, _WIDTH = 3, 8, 128
_WINDOW = np.argwhere(np.ones((2 * _REACH + 1,) * 2))[: (2 * _REACH + 1) ** 2 // 2]
_LINKS = 14


class Regions:
    """The connected parts of one kind of cell in `n` grids, as they are written cell by cell.

    A part is open while a cell that is still to come may join it.
    """

    def __init__(self, sizes: Array, shape: tuple[int, ...]):
        n, cells = len(sizes), shape[0] * shape[1]
        self.heights, self.widths, self.rows = sizes[:, 0], sizes[:, 1], np.arange(n)
        # The part of each column's latest cell, or 0. A spare last column is every row's outside.
        self.latest = np.zeros((n, shape[1] + 1), np.int32)
        self.areas = np.zeros((n, cells + 1), np.int32)
        self.at_edge = np.zeros((n, cells + 1), bool)
        self.count = np.zeros(n, np.int32)

    def seen_from(self, y: int, x: int) -> Array:
        """[n, _LINKS]: what the cell would join, and what it would seal off by not joining."""
        latest, columns = self.latest, np.arange(self.latest.shape[1])
        up, left, ahead = latest[:, x], latest[:, x - 1], latest[:, x + 1]
        others = latest * ((columns > x) | ((columns < x) & (y + 1 < self.heights)[:, None]))
        parts = np.sort(np.column_stack([others, up, left]), 1)
        opened = (np.diff(parts, axis=1) > 0).sum(1)
        seen = [np.log1p(opened), opened > 1, self.count > opened]
        seen += [(a == b) & (a > 0) for a, b in ((up, left), (up, ahead), (left, ahead))]
        for part in (up, left):
            is_alone = (part > 0) & (others != part[:, None]).all(1)
            seen += [is_alone, is_alone & (opened > 1), self.at_edge[self.rows, part]]
            seen.append(np.log1p(self.areas[self.rows, part]) / 2)
        return np.stack(seen, 1)

    def write(self, y: int, x: int, is_on: Array) -> None:
        rows, latest = self.rows[is_on], self.latest
        up, left = latest[rows, x], latest[rows, x - 1]
        left = np.where(left == up, 0, left)
        part = y * (latest.shape[1] - 1) + x + 1
        at_edge = (y * x == 0) | (y + 1 == self.heights[rows]) | (x + 1 == self.widths[rows])
        self.areas[rows, part] = self.areas[rows, up] + self.areas[rows, left] + 1
        self.at_edge[rows, part] = self.at_edge[rows, up] | self.at_edge[rows, left] | at_edge
        self.count[rows] += 1 - (up > 0) - (left > 0)
        old = latest[rows]
        latest[rows] = np.where(
            (old > 0) & ((old == up[:, None]) | (old == left[:, None])), part, old
        )
        latest[:, x] = part * is_on


class Terrain(nn.Module):
    """Grids are integers [n, height, width]: a class from 1, or 0 beyond a level's size.

    It is told each class's share: roughly, or exactly where `is_counted` [classes].
    `is_ground` is [classes + 1].
    """

    def __init__(self, is_ground: Array, is_counted: Array):
        super().__init__()
        self.is_counted = is_counted
        self.is_ground, self.classes = is_ground, len(is_ground) - 1
        choices = [self.classes + 1] * len(_WINDOW) + [_FAR + 2] * 4
        self.offsets, self.symbols = torch.tensor(np.cumsum([0, *choices[:-1]])), sum(choices)
        self.net = nn.Sequential(
            nn.Linear(self.symbols + 4 * self.classes + 2 * _LINKS + 2, _WIDTH),
            nn.ReLU(),
            nn.Linear(_WIDTH, _WIDTH),
            nn.ReLU(),
            nn.Linear(_WIDTH, self.classes),
        )

    def forward(self, symbols: Tensor, numbers: Tensor, shares: Tensor) -> Tensor:
        hot = torch.zeros(len(symbols), self.symbols).scatter_(1, symbols + self.offsets, 1.0)
        return self.net(torch.cat([hot, numbers, 4 * shares - 1], 1))

    def _counts(self, grids: Array) -> Array:
        return np.stack([(grids == c + 1).sum((1, 2)) for c in range(self.classes)], 1)

    def shares(self, grids: Array) -> Array:
        counts = self._counts(grids)
        return (counts / counts.sum(1, keepdims=True)).astype(np.float32)

    def _walk(self, grids: Array, sizes: Array) -> Iterator[tuple[int, int, Array, Array]]:
        """Each cell's place, symbols and numbers. It is read from `grids` once it is yielded."""
        n, height, width = grids.shape
        padded = np.zeros((n, height + _REACH, width + 2 * _REACH), np.uint8)
        planes = [Regions(sizes, (height, width)) for _ in range(2)]
        counts = np.zeros((n, self.classes), np.float32)
        columns = np.zeros((width, n, self.classes), np.float32)
        for y in range(height):
            row = np.zeros_like(counts)
            for x in range(width):
                gaps = np.column_stack([np.tile([y, x], (n, 1)), sizes - 1 - [y, x]]).clip(0)
                gaps = np.where(gaps < _FAR, gaps, _FAR + gaps % 2)
                window = padded[:, y + _WINDOW[:, 0], x + _WINDOW[:, 1]]
                so_far = [
                    4 * counts / sizes.prod(1, keepdims=True),
                    row / (x + 1),
                    columns[x] / (y + 1),
                ]
                links = [plane.seen_from(y, x) for plane in planes]
                numbers = np.column_stack([*so_far, *links, [y, x] / sizes]).astype(np.float32)
                yield y, x, np.column_stack([window, gaps]).astype(np.uint8), numbers

                cells = padded[:, y + _REACH, x + _REACH] = grids[:, y, x]
                for tally in (counts, row, columns[x]):
                    tally += cells[:, None] == np.arange(self.classes) + 1
                planes[0].write(y, x, self.is_ground[cells])
                planes[1].write(y, x, ~self.is_ground[cells] & (cells > 0))

    def examples(self, grids: Array, sizes: Array) -> list[Array]:
        """The arguments of `loss`, with a row for each cell."""
        shares, found = self.shares(grids), []
        for y, x, symbols, numbers in self._walk(grids, sizes):
            parts = (symbols, numbers.astype(np.float16), shares, grids[:, y, x])
            found.append([part[grids[:, y, x] > 0] for part in parts])
        return [np.concatenate(column) for column in zip(*found, strict=True)]

    def loss(self, symbols: Tensor, numbers: Tensor, shares: Tensor, cells: Tensor) -> Tensor:
        # Exact shares would tell the last cells, whatever the rules say of them.
        blurred = (
            shares * (1 + 0.1 * torch.randn(shares.shape))
            if self.training and not self.is_counted.any()
            else shares
        )
        return F.cross_entropy(self(symbols, numbers, blurred), cells.long() - 1)

    def sample(self, like: Array, sizes: Array, cut: float, rng: np.random.Generator) -> Array:
        """New grids, each of the size of one of `like` and with about its shares.

        A class is not drawn where its chance is under `cut` times its share.
        """
        grids, shares = np.zeros_like(like), torch.from_numpy(self.shares(like))
        owed, room = self._counts(like) * self.is_counted, sizes.prod(1)
        for y, x, symbols, numbers in self._walk(grids, sizes):
            chances = self(torch.from_numpy(symbols), torch.from_numpy(numbers), shares).softmax(1)
            is_allowed = np.where(self.is_counted, owed > 0, (owed.sum(1) < room)[:, None])
            chances = ((chances * (chances >= cut * shares)).numpy() + 1e-20) * is_allowed
            drawn = (chances / rng.standard_exponential(chances.shape)).argmax(1) + 1
            grids[:, y, x] = drawn * (like[:, y, x] > 0)
            owed -= (grids[:, y, x, None] == np.arange(self.classes) + 1) & self.is_counted
            room = room - (like[:, y, x] > 0)
        return grids
