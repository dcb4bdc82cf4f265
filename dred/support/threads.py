"""One pool of threads for all parallel work.

The work is split by environment, and each piece runs single-threaded kernels that release the GIL.
At these sizes that beats parallel matrix products, and keeps the torch, BLAS and Numba pools from
fighting over the cores.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Pieces of a rollout any smaller than this many threads make are not worth their overhead.
MOST_THREADS = 8


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool(workers: int, purpose: str = "pieces") -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix=f"dred-{purpose}")


if hasattr(os, "register_at_fork"):  # a forked child has the pools, but none of their threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_parallel(function: Callable[[T], R], pieces: Sequence[T]) -> list[R]:
    """`function` on each piece at once, the first in the calling thread."""
    others = [_pool(len(pieces) - 1).submit(function, piece) for piece in pieces[1:]]
    return [function(pieces[0]), *(future.result() for future in others)]


def in_background(function: Callable[..., R], *arguments: object) -> Future[R]:
    return _pool(2, "background").submit(function, *arguments)


@contextmanager
def pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """Threads for whole jobs. Those that have not begun are dropped if the block is left early."""
    threads = ThreadPoolExecutor(workers)
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)
