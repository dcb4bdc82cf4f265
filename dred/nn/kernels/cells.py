"""Fused LSTM and GRU kernels for the CPU, forwards and backwards through time.

Shapes, for T steps, B rows, H hidden units (a multiple of `LANES`), G gates and U distinct inputs:
    projected [U, G * H]    inputs times the input weights, plus biases
    index, starts [T, B]    each step's row of `projected`; whether its memory is cleared first
    before [T * B, H]       the hidden state that each step began with
    gates [T * B, G * H]    activations, which the backward pass turns into gradients in place
    states [T * B, H]       the LSTM's cell state before each step, or the GRU's candidate
"""

from math import factorial
from typing import Any

import numpy as np

from dred.nn.kernels.products import Packed, multiply
from dred.nn.kernels.simd import LANES, at_least, at_most, empty, load, store, zeros
from dred.support.jit import inlined, kernel
from dred.support.types import Array

# The degree-13 Pade approximant of tanh: the odd over the even terms of a Bessel polynomial.
# It is within 5e-7 of tanh in float32.
_BESSEL = [
    factorial(26 - k) / (2 ** (13 - k) * factorial(k) * factorial(13 - k)) for k in range(14)
]
_O = tuple(term / _BESSEL[0] for term in _BESSEL[1::2])
_E = tuple(term / _BESSEL[0] for term in _BESSEL[::2])


@inlined
def tanh(x: Any) -> Any:
    x = at_least(at_most(x, 8.5), -8.5)
    s = x * x
    odd = _O[0] + s * (_O[1] + s * (_O[2] + s * (_O[3] + s * (_O[4] + s * (_O[5] + s * _O[6])))))
    even = _E[0] + s * (_E[1] + s * (_E[2] + s * (_E[3] + s * (_E[4] + s * (_E[5] + s * _E[6])))))
    return x * odd / even


@inlined
def _sigmoid(x: Any) -> Any:
    return 0.5 + 0.5 * tanh(0.5 * x)


@kernel
def _carry(memory: Array, offset: int, starts: Array, target: Array) -> None:
    for b in range(len(target)):
        keep = 0.0 if starts[b] else 1.0
        for j in range(0, target.shape[1], LANES):
            store(target, b, j, keep * load(memory, b, offset + j))


@kernel
def _buffers(rows: int, size: int, gates: int) -> tuple[Array, Array, Array, Array]:
    return empty(rows, size), empty(rows, size), empty(rows, gates * size), empty(rows, size)


@kernel
def lstm_forward(
    projected: Array, index: Array, starts: Array, memory: Array, packed: Packed
) -> tuple[Array, Array, Array, Array]:
    """Outputs [T * B, H], `before`, `gates` and `states`. `memory` [B, 2 H] moves on in place."""
    steps, rows = index.shape
    size = memory.shape[1] // 2
    out, before, gates, states = _buffers(steps * rows, size, 4)
    for t in range(steps):
        now = slice(t * rows, (t + 1) * rows)
        _carry(memory, 0, starts[t], before[now])
        multiply(before[now], packed, projected, index[t], gates[now])
        for b in range(rows):
            r, keep = t * rows + b, 0.0 if starts[t, b] else 1.0
            for j in range(0, 2 * size, LANES):
                store(gates, r, j, _sigmoid(load(gates, r, j)))
            for j in range(2 * size, 3 * size, LANES):
                store(gates, r, j, tanh(load(gates, r, j)))
                store(gates, r, size + j, _sigmoid(load(gates, r, size + j)))
            for j in range(0, size, LANES):
                old = keep * load(memory, b, size + j)
                new = load(gates, r, size + j) * old + load(gates, r, j) * load(
                    gates, r, 2 * size + j
                )
                hidden = load(gates, r, 3 * size + j) * tanh(new)
                store(states, r, j, old)
                store(memory, b, size + j, new)
                store(memory, b, j, hidden)
                store(out, r, j, hidden)
    return out, before, gates, states


@kernel
def lstm_backward(
    d_out: Array,
    index: Array,
    starts: Array,
    packed: Packed,
    gates: Array,
    states: Array,
    d_projected: Array,
) -> None:
    (steps, rows), size = index.shape, d_out.shape[1]
    d_hidden, d_cell = zeros(rows, size), zeros(rows, size)
    nothing, first = zeros(1, size), np.zeros(rows, np.int64)
    for t in range(steps - 1, -1, -1):
        for b in range(rows):
            r, u = t * rows + b, index[t, b]
            keep = 0.0 if t + 1 == steps or starts[t + 1, b] else 1.0
            for j in range(0, size, LANES):
                i, f = load(gates, r, j), load(gates, r, size + j)
                g, o = load(gates, r, 2 * size + j), load(gates, r, 3 * size + j)
                old = load(states, r, j)
                squashed = tanh(f * old + i * g)
                dh = load(d_out, r, j) + keep * load(d_hidden, b, j)
                dc = keep * load(d_cell, b, j) + dh * o * (1 - squashed * squashed)
                store(d_cell, b, j, dc * f)
                store(gates, r, j, dc * g * i * (1 - i))
                store(gates, r, size + j, dc * old * f * (1 - f))
                store(gates, r, 2 * size + j, dc * i * (1 - g * g))
                store(gates, r, 3 * size + j, dh * squashed * o * (1 - o))
            for j in range(0, 4 * size, LANES):
                store(d_projected, u, j, load(d_projected, u, j) + load(gates, r, j))
        if t:
            multiply(gates[t * rows : (t + 1) * rows], packed, nothing, first, d_hidden)


@kernel
def gru_forward(
    projected: Array, index: Array, starts: Array, memory: Array, packed: Packed, bias: Array
) -> tuple[Array, Array, Array, Array]:
    """As `lstm_forward`, with `memory` [B, H] and the hidden `bias` [1, 3 H]."""
    (steps, rows), size = index.shape, memory.shape[1]
    out, before, gates, states = _buffers(steps * rows, size, 3)
    first = np.zeros(rows, np.int64)
    for t in range(steps):
        now = slice(t * rows, (t + 1) * rows)
        _carry(memory, 0, starts[t], before[now])
        multiply(before[now], packed, bias, first, gates[now])
        for b in range(rows):
            r, u = t * rows + b, index[t, b]
            for j in range(0, 2 * size, LANES):
                store(gates, r, j, _sigmoid(load(gates, r, j) + load(projected, u, j)))
            for j in range(0, size, LANES):
                new = tanh(
                    load(projected, u, 2 * size + j)
                    + load(gates, r, j) * load(gates, r, 2 * size + j)
                )
                hidden = new + load(gates, r, size + j) * (load(before, r, j) - new)
                store(states, r, j, new)
                store(memory, b, j, hidden)
                store(out, r, j, hidden)
    return out, before, gates, states


@kernel
def gru_backward(
    d_out: Array,
    index: Array,
    starts: Array,
    packed: Packed,
    gates: Array,
    states: Array,
    before: Array,
    d_projected: Array,
) -> None:
    (steps, rows), size = index.shape, d_out.shape[1]
    d_hidden, each = zeros(rows, size), np.arange(rows)
    for t in range(steps - 1, -1, -1):
        for b in range(rows):
            r, u = t * rows + b, index[t, b]
            keep = 0.0 if t + 1 == steps or starts[t + 1, b] else 1.0
            for j in range(0, size, LANES):
                reset, z, new = load(gates, r, j), load(gates, r, size + j), load(states, r, j)
                dh = load(d_out, r, j) + keep * load(d_hidden, b, j)
                d_new = dh * (1 - z) * (1 - new * new)
                store(d_hidden, b, j, dh * z)
                store(gates, r, j, d_new * load(gates, r, 2 * size + j) * reset * (1 - reset))
                store(gates, r, size + j, dh * (load(before, r, j) - new) * z * (1 - z))
                store(gates, r, 2 * size + j, d_new * reset)
                store(d_projected, u, 2 * size + j, load(d_projected, u, 2 * size + j) + d_new)
            for j in range(0, 2 * size, LANES):
                store(d_projected, u, j, load(d_projected, u, j) + load(gates, r, j))
        if t:
            multiply(gates[t * rows : (t + 1) * rows], packed, d_hidden, each, d_hidden)
