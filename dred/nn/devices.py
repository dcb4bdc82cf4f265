"""Choosing the device, and setting the process up for speed."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import torch
from threadpoolctl import threadpool_limits

from dred.support.errors import DredError, first_line
from dred.support.messages import warn

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
Device = Literal["auto", "cpu", "cuda"]


def choose_device(name: Device) -> str:
    """`auto` takes the GPU only if a small computation works on it."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return "cpu"
    if not torch.cuda.is_available():
        raise DredError("device=cuda, but torch finds no GPU: use device=cpu")
    try:
        square = torch.ones(2, 2, device="cuda")
        (square @ square).sum().item()
    except (RuntimeError, AssertionError) as error:
        problem = f"the GPU cannot be used ({first_line(error)})"
        if name == "cuda":
            raise DredError(f"device=cuda, but {problem}: use device=cpu") from error
        warn(f"{problem}: using the CPU")
        return "cpu"
    return "cuda"


@contextmanager
def tuned() -> Iterator[None]:
    """`tune_process` for a while. The caller's program gets its threads back."""
    threads = torch.get_num_threads()
    with threadpool_limits(1, "blas"):
        tune_process()
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def tune_process() -> None:
    """Leave parallel work to `dred.support.threads`, and have the allocator reuse its buffers."""
    threadpool_limits(1, "blas")
    torch.set_num_threads(1)
    if platform.libc_ver()[0] == "glibc":
        # An update frees and takes the same large buffers many times. Left alone, glibc returns
        # them to the system each time, and every page has to be faulted in again.
        for option, value in (
            (_M_ARENA_MAX, 1),
            (_M_MMAP_THRESHOLD, 2**25),
            (_M_TRIM_THRESHOLD, 2**28),
        ):
            ctypes.CDLL(None).mallopt(option, value)
