"""Numba's decorator with the project's settings, and with types that mypy can follow."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numba.extending

F = TypeVar("F", bound=Callable[..., Any])


intrinsic: Callable[[Any], Any] = numba.extending.intrinsic


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and release the GIL so that threads run in parallel."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: F) -> F:
    """A small kernel that is compiled into the kernels that call it."""
    return cast(F, numba.njit(cache=True, error_model="numpy", forceinline=True)(function))


def float_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, so that they vectorise. NaN still propagates."""
    flags = {"contract", "reassoc", "nsz"}
    return cast(
        F, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=flags)(function)
    )
