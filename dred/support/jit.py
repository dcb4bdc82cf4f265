"""Numba's decorator with the project's settings, and with types that mypy can follow."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numba.extending
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])


intrinsic: Callable[[Any], Any] = numba.extending.intrinsic


_STAMPS: dict[str, str] = {}
"""For each module with kernels, a hash of its source and of the kernels' that it imports."""


def _stamp(function: Callable[..., Any]) -> str:
    """Numba notices a change in a kernel's own file, but not in one whose kernels it calls."""
    name = function.__module__
    if name not in _STAMPS:
        homes = {
            value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
            for value in function.__globals__.values()
        }
        used = sorted(_STAMPS[home] for home in homes if home in _STAMPS)
        file = Path(function.__code__.co_filename)
        source = file.read_bytes() if file.is_file() else b""
        _STAMPS[name] = hashlib.sha256(source + "".join(used).encode()).hexdigest()[:12]
    return _STAMPS[name]


def _compiled(function: F, **options: Any) -> F:
    function.__qualname__ = f"{function.__name__}_{_stamp(function)}"  # names its cache files
    try:
        return cast(F, numba.njit(cache=True, error_model="numpy", **options)(function))
    except RuntimeError:  # neither the installation nor the home folder can be written to
        return cast(F, numba.njit(error_model="numpy", **options)(function))


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and release the GIL so that threads run in parallel."""
    return _compiled(function, nogil=True)


def inlined(function: F) -> F:
    """A small kernel that is compiled into the kernels that call it."""
    return _compiled(function, forceinline=True)


def float_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, so that they vectorise. NaN still propagates."""
    return _compiled(function, nogil=True, fastmath={"contract", "reassoc", "nsz"})


class _Stopwatch(event.Listener):
    """Numba holds its compiler's lock while it compiles a kernel or loads one from the cache."""

    depth, since, total = 0, 0.0, 0.0

    def on_start(self, _: event.Event) -> None:
        self.since = self.since if self.depth else time.perf_counter()
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1
        self.total += 0 if self.depth else time.perf_counter() - self.since


_COMPILING = _Stopwatch()
event.register("numba:compiler_lock", _COMPILING)


def compiling_seconds() -> float:
    return _COMPILING.total
