"""`examples/rsl_rl_cheetah.py` under `frontier`, uniform commands and legged_gym's rule.

python -m experiments.robots docs/results/robots.csv uniform,widening_80,widening_60,frontier 0,1,2
"""

import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import dred
from dred.integrations import CurriculumSlots
from dred.support.types import Array
from experiments.rows import add_row, table

LAST = 3  # tests, whose mean is a run's final return


def _example() -> Any:
    """It needs rsl_rl, which the table does not."""
    return import_module("examples.rsl_rl_cheetah")


class Widening:
    """legged_gym's rule: commands go up to 1 m/s, and 0.5 more whenever tracking is good enough.

    As there, it looks once in each span of an episode's length, at the episodes that end then.
    """

    def __init__(self, seed: int, share: float):
        self.rng, self.share, self.limit, self.steps = np.random.default_rng(seed), share, 1.0, -1
        self.length, self.fastest = _example().Cheetahs.max_episode_length, _example().FASTEST

    def reset(self, env_ids: Array, returns: Array, lengths: Array) -> dict[str, Array]:
        self.steps, most = self.steps + 1, self.length
        if self.steps % most == 0 and len(env_ids) and returns.mean() > self.share * most:
            self.limit = min(self.limit + 0.5, self.fastest)
        return {"speed": self.rng.uniform(0, self.limit, len(env_ids))}


def slots_for(method: str, seed: int) -> CurriculumSlots | Widening:
    """`widening_60` widens at 60% of the most that an episode can return."""
    if method.startswith("widening_"):
        return Widening(seed, int(method.removeprefix("widening_")) / 100)
    example, method = _example(), "dr" if method == "uniform" else method
    return CurriculumSlots(dred.Curriculum(example.SPACE, method, seed=seed), example.ROBOTS)


def run(path: Path, method: str, seed: int) -> None:
    if path.exists() and len(pd.read_csv(path).query("method == @method and seed == @seed")):
        return
    began = time.process_time()
    curve = [
        {"steps": steps, "return": score, "seconds": round(time.process_time() - began)}
        for steps, score in _example().train(slots_for(method, seed), seed)
    ]
    for row in curve:
        add_row(path, {"method": method, "seed": seed} | row, ["method", "seed", "steps"])


def summary(results: pd.DataFrame) -> str:
    """Each method's returns, and when it first has uniform's final one, also for each seed."""
    curves = results.pivot(index="steps", columns=["method", "seed"], values="return")
    finals, rows = curves.tail(LAST).mean(), []
    goal = finals["uniform"].mean()
    untrained = curves.iloc[0].groupby("seed").mean().mean()  # a seed's is that of every method
    for method in results["method"].unique():
        runs = curves[method]
        each = ", ".join(f"{score:.0f}" for score in finals[method])
        shares = ", ".join(_share_until(goal, runs[seed]) for seed in runs)
        rows.append(
            {
                "commands": method,
                "untrained": f"{untrained:.1f}",
                "final return": f"{finals[method].mean():.1f} ({each})",
                f"steps to {goal:.1f}": f"{_share_until(goal, runs.mean(axis=1))} ({shares})",
            }
        )
    return table(rows)


def _share_until(goal: float, curve: pd.Series) -> str:
    reached = curve.index[curve >= goal]
    return f"{reached[0] / curve.index[-1]:.0%}" if len(reached) else "never"


def main(path: str, methods: str, seeds: str) -> None:
    for seed in seeds.split(","):
        for method in methods.split(","):
            run(Path(path), method, int(seed))
    print(summary(pd.read_csv(path)))


if __name__ == "__main__":
    main(*sys.argv[1:])
