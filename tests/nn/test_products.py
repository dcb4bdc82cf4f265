"""The kernels' matrix products, against torch's in float64."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from dred.nn.kernels.layers import LINEAR, RELU, TANH, linear
from dred.nn.kernels.products import outer
from dred.nn.kernels.symbols import distinct_rows


def rounded(tensor, mixed):
    return (tensor.bfloat16() if mixed else tensor).double()


def normal(*shape):
    """None lies halfway between two bfloat16, where torch rounds to even and the kernels do not."""
    return (torch.randn(shape).view(torch.int32) | 1).view(torch.float32)


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize(
    ("rows", "features", "width"), [(1, 1, 1), (7, 27, 32), (49, 149, 40), (257, 16, 150)]
)
def test_a_layer_and_its_gradients_are_exact_on_the_rounded_factors(mixed, rows, features, width):
    torch.manual_seed(rows)
    given = [
        normal(*shape).requires_grad_() for shape in ((rows, features), (width, features), (width,))
    ]
    found, direction = linear(*given, mixed=mixed), normal(rows, width)
    inputs, weight, slopes = (rounded(one, mixed) for one in (*given[:2], direction))
    d_weight = slopes.T @ inputs
    if rows % 2:  # the last of an odd number of rows has no other to be paired with
        d_weight = slopes[:-1].T @ inputs[:-1] + direction[-1:].T @ given[0][-1:]
    expected = [
        F.linear(inputs, weight, given[2].double()),
        slopes @ weight,
        d_weight,
        direction.sum(0),
    ]
    torch.testing.assert_close(
        [found, *torch.autograd.grad(found, given, direction)],
        expected,
        atol=1e-4,
        rtol=1e-5,
        check_dtype=False,
    )


@pytest.mark.parametrize(("code", "plain"), [(LINEAR, torch.clone), (RELU, F.relu), (TANH, F.tanh)])
def test_activations_equal_torchs(code, plain):
    torch.manual_seed(0)
    given = [torch.randn(shape, requires_grad=True) for shape in ((9, 5), (20, 5), (20,))]
    direction = torch.randn(9, 20)
    found, expected = (
        [out, *torch.autograd.grad(out, given, direction)]
        for out in (linear(*given, code), plain(F.linear(*given)))
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_rounding_keeps_what_is_not_finite(bad):
    left, right = np.ones((2, 4, 16), np.float32)
    left[1, 3] = bad
    assert np.flatnonzero(~np.isfinite(outer(left, right, True)[0]).any(1)).tolist() == [3]


def test_products_are_the_same_on_a_processor_with_no_wide_vectors(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    script = """
import numpy as np
from dred.nn.kernels import products
assert not products.HAS_BFLOAT16 and not products.BFLOAT16_PAYS
whole = np.random.default_rng(0).integers(-99, 99, (2, 10, 48)).astype(np.float32)
near = whole * np.float32(1.001)
assert np.array_equal(products.outer(*near, True)[0], whole[0].T @ whole[1])
assert np.allclose(products.outer(*near, False)[0], near[0].T @ near[1], atol=0.01)
"""
    subprocess.run([sys.executable, "-c", script], env=os.environ | generic, check=True)


def test_a_new_kernel_can_call_a_product_from_the_cache():
    outer(*np.ones((2, 2, 16), np.float32), True)
    script = """
import numba, numpy as np
from dred.nn.kernels.products import outer
ones = np.ones((2, 16), np.float32)
outer(ones, ones, True)
assert numba.njit(lambda rows: outer(rows, rows, True)[0][0, 0])(ones) == 2
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_distinct_rows_equal_numpys(rng):
    rows = rng.integers(0, 3, (2000, 6), np.uint8)
    distinct, index = distinct_rows(rows)
    assert np.array_equal(distinct[index], rows)
    assert len(distinct) == len(np.unique(rows, axis=0))
