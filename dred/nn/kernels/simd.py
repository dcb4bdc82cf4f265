"""Vectors of 16 floats as a Numba type, and a matrix product built on them.

LLVM lowers them to whatever the processor has (AVX2, AVX-512, NEON), so no C compiler is needed.
BLAS is the wrong tool for a recurrent step: it packs the weights again on every call, which for a
few dozen rows takes as long as the product, and its rounding depends on the number of rows.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from dred.support.jit import intrinsic, kernel
from dred.support.types import Array

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("dred.lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of `array[row, column]`, unchecked; the array's last axis must be contiguous."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    place = [context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2)]
    return cgutils.get_item_pointer(context, builder, kind, array, place, wraparound=False)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    first = builder.insert_element(
        _VECTOR(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _is_matrix(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 2 and kind.dtype == types.float32


@intrinsic
def load(_typing: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column : column + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(pointer, _VECTOR.as_pointer()), align=4)

    return (_lanes(array, row, column), emit) if _is_matrix(array) else None


@intrinsic
def spread(_typing: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column]` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_address(context, builder, signature, arguments))
        return _spread(context, builder, value, types.float32)

    return (_lanes(array, row, column), emit) if _is_matrix(array) else None


@intrinsic
def store(_typing: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _address(context, builder, signature, arguments)
        builder.store(arguments[3], builder.bitcast(pointer, _VECTOR.as_pointer()), align=4)

    return (types.none(array, row, column, _lanes), emit) if _is_matrix(array) else None


def _binary(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on two vectors, either of which may be a plain number."""

    def typer(_typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            return instruction(builder, *(_spread(context, builder, *pair) for pair in pairs))

        return _lanes(left, right), emit

    return intrinsic(typer)


def _overload(symbol: Any, name: str) -> None:
    operation = _binary(lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",)))

    def choose(left: Any, right: Any) -> Any:
        def apply(left: Any, right: Any) -> Any:
            return operation(left, right)

        return apply if _lanes in (left, right) else None

    overload(symbol)(choose)


_overload(operator.add, "fadd")
_overload(operator.sub, "fsub")
_overload(operator.mul, "fmul")
_overload(operator.truediv, "fdiv")
# Written so that a NaN in the first argument comes through.
at_most = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
at_least = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))


def widened(matrix: Array) -> Array:
    """A float32 copy with zero columns added, up to a multiple of `LANES`."""
    out = np.zeros((len(matrix), -(-matrix.shape[1] // LANES) * LANES), np.float32)
    out[:, : matrix.shape[1]] = matrix
    return out


@kernel
def pack(weights: Array) -> Array:
    """[K, N] as strips of columns, [strips * K, LANES], for `multiply`."""
    depth, width = weights.shape
    out = np.zeros((-(-width // LANES) * depth, LANES), np.float32)
    for left in range(0, width, LANES):
        for k in range(depth):
            for j in range(min(LANES, width - left)):
                out[left // LANES * depth + k, j] = weights[k, left + j]
    return out


@kernel
def multiply(inputs: Array, packed: Array, offsets: Array, index: Array, out: Array) -> None:
    """out[r] = offsets[index[r]] + inputs[r] @ weights. `offsets` may be `out`, row for row."""
    depth = len(packed) * LANES // out.shape[1]
    last = len(out) - 1
    for block in range(0, len(out), 48):  # rows that stay in the cache while the strips go by
        for j in range(0, out.shape[1], LANES):
            top = j // LANES * depth
            # Six rows fill AVX2's registers. Past the end, the last row is computed again.
            for r0 in range(block, min(block + 48, len(out)), 6):
                r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
                r4, r5 = min(r0 + 4, last), min(r0 + 5, last)
                s0, s1 = load(offsets, index[r0], j), load(offsets, index[r1], j)
                s2, s3 = load(offsets, index[r2], j), load(offsets, index[r3], j)
                s4, s5 = load(offsets, index[r4], j), load(offsets, index[r5], j)
                for k in range(depth):
                    w = load(packed, top + k, 0)
                    s0, s1 = s0 + spread(inputs, r0, k) * w, s1 + spread(inputs, r1, k) * w
                    s2, s3 = s2 + spread(inputs, r2, k) * w, s3 + spread(inputs, r3, k) * w
                    s4, s5 = s4 + spread(inputs, r4, k) * w, s5 + spread(inputs, r5, k) * w
                for row, total in ((r0, s0), (r1, s1), (r2, s2), (r3, s3), (r4, s4), (r5, s5)):
                    store(out, row, j, total)
