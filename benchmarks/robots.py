"""What `CurriculumSlots` and its curriculum cost a simulator of legged robots."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import dred
from benchmarks.common import show
from dred.integrations import CurriculumSlots
from dred.support.types import Array

SLOTS, LENGTH, STEPS, SPELLS = 4096, 250, 1000, 5
SPACE = dred.Parameters({"row": range(10), "speed": (0.0, 3.0), "friction": (0.2, 1.5)})


def cost(method: str, kind: Callable[[Array], Any]) -> float:
    """Seconds in `reset` for each environment step: the median of some spells, after one more.

    The episodes are out of phase, so some end at every step. Their returns are dense and noisy.
    """
    slots, rng = CurriculumSlots(dred.Curriculum(SPACE, method), SLOTS), np.random.default_rng(0)
    ends, hardness = rng.integers(LENGTH, size=SLOTS), _hardness(slots.reset(np.arange(SLOTS)))
    spent = np.zeros(1 + SPELLS)
    for step in range(len(spent) * STEPS):
        ended = np.flatnonzero(ends == step % LENGTH)
        skill = 0.5 + step / (len(spent) * STEPS)
        returns = np.tanh(3 * (skill - hardness[ended])) + rng.normal(0, 0.2, len(ended))
        given = kind(ended), kind(returns.astype(np.float32)), kind(np.full(len(ended), LENGTH))
        began = time.process_time()
        levels = slots.reset(*given)
        spent[step // STEPS] += time.process_time() - began
        hardness[ended] = _hardness(levels)
    return statistics.median(spent[1:]) / (STEPS * SLOTS)


def _hardness(levels: dict[str, Any]) -> Array:
    return np.asarray(levels["row"] / 10 + levels["speed"] / 3 - levels["friction"] / 4)


def main() -> None:
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for method in ("dr", "frontier"):
            for name, kind in (("NumPy", np.asarray), ("torch", torch.as_tensor)):
                result = f"{cost(method, kind) * 1e6:.3f} µs an environment step"
                show(f"{SLOTS:,} slots, {method}, {name}", result, "at most 0.25 µs")


if __name__ == "__main__":
    main()
