"""One step of an actor-critic on the CPU without torch, for rollouts and evaluation.

The weights are packed once, and each row's result is the same in a batch of any size.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from dred.nn.actor_critic import ActorCritic
from dred.nn.encoders import (
    ConvEncoder,
    DenseEncoder,
    PixelEncoder,
    SymbolLinear,
    sum_rows,
    symbol_table,
)
from dred.nn.kernels import cells
from dred.nn.kernels.simd import LANES, at_least, load, multiply, pack, store, widened
from dred.nn.normalising import CLIP
from dred.nn.recurrent import as_array
from dred.support.jit import kernel
from dred.support.threads import in_parallel
from dred.support.types import Array

Stepper = Callable[[Array, Array], tuple[Array, Array, Array]]
"""From observations and memory to the actor's outputs, the values and the next memory."""

Layer = tuple[Array, Array, int]
"""Packed weights, the bias and the activation."""

_LINEAR, _RELU, _TANH = range(3)
_BLOCK = 48  # rows whose activations stay in the cache from layer to layer
# Multiply-adds that outweigh the cost of waking a thread.
_WORK_PER_THREAD = 4_000_000


def stepper(network: ActorCritic, threads: int = 1) -> Stepper:
    """The fastest way to step `network`. It may not see later changes to the weights."""
    return _Packed(network, threads) if network.core.hidden % LANES == 0 else network.step


class _Packed:
    def __init__(self, network: ActorCritic, threads: int):
        self.threads = threads
        self.rows_per_thread = max(
            6, _WORK_PER_THREAD // sum(p.numel() for p in network.parameters())
        )
        core = network.core
        self.encode = _encoder(network.encoder)
        self.project = _layer(core.cell.weight_ih, core.input_bias)
        self.packed = pack(as_array(core.cell.weight_hh).T)
        self.gru_bias = None if core.is_lstm else as_array(core.cell.bias_hh)[None].copy()
        self.log_std = None if network.log_std is None else as_array(network.log_std).copy()
        # Actor and critic run as one: their first layers side by side, the second block-diagonal.
        actor, critic = (
            [m for m in head.modules() if isinstance(m, nn.Linear)]
            for head in (network.actor, network.critic)
        )
        self.actions = actor[-1].out_features
        self.heads = tuple(
            _layer(
                torch.block_diag(a.weight, c.weight) if depth else torch.cat([a.weight, c.weight]),
                torch.cat([a.bias, c.bias]),
                _LINEAR if a is actor[-1] else _TANH,
            )
            for depth, (a, c) in enumerate(zip(actor, critic, strict=True))
        )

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
    packed: Array,
    gru_bias: Array | None,
    heads: tuple[Layer, ...],
) -> Array:
    result = np.empty((len(memory), heads[-1][1].shape[1]), np.float32)
    for first in range(0, len(memory), _BLOCK):
        block = memory[first : first + _BLOCK]
        index, starts = np.arange(len(block)).reshape(1, -1), np.zeros((1, len(block)), np.bool_)
        projected = _affine(encoded[first : first + _BLOCK], project)
        if gru_bias is None:
            out = cells.lstm_forward(projected, index, starts, block, packed)[0]
        else:
            out = cells.gru_forward(projected, index, starts, block, packed, gru_bias)[0]
        for head in heads:
            out = _affine(out, head)
        for i in range(len(out)):
            for j in range(0, out.shape[1], LANES):
                store(result, first + i, j, load(out, i, j))
    return result


def _encoder(encoder: DenseEncoder | ConvEncoder | PixelEncoder) -> Callable[[Array], Array]:
    if isinstance(encoder, PixelEncoder):
        return torch.no_grad()(lambda rows: as_array(encoder(rows)))
    if isinstance(encoder, DenseEncoder):
        linear = encoder.linear
        if isinstance(linear, SymbolLinear):
            return _symbols(linear, floor=0.0)
        layer = _layer(linear.weight, linear.bias, _RELU)
        if encoder.moments is None:
            return lambda numbers: _affine(np.ascontiguousarray(numbers, np.float32), layer)
        mean, scale = (
            as_array(encoder.moments.mean.float()),
            as_array(encoder.moments.scale.float()),
        )
        return lambda numbers: _affine(((numbers - mean) / scale).clip(-CLIP, CLIP), layer)
    assert encoder.conv.bias is not None
    conv, extra = (
        _layer(encoder.conv.weight.flatten(1), encoder.conv.bias, _RELU),
        _symbols(encoder.extra, -np.inf),
    )

    def encode(observations: Array) -> Array:
        seen = _affine(encoder.patches(observations), conv).reshape(len(observations), -1)
        return np.concatenate([seen, extra(observations[:, encoder.cells :].copy())], 1)

    return encode


def _symbols(linear: SymbolLinear, floor: float) -> Callable[[Array], Array]:
    table, offsets = symbol_table(linear.weight, linear.bias), linear.offsets
    return lambda symbols: sum_rows(table, offsets, symbols, floor)


def _layer(weight: Tensor, bias: Tensor, activation: int = _LINEAR) -> Layer:
    return pack(as_array(weight).T), widened(as_array(bias)[None]), activation


@kernel
def _affine(inputs: Array, layer: Layer) -> Array:
    """Its outputs have spare columns up to a multiple of `LANES`, and its inputs may too."""
    packed, bias, activation = layer
    if inputs.shape[1] * bias.shape[1] < packed.size:
        raise ValueError("the observations have too few features for this network")
    out = np.empty((len(inputs), bias.shape[1]), np.float32)
    multiply(inputs, packed, bias, np.zeros(len(inputs), np.int64), out)
    for i in range(len(out) if activation != _LINEAR else 0):
        for j in range(0, out.shape[1], LANES):
            value = load(out, i, j)
            store(out, i, j, cells.tanh(value) if activation == _TANH else at_least(value, 0.0))
    return out
