"""The recurrent actor-critic network."""

from typing import Literal

import numpy as np
import torch
from pydantic import ConfigDict
from pydantic.dataclasses import dataclass
from torch import Tensor, nn

from dred.core.levels import content_ids
from dred.core.protocols import Spaces
from dred.nn.devices import seeded
from dred.nn.distributions import Categorical, Gaussian
from dred.nn.encoders import ConvEncoder, DenseEncoder, PixelEncoder
from dred.nn.normalising import Moments
from dred.nn.recurrent import Core, Recurrent, as_array
from dred.support.types import Array, Count, Natural


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Architecture:
    """`width` is the dense encoder's; a `head_width` of 0 makes actor and critic linear.

    The encoder `auto` convolves an image of pixels, and is otherwise `dense`.
    """

    encoder: Literal["dense", "conv", "auto"]
    core: Core
    hidden: Count
    head_width: Natural
    width: Count = 64


class ActorCritic(nn.Module):
    def __init__(self, spaces: Spaces, shape: Architecture, seed: int, normalise: bool = False):
        super().__init__()
        self.symbolic = spaces.symbols is not None
        self.distribution = Gaussian() if spaces.continuous else Categorical()
        with seeded(seed):
            self.encoder: ConvEncoder | DenseEncoder | PixelEncoder
            if shape.encoder == "conv":
                self.encoder = ConvEncoder(spaces)
            elif shape.encoder == "auto" and spaces.image:
                self.encoder = PixelEncoder(spaces, shape.width, normalise)
            else:
                self.encoder = DenseEncoder(spaces, shape.width, normalise)
            self.core = Recurrent(shape.core, self.encoder.width, shape.hidden)
            self.actor = _head(shape, spaces.actions, gain=0.01)
            self.critic = _head(shape, 1, gain=1.0)
        self.log_std = (
            nn.Parameter(torch.full((spaces.actions,), -0.5)) if spaces.continuous else None
        )

    @property
    def device(self) -> torch.device:
        return self.core.cell.weight_hh.device

    def initial_memory(self, rows: int) -> Array:
        return np.zeros((rows, self.core.memory_size), np.float32)

    def note(self, observations: Array) -> None:
        """Bring the running means up to date, if inputs are normalised."""
        for module in self.encoder.modules():
            if isinstance(module, Moments):
                module.add(observations[..., -len(module.mean) :])

    def forward(self, observations: Array, starts: Array, memory: Array) -> tuple[Tensor, Tensor]:
        """Actor outputs [T * B, width] and values [T * B] for observations [T, B, features]."""
        flat = observations.reshape(starts.size, -1)
        index = np.arange(starts.size)
        # Views repeat often, so each distinct one is encoded once. A GPU does all of them sooner.
        if self.symbolic and self.device.type == "cpu":
            _, first, index = np.unique(content_ids(flat), return_index=True, return_inverse=True)
            flat = flat[first]
        held = torch.as_tensor(memory, device=self.device)
        hidden = self.core(self.encoder(flat), index.reshape(starts.shape), starts, held)
        return self._heads(hidden)

    def advance(
        self, observations: Array | Tensor, memory: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The actor's outputs, the values and the next memory for one step."""
        memory = self.core.step(self.encoder(observations), memory)
        return *self._heads(memory[:, : self.core.hidden]), memory

    @torch.no_grad()
    def step(self, observations: Array, memory: Array) -> tuple[Array, Array, Array]:
        """`advance` on arrays."""
        outputs, values, held = self.advance(
            observations, torch.as_tensor(memory, device=self.device)
        )
        return as_array(outputs), as_array(values), as_array(held)

    def _heads(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.actor(hidden)
        if self.log_std is not None:
            outputs = torch.cat([outputs, self.log_std.expand_as(outputs)], 1)
        return outputs, self.critic(hidden)[:, 0]


def _head(shape: Architecture, outputs: int, gain: float) -> nn.Module:
    def linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
        layer = nn.Linear(inputs, outputs)
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)
        return layer

    if not shape.head_width:
        return linear(shape.hidden, outputs, gain)
    first = linear(shape.hidden, shape.head_width, 2**0.5)
    return nn.Sequential(first, nn.Tanh(), linear(shape.head_width, outputs, gain))
