"""How fast one core multiplies matrices, by each route, in the shapes of the paper's LSTM."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from benchmarks.common import race, show
from dred.nn.devices import tune_process
from dred.nn.kernels.products import HAS_BFLOAT16, multiply, outer, pack, padded

ROWS, STEPS, HIDDEN, GATES = 36, 256, 256, 1024
_FLOPS = 2 * ROWS * STEPS * HIDDEN * GATES
_PRECISIONS = {"float32": False, "bfloat16": True} if HAS_BFLOAT16 else {"float32": False}
Routes = dict[str, Callable[[], object]]


def _normal(rows: int, columns: int) -> np.ndarray:
    return padded(np.random.default_rng(0).standard_normal((rows, columns), np.float32), 0)


def _by_torch(inputs: np.ndarray, weights: np.ndarray) -> Routes:
    """oneDNN's factors are rounded and laid out beforehand, which is not timed."""
    left, right = torch.tensor(inputs).contiguous(), torch.tensor(weights.T).contiguous()
    routes: Routes = {"torch, float32": lambda: left @ right.T}
    for name in _PRECISIONS if torch.backends.mkldnn.is_available() else ():
        factors = (one.to(getattr(torch, name)).to_mkldnn() for one in (left, right))
        routes[f"oneDNN, {name}"] = partial(torch.nn.functional.linear, *factors)
    return routes


def _rates(routes: Routes, repeats: int = 1) -> dict[str, float]:
    works = [lambda work=work: [work() for _ in range(repeats)] for work in routes.values()]
    times = race(*works, clock=time.process_time)
    return {name: _FLOPS / seconds for name, seconds in zip(routes, times, strict=True)}


def steps() -> dict[str, float]:
    """FLOP/s of the products of a rollout's steps, one after another."""
    hidden, weights, out = _normal(ROWS, HIDDEN), _normal(HIDDEN, GATES), _normal(ROWS, GATES)
    routes, sums = _by_torch(hidden, weights), (_normal(1, GATES), np.zeros(ROWS, np.int64), out)
    for name, mixed in _PRECISIONS.items():
        routes[f"dred, {name}"] = partial(multiply, hidden, pack(weights, mixed), *sums)
    return _rates(routes, STEPS)


def gradient() -> dict[str, float]:
    """FLOP/s of the one product that gives the weights' gradient."""
    hidden, d_gates = _normal(ROWS * STEPS, HIDDEN), _normal(ROWS * STEPS, GATES)
    routes = _by_torch(hidden.T, d_gates)
    for name, mixed in _PRECISIONS.items():
        routes[f"dred, {name}"] = partial(outer, hidden, d_gates, mixed)
    return _rates(routes)


if __name__ == "__main__":
    tune_process()
    for product in (steps, gradient):
        for route, rate in product().items():
            show(f"{product.__name__}: {route}", f"{rate / 1e9:.0f} GFLOPS")
