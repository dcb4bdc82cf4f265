"""Choosing the device, and setting the process up for speed."""

import ctypes
import platform
from typing import Literal

import torch
from threadpoolctl import threadpool_limits

from dred.core.errors import DredError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
Device = Literal["auto", "cpu", "cuda"]


def choose_device(name: Device) -> str:
    if name == "cuda" and not torch.cuda.is_available():
        raise DredError("device=cuda, but torch finds no GPU: use device=cpu")
    return "cuda" if name != "cpu" and torch.cuda.is_available() else "cpu"


def tune_process() -> None:
    """Leave parallel work to `dred.core.threads`, and have the allocator reuse its buffers."""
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
