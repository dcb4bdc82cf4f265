"""Settings of the whole process, which may be a program that only calls dred."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -2, -3, -8


@contextmanager
def kept_variables(*names: str) -> Iterator[None]:
    """Put back these environment variables, which the block may set or delete."""
    before = {name: os.environ.get(name) for name in names}
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def reuse_buffers() -> None:
    """Have glibc keep the memory that is freed. It cannot be undone: for dred's own processes.

    An update frees and takes the same large buffers many times. Left alone, glibc returns them to
    the system each time, and every page has to be faulted in again.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_ARENA_MAX, 1)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**28)
        libc.mallopt(_M_TOP_PAD, 2**27)  # room for buffers above the highest threshold it takes
