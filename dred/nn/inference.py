"""One step of an actor-critic on the CPU without torch, for rollouts and evaluation.

The weights are packed once, and each row's result is the same in a batch of any size.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from dred.core.jit import kernel
from dred.core.threads import in_parallel
from dred.core.types import Array
from dred.nn import cells
from dred.nn.actor_critic import ActorCritic
from dred.nn.encoders import ConvEncoder, DenseEncoder, SymbolLinear, sum_rows, symbol_table
from dred.nn.recurrent import as_array
from dred.nn.simd import LANES, at_least, load, multiply, pack, store, widened

Stepper = Callable[[Array, Array], tuple[Array, Array, Array]]
"""From observations and memory to the actor's outputs, the values and the next memory."""

_LINEAR, _RELU, _TANH = range(3)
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
        self.heads = [
            _layer(
                torch.block_diag(a.weight, c.weight) if depth else torch.cat([a.weight, c.weight]),
                torch.cat([a.bias, c.bias]),
                _LINEAR if a is actor[-1] else _TANH,
            )
            for depth, (a, c) in enumerate(zip(actor, critic, strict=True))
        ]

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
        rows = len(memory)
        index, starts = np.arange(rows)[None], np.zeros((1, rows), bool)
        given = (self.project(self.encode(observations)), index, starts, memory, self.packed)
        out = (
            cells.lstm_forward(*given)
            if self.gru_bias is None
            else cells.gru_forward(*given, self.gru_bias)
        )[0]
        for head in self.heads:
            out = head(out)
        return out


def _encoder(encoder: DenseEncoder | ConvEncoder) -> Callable[[Array], Array]:
    if isinstance(encoder, DenseEncoder):
        linear = encoder.linear
        if isinstance(linear, SymbolLinear):
            return _symbols(linear, floor=0.0)
        return _layer(linear.weight, linear.bias, _RELU)
    assert encoder.conv.bias is not None
    convolve, extra = (
        _layer(encoder.conv.weight.flatten(1), encoder.conv.bias, _RELU),
        _symbols(encoder.extra, -np.inf),
    )

    def encode(observations: Array) -> Array:
        seen = convolve(encoder.patches(observations)).reshape(len(observations), -1)
        return np.concatenate([seen, extra(observations[:, encoder.cells :].copy())], 1)

    return encode


def _symbols(linear: SymbolLinear, floor: float) -> Callable[[Array], Array]:
    table, offsets = symbol_table(linear.weight, linear.bias), linear.offsets
    return lambda symbols: sum_rows(table, offsets, symbols, floor)


def _layer(weight: Tensor, bias: Tensor, activation: int = _LINEAR) -> Callable[[Array], Array]:
    """Its outputs have spare columns up to a multiple of `LANES`, and its inputs may too."""
    packed, offsets = pack(as_array(weight).T), widened(as_array(bias)[None])

    def apply(inputs: Array) -> Array:
        if inputs.shape[1] < weight.shape[1]:
            raise ValueError(f"expected {weight.shape[1]} features, got {inputs.shape[1]}")
        return _affine(np.ascontiguousarray(inputs, np.float32), packed, offsets, activation)

    return apply


@kernel
def _affine(inputs: Array, packed: Array, bias: Array, activation: int) -> Array:
    out = np.empty((len(inputs), bias.shape[1]), np.float32)
    multiply(inputs, packed, bias, np.zeros(len(inputs), np.int64), out)
    for i in range(len(out) if activation != _LINEAR else 0):
        for j in range(0, out.shape[1], LANES):
            value = load(out, i, j)
            store(out, i, j, cells.tanh(value) if activation == _TANH else at_least(value, 0.0))
    return out
