"""A whole update of PPO in one kernel, for the usual network: symbols, an LSTM and linear heads.

It never takes the GIL, so another thread can gather a rollout meanwhile. `PPO.losses`, autograd and
`Adam.step` are the definition that it must equal.

`weights` are the network's parameters as matrices, in their order. A gradient is one vector of all.
"""

from typing import NamedTuple

import numpy as np

from dred.nn.kernels.cells import lstm_backward, lstm_forward
from dred.nn.kernels.fused_loss import categorical_ppo
from dred.nn.kernels.layers import LINEAR, RELU, affine, before_activation, through
from dred.nn.kernels.products import outer, pack, padded
from dred.nn.kernels.simd import zeros
from dred.nn.kernels.symbols import distinct_rows, spread_rows, sum_rows, symbol_table
from dred.support.jit import float_kernel, kernel
from dred.support.types import Array


class Problem(NamedTuple):
    """A network and a rollout. `old` and `loss_weights` are as `categorical_ppo` has them."""

    weights: tuple[Array, ...]
    offsets: Array
    mixed: bool
    memory: Array
    observations: Array
    starts: Array
    old: tuple[Array, Array, Array, Array, Array]
    loss_weights: tuple[float, float, float, float]


@kernel
def _put(target: Array, source: Array, top: int, left: int) -> None:
    for i in range(len(source)):
        for j in range(source.shape[1]):
            target[top + i, left + j] = source[i, j]


@kernel
def _columns(problem: Problem, rows: Array) -> tuple[Array, Array, Array]:
    """The observations [T * rows, features], starts and memory of some rows of the rollout."""
    steps, _, features = problem.observations.shape
    seen = np.empty((steps * len(rows), features), problem.observations.dtype)
    starts, memory = (
        np.empty((steps, len(rows)), np.bool_),
        zeros(len(rows), problem.memory.shape[1]),
    )
    for b, row in enumerate(rows):
        _put(memory, problem.memory[row : row + 1], b, 0)
        for t in range(steps):
            starts[t, b] = problem.starts[t, row]
            for k in range(features):
                seen[t * len(rows) + b, k] = problem.observations[t, row, k]
    return seen, starts, memory


@kernel
def gradient(problem: Problem, rows: Array, total: int) -> tuple[Array, Array]:
    """The losses on `rows` and their gradient, as a share of a minibatch of `total` rows."""
    w_in, b_in, w_ih, w_hh, b_ih, b_hh, w_actor, b_actor, w_critic, b_critic = problem.weights
    offsets, mixed, actions = problem.offsets, problem.mixed, len(w_actor)
    w_heads, b_heads = zeros(actions + 1, w_actor.shape[1]), zeros(1, actions + 1)
    for weight, bias, place in ((w_actor, b_actor, 0), (w_critic, b_critic, actions)):
        _put(w_heads, weight, place, 0)
        _put(b_heads, bias, 0, place)

    seen, starts, memory = _columns(problem, rows)
    views, numbers = distinct_rows(seen)
    index = numbers.reshape(starts.shape)
    encoded = sum_rows(symbol_table(w_in, b_in), offsets, views, 0.0)
    projected = affine(encoded, (pack(w_ih.T, mixed), b_ih + b_hh, LINEAR))
    hidden, before, gates, states = lstm_forward(
        projected, index, starts, memory, pack(w_hh.T, mixed)
    )
    outputs = affine(hidden, (pack(w_heads.T, False), padded(b_heads, 0), LINEAR))

    scale = 1 / (total * len(starts))
    losses, d_outputs = categorical_ppo(
        outputs, actions, problem.old, rows, problem.loss_weights, scale
    )

    d_hidden, d_projected = through(d_outputs, w_heads, False), zeros(*projected.shape)
    lstm_backward(d_hidden, index, starts, pack(w_hh, mixed), gates, states, d_projected)
    d_encoded = before_activation(through(d_projected, w_ih, mixed), encoded, RELU)
    d_in = spread_rows(d_encoded, offsets, views, w_in.shape[1] + 1)
    d_ih, d_bias = outer(encoded, d_projected, mixed)
    d_hh = outer(before, gates, mixed)[0]
    d_heads, d_heads_bias = outer(hidden, d_outputs, False)

    # For each of `weights`: a matrix that has it from a column on, and whether that is turned.
    parts = (
        (d_in, 0, True),
        (d_in[-1:], 0, False),
        (d_ih, 0, True),
        (d_hh, 0, True),
        (d_bias, 0, False),
        (d_bias, 0, False),
        (d_heads, 0, True),
        (d_heads_bias, 0, False),
        (d_heads, actions, True),
        (d_heads_bias, actions, False),
    )
    found, at = np.empty(sum([weight.size for weight in problem.weights]), np.float32), 0
    for number, weight in enumerate(problem.weights):
        part, left, is_turned = parts[number]
        for i in range(len(weight)):
            for j in range(weight.shape[1]):
                found[at], at = part[j, left + i] if is_turned else part[i, left + j], at + 1
    return losses, found


@float_kernel
def _adam(
    weight: Array, slopes: Array, mean: Array, square: Array, step: float, lr: float, eps: float
) -> None:
    rate, root = np.float32(lr / (1 - 0.9**step)), np.float32((1 - 0.999**step) ** 0.5)
    for i in range(len(weight)):
        mean[i] += np.float32(0.1) * (slopes[i] - mean[i])
        square[i] += np.float32(0.001) * (slopes[i] * slopes[i] - square[i])
        weight[i] -= rate * mean[i] / (np.sqrt(square[i]) / root + np.float32(eps))


@kernel
def descend(
    problem: Problem,
    order: Array,
    sizes: Array,
    moments: tuple[tuple[Array, ...], ...],
    lr: float,
    eps: float,
    most: float,
) -> Array:
    """A step of Adam for each minibatch: its four losses and its gradient's norm, before clipping.

    The minibatches are pieces of `order`, of these `sizes`. `moments` are Adam's steps, means and
    mean squares as vectors. It stops short of a step that is not finite.
    """
    measured, first = np.zeros((len(sizes), 5)), 0
    for turn, size in enumerate(sizes):
        losses, slopes = gradient(problem, order[first : first + size], size)
        squares = 0.0
        for slope in slopes:
            squares += slope * slope
        for k in range(5):
            measured[turn, k] = losses[k] if k < 4 else np.sqrt(squares)
        if not np.isfinite(losses[0] + squares):
            break
        slopes *= np.float32(min(1.0, most / (np.sqrt(squares) + 1e-6)))
        first, at = first + size, 0
        for n, weight in enumerate(problem.weights):
            step, mean, square = moments[0][n], moments[1][n], moments[2][n]
            step[0] += 1
            _adam(weight.reshape(-1), slopes[at:], mean, square, np.float64(step[0]), lr, eps)
            at += weight.size
    return measured
