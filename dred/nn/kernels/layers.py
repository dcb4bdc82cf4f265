"""A linear layer with its activation, forwards and backwards. Rows in and out are `widened`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dred.nn.kernels.cells import tanh
from dred.nn.kernels.products import Packed, multiply, outer, pack
from dred.nn.kernels.simd import LANES, at_least, empty, exceeds, load, store, widened, zeros
from dred.support.jit import kernel
from dred.support.types import Array

LINEAR, RELU, TANH = range(3)

Layer = tuple[Packed, Array, int]
"""The weights, the bias and the activation."""


def packed_layer(
    weight: Tensor, bias: Tensor, activation: int = LINEAR, mixed: bool = False
) -> Layer:
    """A copy, which later changes to the weights do not reach."""
    weights, offsets = (tensor.detach().cpu().numpy() for tensor in (weight.T, bias[None]))
    return pack(weights, mixed), widened(offsets.copy()), activation


@kernel
def affine(inputs: Array, layer: Layer) -> Array:
    weights, bias, activation = layer
    if inputs.shape[1] < weights.depth * (1 + weights.mixed):
        raise ValueError("the observations have too few features for this network")
    out = empty(len(inputs), bias.shape[1])
    multiply(inputs, weights, bias, np.zeros(len(inputs), np.int64), out)
    for i in range(len(out) if activation != LINEAR else 0):
        for j in range(0, out.shape[1], LANES):
            value = load(out, i, j)
            store(out, i, j, tanh(value) if activation == TANH else at_least(value, 0.0))
    return out


@kernel
def before_activation(d_out: Array, out: Array, activation: int) -> Array:
    """The gradient there, from the one after it."""
    if activation == LINEAR:
        return d_out
    d_sums = empty(*out.shape)
    for i in range(len(out)):
        for j in range(0, out.shape[1], LANES):
            value = load(out, i, j)
            slope = 1 - value * value if activation == TANH else exceeds(value, 0.0)
            store(d_sums, i, j, slope * load(d_out, i, j))
    return d_sums


@kernel
def through(d_sums: Array, weight: Array, mixed: bool) -> Array:
    """The gradient of a layer's inputs, from the one `before_activation`."""
    nothing = zeros(1, -(-weight.shape[1] // LANES) * LANES)
    return affine(d_sums, (pack(weight, mixed), nothing, LINEAR))


def linear(
    inputs: Tensor, weight: Tensor, bias: Tensor, activation: int = LINEAR, mixed: bool = False
) -> Tensor:
    """`F.linear` and an activation, for float32 [rows, features] on the CPU."""
    return _Linear.apply(inputs, weight, bias, activation, mixed)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, activation: int, mixed: bool
    ) -> Tensor:
        rows = widened(inputs.detach().numpy())
        out = affine(rows, packed_layer(weight, bias, activation, mixed))
        ctx.kept = (rows, weight.detach().numpy(), out, activation, mixed)
        return torch.from_numpy(out[:, : len(bias)])

    @staticmethod
    def backward(ctx: Any, *d_outs: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight, out, activation, mixed = ctx.kept
        d_sums = before_activation(widened(d_outs[0].numpy()), out, activation)
        (width, features), (d_weight, d_bias) = weight.shape, outer(rows, d_sums, mixed)
        d_inputs = None
        if ctx.needs_input_grad[0]:
            d_inputs = torch.from_numpy(through(d_sums, weight, mixed)[:, :features])
        own = map(torch.from_numpy, (d_weight[:features, :width].T, d_bias[0, :width]))
        return d_inputs, *own, None, None
