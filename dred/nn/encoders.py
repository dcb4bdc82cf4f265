"""Encoders from a batch of observations [rows, features] to vectors [rows, width]."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dred.core.protocols import Spaces
from dred.nn.kernels.layers import LINEAR, RELU, before_activation, linear
from dred.nn.kernels.simd import LANES, widened, zeros
from dred.nn.kernels.symbols import spread_rows, sum_rows, symbol_table
from dred.nn.normalising import Moments
from dred.nn.recurrent import as_array
from dred.support.errors import DredError
from dred.support.jit import kernel
from dred.support.types import Array

FILTERS, _EXTRA_WIDTH = 16, 5


class SymbolLinear(nn.Linear):
    """A linear layer on the joined one-hot codes of symbols that each take `symbols[i]` values.

    On the CPU it adds up one column of weights for each symbol, and never builds the codes.
    """

    def __init__(self, symbols: tuple[int, ...], width: int):
        super().__init__(sum(symbols), width)
        self.offsets = np.cumsum((0, *symbols[:-1]))
        self.first_columns = nn.Buffer(torch.tensor(self.offsets), persistent=False)

    def forward(self, symbols: Array | Tensor, relu: bool = False) -> Tensor:
        if self.weight.is_cpu and isinstance(symbols, np.ndarray):
            return _SumOfColumns.apply(
                self.weight, self.bias, self.offsets, np.ascontiguousarray(symbols), relu
            )
        return self.plain(symbols).relu() if relu else self.plain(symbols)

    def plain(self, symbols: Array | Tensor) -> Tensor:
        columns = torch.as_tensor(symbols, device=self.weight.device) + self.first_columns
        return F.linear(
            self.weight.new_zeros(len(symbols), self.in_features).scatter_(1, columns, 1),
            self.weight,
            self.bias,
        )


def table_of(weight: Tensor, bias: Tensor) -> Array:
    return symbol_table(as_array(weight), as_array(bias)[None])


class _SumOfColumns(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, weight: Tensor, bias: Tensor, offsets: Array, symbols: Array, relu: bool
    ) -> Tensor:
        out = sum_rows(table_of(weight, bias), offsets, symbols, 0.0 if relu else -np.inf)
        ctx.kept = (offsets, symbols, weight.shape, out, RELU if relu else LINEAR)
        return torch.from_numpy(out[:, : len(bias)])

    @staticmethod
    def backward(ctx: Any, *d_outs: Tensor) -> tuple[Tensor | None, ...]:
        offsets, symbols, (width, count), out, activation = ctx.kept
        d_sums = before_activation(widened(d_outs[0].numpy()), out, activation)
        d_table = torch.from_numpy(spread_rows(d_sums, offsets, symbols, count + 1)[:, :width])
        return d_table[:-1].T, d_table[-1], None, None, None


class DenseEncoder(nn.Module):
    """A linear layer and ReLU, on one-hot symbols or on plain numbers."""

    def __init__(self, spaces: Spaces, width: int, normalise: bool = False):
        super().__init__()
        self.width = width
        self.moments = Moments(spaces.features) if normalise and not spaces.symbols else None
        self.linear = (
            SymbolLinear(spaces.symbols, width)
            if spaces.symbols
            else nn.Linear(spaces.features, width)
        )

    def forward(self, observations: Array | Tensor) -> Tensor:
        if isinstance(self.linear, SymbolLinear):
            return self.linear(observations, relu=True)
        numbers = torch.as_tensor(observations, device=self.linear.weight.device)
        return self.linear(numbers if self.moments is None else self.moments(numbers)).relu()


class PixelEncoder(nn.Module):
    """Strided convolutions of an image, joined with a dense code of any numbers after it."""

    def __init__(self, spaces: Spaces, width: int, normalise: bool = False):
        super().__init__()
        assert spaces.image is not None
        self.shape = spaces.image if len(spaces.image) == 3 else (*spaces.image, 1)
        self.pixels, self.channels_first = math.prod(self.shape), self.shape[0] < self.shape[2]
        channels, *sides = self.shape if self.channels_first else (self.shape[2], *self.shape[:2])
        first = nn.Conv2d(channels, 16, *((8, 4) if min(sides) >= 48 else (4, 2)))
        convolutions = nn.Sequential(
            first, nn.ReLU(), nn.Conv2d(16, 32, 4, 2), nn.ReLU(), nn.Flatten()
        )
        found = convolutions(torch.zeros(1, channels, *sides)).shape[1]
        self.image = nn.Sequential(convolutions, nn.Linear(found, width), nn.ReLU())
        others = Spaces(spaces.features - self.pixels, spaces.actions)
        self.others = DenseEncoder(others, width, normalise) if others.features else None
        self.width = 2 * width if self.others else width

    def forward(self, observations: Array | Tensor) -> Tensor:
        numbers = torch.as_tensor(observations, device=next(self.parameters()).device)
        image = numbers[:, : self.pixels].reshape(-1, *self.shape) / 255
        seen = self.image(image if self.channels_first else image.permute(0, 3, 1, 2))
        return torch.cat([seen, self.others(numbers[:, self.pixels :])], 1) if self.others else seen


class ConvEncoder(nn.Module):
    """The paper's: a 3 x 3 convolution of the view, joined with a linear code of the direction."""

    def __init__(self, spaces: Spaces):
        super().__init__()
        if (
            spaces.picture is None
            or spaces.palette is None
            or spaces.symbols is None
            or min(spaces.picture) < 3
        ):
            raise DredError(
                "the conv encoder needs picture observations: set student.network.encoder=dense"
            )
        rows, columns = spaces.picture
        self.cells = rows * columns
        self.palette = spaces.palette.astype(np.float32)
        grid = np.arange(self.cells).reshape(rows, columns)
        self.windows = np.lib.stride_tricks.sliding_window_view(grid, (3, 3)).reshape(-1, 9).copy()
        self.colours = nn.Buffer(torch.tensor(self.palette), persistent=False)
        self.window_cells = nn.Buffer(torch.tensor(self.windows), persistent=False)
        self.conv = nn.Conv2d(self.palette.shape[1], FILTERS, 3)
        # As the reference does. Torch's random bias would outweigh inputs that are divided by 10.
        nn.init.xavier_uniform_(self.conv.weight)
        self.conv.bias = nn.Parameter(torch.zeros(FILTERS))
        self.extra = SymbolLinear(spaces.symbols[self.cells :], _EXTRA_WIDTH)
        self.width = FILTERS * len(self.windows) + _EXTRA_WIDTH

    def patches(self, observations: Array) -> Array:
        """[rows * windows, channels * 9], `widened`.

        A product with these is faster than so small a `conv2d`.
        """
        return _patches(observations, self.windows, self.palette)

    def forward(self, observations: Array | Tensor) -> Tensor:
        weight, bias = self.conv.weight.flatten(1), self.conv.bias
        assert bias is not None
        if weight.is_cpu and isinstance(observations, np.ndarray):
            seen = linear(torch.from_numpy(self.patches(observations)), weight, bias, RELU)
        else:
            cells = torch.as_tensor(observations, device=weight.device).long()[:, self.window_cells]
            seen = F.linear(self.colours[cells].transpose(2, 3).flatten(2), weight, bias).relu_()
        return torch.cat(
            [seen.view(len(observations), -1), self.extra(observations[:, self.cells :])], 1
        )


@kernel
def _patches(observations: Array, windows: Array, palette: Array) -> Array:
    out = zeros(len(observations) * len(windows), -(-palette.shape[1] * 9 // LANES) * LANES)
    for i in range(len(observations)):
        for w in range(len(windows)):
            for k in range(9):
                symbol = observations[i, windows[w, k]]
                for channel in range(palette.shape[1]):
                    out[i * len(windows) + w, channel * 9 + k] = palette[symbol, channel]
    return out
