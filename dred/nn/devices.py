"""Choosing the device, and borrowing torch's global settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import torch
from threadpoolctl import threadpool_limits

from dred.support.errors import DredError, first_line
from dred.support.host import reuse_buffers
from dred.support.messages import warn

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
def seeded(seed: int) -> Iterator[None]:
    """Torch's CPU generator starts from `seed` within the block, and is then put back.

    `torch.manual_seed` would also reseed every GPU's generator, for good.
    """
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def tuned() -> Iterator[None]:
    """Leave parallel work to `dred.support.threads`. The caller's program gets its threads back."""
    with torch_threads(1), threadpool_limits(1, "blas"):
        yield


def tune_process() -> None:
    """`tuned` for good, with an allocator that reuses its buffers: for a program to ask for."""
    threadpool_limits(1, "blas")
    torch.set_num_threads(1)
    reuse_buffers()
