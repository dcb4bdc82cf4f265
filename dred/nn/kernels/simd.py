"""Vectors of 16 floats as a Numba type.

LLVM lowers them to whatever the processor has (AVX2, AVX-512, NEON), so no C compiler is needed.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model

from dred.support.jit import intrinsic, kernel
from dred.support.types import Array

LANES = 16
VECTOR = ir.VectorType(ir.FloatType(), LANES)
FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
"""Of the processor that Numba compiles for, such as `+avx2`. Its cache tells them apart."""
IS_AMD = "+sse4a" in FEATURES  # which no other maker's have


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("dred.lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def address(context: Any, builder: Any, kinds: Any, arguments: Any) -> Any:
    """Of `array[row, column]`, unchecked: the first three `arguments`, whose types are `kinds`."""
    kind = kinds[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    place = [
        context.cast(builder, arguments[i + 1], kinds[i + 1], types.intp) for i in range(kind.ndim)
    ]
    return cgutils.get_item_pointer(context, builder, kind, array, place, wraparound=False)


def splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    return splat(builder, context.cast(builder, value, kind, types.float32))


def _is_matrix(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 2 and kind.dtype == types.float32


@intrinsic
def load(_typing: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column : column + LANES]`. The last axis must be contiguous."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, signature.args, arguments)
        return builder.load(builder.bitcast(pointer, VECTOR.as_pointer()), align=4)

    return (_lanes(array, row, column), emit) if _is_matrix(array) else None


@intrinsic
def store(_typing: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = address(context, builder, signature.args, arguments)
        builder.store(arguments[3], builder.bitcast(pointer, VECTOR.as_pointer()), align=4)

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
exceeds = _binary(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), VECTOR))


@kernel
def empty(rows: int, columns: int) -> Array:
    """Float32 that begins on a line of the cache. A vector across two lines costs twice as much."""
    room = np.empty(rows * columns + LANES, np.float32)
    first = -np.int64(room.ctypes.data // 4) % LANES
    return room[first : first + rows * columns].reshape(rows, columns)


@kernel
def zeros(rows: int, columns: int) -> Array:
    out = empty(rows, columns)
    out.fill(0)
    return out


def widened(matrix: Array) -> Array:
    """Contiguous float32, with zeros up to a multiple of `LANES` columns. It may be no copy."""
    if not matrix.shape[1] % LANES:
        return np.ascontiguousarray(matrix, np.float32)
    out = zeros(len(matrix), -(-matrix.shape[1] // LANES) * LANES)
    out[:, : matrix.shape[1]] = matrix
    return out
