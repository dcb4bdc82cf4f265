"""Matrix products in float32, or of factors rounded to bfloat16 and summed in float32.

BLAS is the wrong tool for a recurrent step: it packs the weights again on every call, which for a
few dozen rows takes as long as the product, and its rounding depends on the number of rows. Torch's
BLAS also leaves AVX-512 unused on AMD's processors.

Two bfloat16 that are neighbours in a sum share the 32 bits of one float32: a *pair*.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from dred.nn.kernels.simd import (
    FEATURES,
    IS_AMD,
    LANES,
    VECTOR,
    address,
    empty,
    load,
    splat,
    store,
    zeros,
)
from dred.support.jit import intrinsic, kernel
from dred.support.types import Array

HAS_BFLOAT16 = "+avx512bf16" in FEATURES
"""Without it, other instructions give the same products more slowly."""
# Some of Intel's processors have it too, but no gain over float32 has been measured there.
BFLOAT16_PAYS = HAS_BFLOAT16 and IS_AMD

# A tile of the result stays in registers: AVX-512 has room for 24 vectors, and the others for 6.
_ROWS, _STRIPS = 6, 4 if "+avx512f" in FEATURES else 1
_BLOCK = 48  # rows that stay in the cache while the strips go by
_DEPTH = 128  # terms of a long sum that are packed at a time
_WORDS = ir.VectorType(ir.IntType(32), LANES)

# Needed by any kernel that calls these, even if they themselves come from the cache.
binding.initialize_native_asmparser()


class Packed(NamedTuple):
    """[depth, N] as strips of `LANES` columns, one below another. If `mixed`, rows are paired."""

    strips: Array
    depth: int
    mixed: bool


def _words(value: int) -> Any:
    return _WORDS([value] * LANES)


def _rounded(builder: Any, vector: Any) -> Any:
    """The nearest bfloat16 is in the high half of each word."""
    return builder.add(builder.bitcast(vector, _WORDS), _words(0x8000))


@intrinsic
def _paired(_typing: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        low, high = (_rounded(builder, vector) for vector in arguments)
        halves = builder.lshr(low, _words(16)), builder.and_(high, _words(-0x10000))
        return builder.bitcast(builder.or_(*halves), VECTOR)

    return first(first, second), emit


@intrinsic
def _store_pairs(_typing: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """A vector as `LANES // 2` pairs of neighbours."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        halves = ir.VectorType(ir.IntType(16), LANES)
        narrow = builder.trunc(builder.lshr(_rounded(builder, arguments[3]), _words(16)), halves)
        pointer = address(context, builder, signature.args, arguments)
        builder.store(narrow, builder.bitcast(pointer, halves.as_pointer()), align=4)

    return types.none(array, row, column, value), emit


def _add_product(builder: Any, total: Any, left: Any, right: Any) -> Any:
    product = builder.fmul(left, right, flags=("contract",))
    return builder.fadd(total, product, flags=("contract",))


def _add_pairs(builder: Any, total: Any, left: Any, right: Any) -> Any:
    if HAS_BFLOAT16:  # LLVM's own name for this instruction has other types in each version
        kind, given = ir.FunctionType(VECTOR, [VECTOR] * 3), [total, left, right]
        return builder.asm(kind, "vdpbf16ps $3, $2, $0", "=v,0,v,v", given, side_effect=False)
    for half, operand in ((builder.and_, -0x10000), (builder.shl, 16)):
        words = (half(builder.bitcast(pairs, _WORDS), _words(operand)) for pairs in (left, right))
        total = _add_product(builder, total, *(builder.bitcast(one, VECTOR) for one in words))
    return total


@intrinsic
def _tile(_typing: Any, factors: Any, sums: Any, place: Any, mixed: Any) -> Any:
    """`_ROWS` rows and `count` strips of `multiply`, from `row` and `strip` on.

    factors: inputs, strips, depth. sums: offsets, index, out. place: row, strip, count.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        given = [part for group in arguments[:3] for part in cgutils.unpack_tuple(builder, group)]
        inputs, strips, (_, depth), offsets, index, out = zip(
            [*factors, *sums], given, strict=False
        )
        row, strip, count = given[6:]

        def at(array: tuple[Any, Any], *position: Any) -> Any:
            kinds = [array[0], *[types.intp] * len(position)]
            return address(context, builder, kinds, [array[1], *position])

        def vector_at(array: tuple[Any, Any], row: Any, strip: Any) -> Any:
            pointer = at(array, row, builder.mul(strip, strip.type(LANES)))
            return builder.bitcast(pointer, VECTOR.as_pointer())

        def write(width: int, add: Any) -> None:
            columns = [builder.add(strip, strip.type(c)) for c in range(width)]
            totals = [[cgutils.alloca_once(builder, VECTOR) for _ in columns] for _ in rows]
            for r, own in zip(rows, totals, strict=True):
                for c, total in zip(columns, own, strict=True):
                    first = vector_at(offsets, builder.load(at(index, r)), c)
                    builder.store(builder.load(first, align=4), total)
            with cgutils.for_range(builder, depth) as loop:
                tops = [builder.add(builder.mul(c, depth), loop.index) for c in columns]
                weights = [
                    builder.load(vector_at(strips, top, top.type(0)), align=4) for top in tops
                ]
                for r, own in zip(rows, totals, strict=True):
                    factor = splat(builder, builder.load(at(inputs, r, loop.index)))
                    for weight, total in zip(weights, own, strict=True):
                        builder.store(add(builder, builder.load(total), factor, weight), total)
            for r, own in zip(rows, totals, strict=True):
                for c, total in zip(columns, own, strict=True):
                    builder.store(builder.load(total), vector_at(out, r, c), align=4)

        # Past the end, the last row is computed again.
        stop = builder.extract_value(context.make_array(out[0])(context, builder, out[1]).shape, 0)
        rows = [row]
        for _ in range(_ROWS - 1):
            after = builder.add(rows[-1], row.type(1))
            rows.append(builder.select(builder.icmp_signed("<", after, stop), after, rows[-1]))
        for width in range(1, _STRIPS + 1):
            is_chosen = builder.icmp_signed("==", count, count.type(width))
            with builder.if_then(is_chosen), builder.if_else(arguments[3]) as branches:
                for branch, add in zip(branches, (_add_pairs, _add_product), strict=True):
                    with branch:
                        write(width, add)

    return types.none(factors, sums, place, types.boolean), emit


@kernel
def _pack(weights: Array, depth: int, mixed: bool) -> Packed:
    """Of the first `depth` rows, which must be an even number if `mixed`."""
    rows = depth // 2 if mixed else depth
    strips = empty(weights.shape[1] // LANES * rows, LANES)
    for k in range(rows):
        for strip in range(weights.shape[1] // LANES):
            j = strip * LANES
            if mixed:
                row = _paired(load(weights, 2 * k, j), load(weights, 2 * k + 1, j))
            else:
                row = load(weights, k, j)
            store(strips, strip * rows + k, 0, row)
    return Packed(strips, rows, mixed)


@kernel
def padded(matrix: Array, more_rows: int) -> Array:
    """A `widened` copy, with rows of zeros after it."""
    out = zeros(len(matrix) + more_rows, -(-matrix.shape[1] // LANES) * LANES)
    for i in range(len(matrix)):
        for j in range(matrix.shape[1]):
            out[i, j] = matrix[i, j]
    return out


@kernel
def pack(weights: Array, mixed: bool) -> Packed:
    """[depth, N] for `multiply`."""
    even = padded(weights, len(weights) % 2 * mixed)
    return _pack(even, len(even), mixed)


@kernel
def _multiply(inputs: Array, weights: Packed, offsets: Array, index: Array, out: Array) -> None:
    strips = out.shape[1] // LANES
    for strip in range(0, strips, _STRIPS):
        for row in range(0, len(out), _ROWS):
            place = (row, strip, min(_STRIPS, strips - strip))
            _tile(
                (inputs, weights.strips, weights.depth), (offsets, index, out), place, weights.mixed
            )


@kernel
def multiply(inputs: Array, weights: Packed, offsets: Array, index: Array, out: Array) -> None:
    """out[r] = offsets[index[r]] + inputs[r] @ weights. `offsets` may be `out`, row for row.

    All are `widened`, though `inputs` need be only if the weights are mixed.
    A row's result does not depend on the other rows.
    """
    pairs = empty(_BLOCK * weights.mixed, inputs.shape[1] // 2)
    for first in range(0, len(out), _BLOCK):
        rows = slice(first, first + _BLOCK)
        block = inputs[rows]
        if weights.mixed:
            for r in range(len(block)):
                for j in range(0, block.shape[1], LANES):
                    _store_pairs(pairs, r, j // 2, load(block, r, j))
            block = pairs
        _multiply(block, weights, offsets, index[rows], out[rows])


@kernel
def outer(left: Array, right: Array, mixed: bool) -> tuple[Array, Array]:
    """`left.T @ right` and `right`'s sum of rows, [1, N]: the gradients of a linear layer.

    Both are `widened`.
    """
    out, sums = zeros(left.shape[1], right.shape[1]), zeros(1, right.shape[1])
    each, first = np.arange(len(out)), 0
    turned = empty(_DEPTH, left.shape[1] + LANES)  # rows 2^n bytes apart evict each other
    while first < len(left):
        depth = min(_DEPTH, len(left) - first)
        is_paired = mixed and depth > 1  # an odd row is left for last
        depth -= depth % 2 * is_paired
        weights = _pack(right[first:], depth, is_paired)
        for k in range(weights.depth):
            r = first + (2 * k if is_paired else k)
            for j in range(0, left.shape[1], LANES):
                row = load(left, r, j)
                store(turned, k, j, _paired(row, load(left, r + 1, j)) if is_paired else row)
        _multiply(turned.T, weights, out, each, out)
        for r in range(first, first + depth):
            for j in range(0, right.shape[1], LANES):
                store(sums, 0, j, load(sums, 0, j) + load(right, r, j))
        first += depth
    return out, sums
