"""One step of an actor-critic on the CPU without torch, for rollouts and evaluation.

The weights are packed once, and each row's result is the same in a batch of any size.
"""

from collections.abc import Callable

import numpy as np
import torch

from dred.nn.actor_critic import ActorCritic
from dred.nn.encoders import (
    ConvEncoder,
    DenseEncoder,
    PixelEncoder,
    SymbolLinear,
    table_of,
)
from dred.nn.kernels import cells
from dred.nn.kernels.layers import LINEAR, RELU, Layer, affine, packed_layer
from dred.nn.kernels.products import Packed, pack
from dred.nn.kernels.simd import LANES, empty, load, store, widened
from dred.nn.kernels.symbols import sum_rows
from dred.nn.normalising import CLIP
from dred.nn.recurrent import as_array
from dred.support.jit import kernel
from dred.support.threads import in_parallel
from dred.support.types import Array

Stepper = Callable[[Array, Array], tuple[Array, Array, Array]]
"""From observations and memory to the actor's outputs, the values and the next memory."""

_BLOCK = 48  # rows whose activations stay in the cache from layer to layer
# Multiply-adds that outweigh the cost of waking a thread.
_WORK_PER_THREAD = 4_000_000


def stepper(network: ActorCritic, threads: int = 1, mixed: bool = False) -> Stepper:
    """The fastest way to step `network`. It may not see later changes to the weights.

    If `mixed`, the factors of the core's products are rounded to bfloat16.
    """
    return _Packed(network, threads, mixed) if network.core.hidden % LANES == 0 else network.step


class _Packed:
    def __init__(self, network: ActorCritic, threads: int, mixed: bool):
        self.threads = threads
        self.rows_per_thread = max(
            6, _WORK_PER_THREAD // sum(p.numel() for p in network.parameters())
        )
        core = network.core
        self.encode = _encoder(network.encoder)
        self.project = packed_layer(core.cell.weight_ih, core.input_bias, LINEAR, mixed)
        self.packed = pack(as_array(core.cell.weight_hh).T, mixed)
        self.gru_bias = None if core.is_lstm else as_array(core.cell.bias_hh)[None].copy()
        self.log_std = None if network.log_std is None else as_array(network.log_std).copy()
        heads = network.joined_heads()
        self.actions = len(heads[-1][1]) - 1
        self.heads = tuple(packed_layer(*head) for head in heads)

    def __call__(self, observations: Array, memory: Array) -> tuple[Array, Array, Array]:
        rows, memory = len(memory), memory.copy()
        pieces = max(1, min(self.threads, rows // self.rows_per_thread))
        if pieces == 1:
            out = self._forward(observations, memory)
        else:
            spans = [slice(rows * i // pieces, rows * (i + 1) // pieces) for i in range(pieces)]
            out = np.concatenate(
                in_parallel(lambda s: self._forward(observations[s], memory[s]), spans)
            )
        outputs = out[:, : self.actions].copy()
        if self.log_std is not None:
            outputs = np.hstack([outputs, np.broadcast_to(self.log_std, outputs.shape)])
        return outputs, out[:, self.actions].copy(), memory

    def _forward(self, observations: Array, memory: Array) -> Array:
        """The heads' outputs. `memory` moves on in place."""
        return _core_and_heads(
            self.encode(observations), memory, self.project, self.packed, self.gru_bias, self.heads
        )


@kernel
def _core_and_heads(
    encoded: Array,
    memory: Array,
    project: Layer,
    packed: Packed,
    gru_bias: Array | None,
    heads: tuple[Layer, ...],
) -> Array:
    result = empty(len(memory), heads[-1][1].shape[1])
    for first in range(0, len(memory), _BLOCK):
        block = memory[first : first + _BLOCK]
        index, starts = np.arange(len(block)).reshape(1, -1), np.zeros((1, len(block)), np.bool_)
        projected = affine(encoded[first : first + _BLOCK], project)
        if gru_bias is None:
            out = cells.lstm_forward(projected, index, starts, block, packed)[0]
        else:
            out = cells.gru_forward(projected, index, starts, block, packed, gru_bias)[0]
        for head in heads:
            out = affine(out, head)
        for i in range(len(out)):
            for j in range(0, out.shape[1], LANES):
                store(result, first + i, j, load(out, i, j))
    return result


def _encoder(encoder: DenseEncoder | ConvEncoder | PixelEncoder) -> Callable[[Array], Array]:
    if isinstance(encoder, PixelEncoder):
        return torch.no_grad()(lambda rows: widened(as_array(encoder(rows))))
    if isinstance(encoder, DenseEncoder):
        linear = encoder.linear
        if isinstance(linear, SymbolLinear):
            return _symbols(linear, floor=0.0)
        layer = packed_layer(linear.weight, linear.bias, RELU)
        if encoder.moments is None:
            return lambda numbers: affine(np.ascontiguousarray(numbers, np.float32), layer)
        mean, scale = (
            as_array(encoder.moments.mean.float()),
            as_array(encoder.moments.scale.float()),
        )
        return lambda numbers: affine(((numbers - mean) / scale).clip(-CLIP, CLIP), layer)
    assert encoder.conv.bias is not None
    conv, extra = (
        packed_layer(encoder.conv.weight.flatten(1), encoder.conv.bias, RELU),
        _symbols(encoder.extra, -np.inf),
    )

    def encode(observations: Array) -> Array:
        seen = affine(encoder.patches(observations), conv).reshape(len(observations), -1)
        return np.concatenate([seen, extra(observations[:, encoder.cells :].copy())], 1)

    return encode


def _symbols(linear: SymbolLinear, floor: float) -> Callable[[Array], Array]:
    table, offsets = table_of(linear.weight, linear.bias), linear.offsets
    return lambda symbols: sum_rows(table, offsets, symbols, floor)
