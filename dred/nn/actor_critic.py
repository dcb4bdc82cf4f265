"""The recurrent actor-critic network."""

from typing import Literal

import numpy as np
import torch
from pydantic import ConfigDict
from pydantic.dataclasses import dataclass
from torch import Tensor, nn

from dred.core.protocols import Spaces
from dred.nn.devices import seeded
from dred.nn.distributions import Categorical, Gaussian
from dred.nn.encoders import ConvEncoder, DenseEncoder, PixelEncoder
from dred.nn.kernels.layers import LINEAR, TANH, linear
from dred.nn.kernels.symbols import distinct_rows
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
            flat, index = distinct_rows(flat)
        held = torch.as_tensor(memory, device=self.device)
        hidden = self.core(self.encoder(flat), index.reshape(starts.shape), starts, held)
        if not self.core.fused:
            return self._heads(hidden)
        for layer in self.joined_heads():
            hidden = linear(hidden, *layer)
        outputs, values = hidden.split(hidden.shape[1] - 1, 1)
        return self._with_log_std(outputs), values[:, 0]

    def joined_heads(self) -> list[tuple[Tensor, Tensor, int]]:
        """Actor and critic as one: each layer's weight, bias and activation. The value comes last.

        Their first layers stand side by side, and their second are block-diagonal.
        """
        actor, critic = (
            [m for m in head.modules() if isinstance(m, nn.Linear)]
            for head in (self.actor, self.critic)
        )
        return [
            (
                torch.block_diag(a.weight, c.weight) if depth else torch.cat([a.weight, c.weight]),
                torch.cat([a.bias, c.bias]),
                LINEAR if a is actor[-1] else TANH,
            )
            for depth, (a, c) in enumerate(zip(actor, critic, strict=True))
        ]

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
        return self._with_log_std(self.actor(hidden)), self.critic(hidden)[:, 0]

    def _with_log_std(self, outputs: Tensor) -> Tensor:
        if self.log_std is None:
            return outputs
        return torch.cat([outputs, self.log_std.expand_as(outputs)], 1)


def _head(shape: Architecture, outputs: int, gain: float) -> nn.Module:
    def orthogonal(inputs: int, outputs: int, gain: float) -> nn.Linear:
        layer = nn.Linear(inputs, outputs)
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)
        return layer

    if not shape.head_width:
        return orthogonal(shape.hidden, outputs, gain)
    first = orthogonal(shape.hidden, shape.head_width, 2**0.5)
    return nn.Sequential(first, nn.Tanh(), orthogonal(shape.head_width, outputs, gain))
