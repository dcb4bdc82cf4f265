"""Encoders from a batch of observations [rows, features] to vectors [rows, width]."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dred.core.errors import DredError
from dred.core.jit import kernel
from dred.core.protocols import Spaces
from dred.core.types import Array

_FILTERS, _EXTRA_WIDTH = 16, 5


class OneHot:
    """Joins the one-hot codes of symbols that each take `symbols[i]` values."""

    def __init__(self, symbols: tuple[int, ...]):
        self.offsets = np.cumsum((0, *symbols[:-1]))
        self.width = sum(symbols)

    def __call__(self, observations: Array) -> Array:
        return _one_hot(observations, self.offsets, self.width)


@kernel
def _one_hot(observations: Array, offsets: Array, width: int) -> Array:
    out = np.zeros((len(observations), width), np.float32)
    for i in range(len(observations)):
        for j in range(len(offsets)):
            out[i, min(offsets[j] + observations[i, j], width - 1)] = 1
    return out


class DenseEncoder(nn.Module):
    """A linear layer and ReLU, on one-hot symbols or on plain numbers."""

    def __init__(self, spaces: Spaces, width: int):
        super().__init__()
        self.width = width
        self.one_hot = OneHot(spaces.symbols) if spaces.symbols else None
        self.linear = nn.Linear(self.one_hot.width if self.one_hot else spaces.features, width)

    def forward(self, observations: Array) -> Tensor:
        inputs = self.one_hot(observations) if self.one_hot else observations
        weight = self.linear.weight
        return F.linear(
            torch.as_tensor(inputs, device=weight.device), weight, self.linear.bias
        ).relu_()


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
        self.windows = np.lib.stride_tricks.sliding_window_view(grid, (3, 3)).reshape(-1, 9)
        self.conv = nn.Conv2d(self.palette.shape[1], _FILTERS, 3)
        self.one_hot = OneHot(spaces.symbols[self.cells :])
        self.extra = nn.Linear(self.one_hot.width, _EXTRA_WIDTH)
        self.width = _FILTERS * len(self.windows) + _EXTRA_WIDTH

    def forward(self, observations: Array) -> Tensor:
        device = self.conv.weight.device
        # On so small a picture, one matrix product over its windows is faster than `conv2d`.
        patches = torch.as_tensor(_patches(observations, self.windows, self.palette), device=device)
        seen = F.linear(patches, self.conv.weight.flatten(1), self.conv.bias).relu_()
        extra = self.extra(
            torch.as_tensor(self.one_hot(observations[:, self.cells :]), device=device)
        )
        return torch.cat([seen.view(len(observations), -1), extra], 1)


@kernel
def _patches(observations: Array, windows: Array, palette: Array) -> Array:
    """[rows * windows, channels * 9]."""
    out = np.empty((len(observations) * len(windows), palette.shape[1] * 9), np.float32)
    for i in range(len(observations)):
        for w in range(len(windows)):
            for k in range(9):
                for channel in range(palette.shape[1]):
                    out[i * len(windows) + w, channel * 9 + k] = palette[
                        observations[i, windows[w, k]], channel
                    ]
    return out
