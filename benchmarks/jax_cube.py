"""The JAX example under `frontier` and `uniform`: what each solves, and dred's share of the time.

python -m benchmarks.jax_cube [--validation] SEED ...

Rows are added to docs/results/jax_cube.csv. Times are CPU times, after compiling and importing.
"""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import jax
import pandas as pd

import dred
from benchmarks.common import show

os.environ.setdefault("PJRT_NPROC", "1")  # the size of XLA's pool of threads
jax.config.update("jax_cpu_enable_async_dispatch", False)  # so that no call waits for JAX's work
RESULTS = Path("docs/results/jax_cube.csv")


def run(example: Any, cubes: Any, held_out: Any, method: str, seed: int) -> dict[str, float]:
    spent = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **named: Any) -> Any:
            began = time.process_time()
            result = function(*arguments, **named)
            spent.append(time.process_time() - began)
            return result

        return call

    began = time.process_time()
    curriculum = timed(dred.Curriculum)(levels=cubes, method=method, seed=seed)
    curriculum.sample, curriculum.report = timed(curriculum.sample), timed(curriculum.report)
    weights = jax.block_until_ready(example.train(curriculum, cubes, seed))
    seconds = time.process_time() - began
    untrained = example.initialise(jax.random.key(seed), (6 * 24,))[1]
    return {
        "envs": example.ENVS,
        "steps": example.ROLLOUTS * example.STEPS * example.ENVS,
        "untrained": float(example.solved_share(untrained, held_out)),
        "solved": float(example.solved_share(weights, held_out)),
        "seconds": seconds,
        "dred_share": sum(spent) / seconds,
    }


def main() -> None:
    from examples import jax_cube as example

    parser = argparse.ArgumentParser()
    parser.add_argument("seeds", nargs="+", type=int)
    parser.add_argument("--validation", action="store_true", help="other cubes, to tune on")
    given = parser.parse_args()
    cubes, held_out = example.make_cubes()
    split = "validation" if given.validation else "test"
    held_out = held_out[2000:] if given.validation else held_out[:2000]
    with patch.object(example, "ROLLOUTS", 2):
        run(example, cubes, held_out, "frontier", 0)
    for seed in given.seeds:
        for method in ("frontier", "uniform"):
            found = run(example, cubes, held_out, method, seed)
            row = pd.DataFrame([{"split": split, "method": method, "seed": seed} | found])
            row.round(4).to_csv(RESULTS, mode="a", header=not RESULTS.exists(), index=False)
            result = f"solves {found['solved']:.1%}, {found['dred_share']:.1%} of the time in dred"
            show(f"JAX example, {method}, seed {seed}", result, "at most 10% in dred")


if __name__ == "__main__":
    main()
