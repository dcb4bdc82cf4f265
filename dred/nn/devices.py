"""Choosing the device, and sizing the libraries' own thread pools."""

from typing import Literal

import scipy.linalg  # noqa: F401  (loads the BLAS that Numba calls, so that it can be limited)
import torch
from threadpoolctl import threadpool_limits

from dred.core.errors import DredError

Device = Literal["auto", "cpu", "cuda"]


def choose_device(name: Device) -> str:
    if name == "cuda" and not torch.cuda.is_available():
        raise DredError("device=cuda, but torch finds no GPU: use device=cpu")
    return "cuda" if name != "cpu" and torch.cuda.is_available() else "cpu"


def limit_library_threads(torch_threads: int = 1) -> None:
    """Leave parallel work to `dred.core.threads`."""
    threadpool_limits(1, "blas")
    torch.set_num_threads(torch_threads)
