"""Fused LSTM and GRU kernels for the CPU, forwards and backwards through time.

Shapes, for T steps, B rows, H hidden units, G gates and U distinct inputs:
    projected [U, G * H]  inputs times the input weights, plus biases
    index [T, B]          each step's row of `projected`
    starts [T, B]         true where the memory is cleared before the step
    before [T, B, H]      the hidden state that each step began with
    gates [T, B, 4 * H]   activations, which the backward pass turns into gradients in place
"""

from math import factorial

import numpy as np

from dred.core.jit import float_kernel
from dred.core.types import Array

# The degree-13 Pade approximant of tanh: the odd over the even terms of a Bessel polynomial.
# It is within 4e-7 of tanh in float32 and, unlike the C library's, it vectorises.
_BESSEL = [
    factorial(26 - k) / (2 ** (13 - k) * factorial(k) * factorial(13 - k)) for k in range(14)
]
_ODD = tuple(np.float32(term / _BESSEL[0]) for term in _BESSEL[13::-2])
_EVEN = tuple(np.float32(term / _BESSEL[0]) for term in _BESSEL[12::-2])
_ZERO, _HALF, _ONE, _EDGE = np.float32(0), np.float32(0.5), np.float32(1), np.float32(8.5)


@float_kernel
def _tanh(x: np.float32) -> np.float32:
    x = _EDGE if x > _EDGE else x
    x = -_EDGE if x < -_EDGE else x
    square = x * x
    odd, even = _ODD[0], _EVEN[0]
    for k in range(1, 7):
        odd, even = odd * square + _ODD[k], even * square + _EVEN[k]
    return x * odd / even


@float_kernel
def _sigmoid(x: np.float32) -> np.float32:
    return _HALF + _HALF * _tanh(_HALF * x)


@float_kernel
def _carry(source: Array, starts: Array, target: Array) -> None:
    for b in range(len(target)):
        keep = _ZERO if starts[b] else _ONE
        for j in range(target.shape[1]):
            target[b, j] = keep * source[b, j]


@float_kernel
def _add_row(target: Array, source: Array) -> None:
    for j in range(len(target)):
        target[j] += source[j]


@float_kernel
def lstm_forward(
    projected: Array, index: Array, starts: Array, memory: Array, weight_t: Array
) -> tuple[Array, Array, Array, Array]:
    """Outputs [T, B, H], `before`, `gates`, and the cell states [T + 1, B, H]."""
    steps, rows = index.shape
    size = len(weight_t)
    out, before = (
        np.empty((steps, rows, size), np.float32),
        np.empty((steps, rows, size), np.float32),
    )
    gates, cells = (
        np.empty((steps, rows, 4 * size), np.float32),
        np.empty((steps + 1, rows, size), np.float32),
    )
    for b in range(rows):
        for j in range(size):
            out[0, b, j], cells[0, b, j] = memory[b, j], memory[b, size + j]
    for t in range(steps):
        _carry(out[max(t - 1, 0)], starts[t], before[t])
        np.dot(before[t], weight_t, gates[t])
        for b in range(rows):
            row, given = gates[t, b], projected[index[t, b]]
            for j in range(2 * size):
                row[j] = _sigmoid(row[j] + given[j])
            i, f, g, o = row[:size], row[size : 2 * size], row[2 * size : 3 * size], row[3 * size :]
            given_g, given_o = given[2 * size : 3 * size], given[3 * size :]
            for j in range(size):
                g[j] = _tanh(g[j] + given_g[j])
            for j in range(size):
                o[j] = _sigmoid(o[j] + given_o[j])
            old, new, hidden = cells[t, b], cells[t + 1, b], out[t, b]
            keep = _ZERO if starts[t, b] else _ONE
            for j in range(size):
                new[j] = keep * f[j] * old[j] + i[j] * g[j]
            for j in range(size):
                hidden[j] = o[j] * _tanh(new[j])
    return out, before, gates, cells


@float_kernel
def lstm_backward(
    d_out: Array,
    index: Array,
    starts: Array,
    weight: Array,
    gates: Array,
    cells: Array,
    d_projected: Array,
) -> None:
    steps, rows, size = d_out.shape
    d_hidden, d_cell = np.zeros((rows, size), np.float32), np.zeros((rows, size), np.float32)
    for t in range(steps - 1, -1, -1):
        for b in range(rows):
            row = gates[t, b]
            i, f, g, o = row[:size], row[size : 2 * size], row[2 * size : 3 * size], row[3 * size :]
            old, new, dh, dc = cells[t, b], cells[t + 1, b], d_hidden[b], d_cell[b]
            _add_row(dh, d_out[t, b])
            for j in range(size):
                squashed = _tanh(new[j])
                dc[j] += dh[j] * o[j] * (_ONE - squashed * squashed)
                o[j] = dh[j] * squashed * o[j] * (_ONE - o[j])
            for j in range(size):
                both = dc[j] * i[j]
                i[j], g[j] = both * g[j] * (_ONE - i[j]), both * (_ONE - g[j] * g[j])
            keep = _ZERO if starts[t, b] else _ONE
            for j in range(size):
                dc[j] *= keep * f[j]
                f[j] = dc[j] * old[j] * (_ONE - f[j])
            _add_row(d_projected[index[t, b]], row)
        if t:
            np.dot(gates[t], weight, d_hidden)
            for b in range(rows):
                if starts[t, b]:
                    d_hidden[b] = 0


@float_kernel
def gru_forward(
    projected: Array, index: Array, starts: Array, memory: Array, weight_t: Array, bias: Array
) -> tuple[Array, Array, Array, Array]:
    """Outputs [T, B, H], `before`, gates [T, B, 3 * H], and the candidate states [T, B, H]."""
    steps, rows = index.shape
    size = len(weight_t)
    out, before = (
        np.empty((steps, rows, size), np.float32),
        np.empty((steps, rows, size), np.float32),
    )
    gates, fresh = (
        np.empty((steps, rows, 3 * size), np.float32),
        np.empty((steps, rows, size), np.float32),
    )
    for t in range(steps):
        _carry(out[t - 1] if t else memory, starts[t], before[t])
        np.dot(before[t], weight_t, gates[t])
        for b in range(rows):
            row, given = gates[t, b], projected[index[t, b]]
            _add_row(row, bias)
            for j in range(2 * size):
                row[j] = _sigmoid(row[j] + given[j])
            r, z, held, given_n = (
                row[:size],
                row[size : 2 * size],
                row[2 * size :],
                given[2 * size :],
            )
            n, old, hidden = fresh[t, b], before[t, b], out[t, b]
            for j in range(size):
                n[j] = _tanh(given_n[j] + r[j] * held[j])
            for j in range(size):
                hidden[j] = n[j] + z[j] * (old[j] - n[j])
    return out, before, gates, fresh


@float_kernel
def gru_backward(
    d_out: Array,
    index: Array,
    starts: Array,
    weight: Array,
    gates: Array,
    fresh: Array,
    before: Array,
    d_projected: Array,
) -> None:
    steps, rows, size = d_out.shape
    d_hidden, through = np.zeros((rows, size), np.float32), np.empty((rows, size), np.float32)
    d_n = np.empty(size, np.float32)
    for t in range(steps - 1, -1, -1):
        for b in range(rows):
            row, target = gates[t, b], d_projected[index[t, b]]
            r, z, held = row[:size], row[size : 2 * size], row[2 * size :]
            n, old, dh = fresh[t, b], before[t, b], d_hidden[b]
            _add_row(dh, d_out[t, b])
            for j in range(size):
                d_n[j] = dh[j] * (_ONE - z[j]) * (_ONE - n[j] * n[j])
            for j in range(size):
                dh[j] *= z[j]
                z[j] = dh[j] * (old[j] - n[j]) * (_ONE - z[j])
            for j in range(size):
                r[j], held[j] = d_n[j] * held[j] * r[j] * (_ONE - r[j]), d_n[j] * r[j]
            _add_row(target[: 2 * size], row)
            _add_row(target[2 * size :], d_n)
        np.dot(gates[t], weight, through)
        _add_row(through.reshape(-1), d_hidden.reshape(-1))
        _carry(through, starts[t], d_hidden)
