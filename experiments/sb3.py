"""Curricula against uniform sampling under Stable-Baselines3, at equal steps, scoring included.

python -m experiments.sb3 docs/results/sb3.csv mountain_car uniform,plr:learnability 0,1,2,3,4

A method is `name`, `name:score` or `name:score:sharp`. Each finished run adds a row to the CSV
file, and is not run again.
"""

import argparse
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import dred
from dred.integrations.sb3 import CurriculumVecEnv

SHARP = [
    "curriculum.dataset_temperature=0.5",
    "curriculum.round_size=4",
    "teacher.buffer.staleness=0.1",
]
HELD_OUT = {"validation": 100, "test": 200}


class Task(NamedTuple):
    """The table's rows and the held-out ones are uniform within `ranges`.

    A method that makes its own levels may go as far as `bounds`, if those are wider.
    """

    env: str
    ranges: dict[str, tuple[float, float]]
    solved_at: float
    steps: int
    rows: int = 200
    bounds: dict[str, tuple[float, float]] | None = None


TASKS = {
    "mountain_car": Task(
        "MountainCar-v0", {"force": (0.0008, 0.003), "goal_position": (-0.3, 0.5)}, -199, 100_000
    ),
    "weak_car": Task(
        "MountainCar-v0", {"force": (0.0007, 0.0012), "goal_position": (-0.2, 0.55)}, -199, 100_000
    ),
    "feeble_car": Task(
        "MountainCar-v0",
        {"force": (0.0002, 0.0008), "goal_position": (-0.3, 0.55)},
        -199,
        100_000,
        50,
    ),
    "far_flag": Task(
        "MountainCar-v0",
        {"force": (0.0005, 0.001), "goal_position": (-0.3, 0.55)},
        -199,
        45_000,
        32,
    ),
    "stuck_car": Task(
        "MountainCar-v0",
        {"force": (0.0001, 0.0007), "goal_position": (-0.3, 0.55)},
        -199,
        45_000,
        48,
    ),
    # The track ends at 0.6, so four flags in five cannot be reached.
    "lost_flag": Task(
        "MountainCar-v0",
        {"force": (0.0005, 0.001), "goal_position": (-0.45, 4.5)},
        -199,
        60_000,
        64,
    ),
    # Close to Gymnasium's own car, which random play never gets to the flag.
    "true_car": Task(
        "MountainCar-v0",
        {"force": (0.0009, 0.0012), "goal_position": (0.45, 0.55)},
        -199,
        50_000,
        bounds={"force": (0.0005, 0.003), "goal_position": (-0.3, 0.55)},
    ),
    "cart_pole": Task("CartPole-v1", {"length": (0.1, 2.0), "force_mag": (2.0, 20.0)}, 475, 50_000),
}


def run(task: Task, method: str, seed: int) -> dict[str, float]:
    domain = dred.GymDomain(task.env, dict(task.ranges), task.solved_at)
    levels = {
        split: domain.random_levels(rows, np.random.default_rng(number))
        for number, (split, rows) in enumerate(({"train": task.rows} | HELD_OUT).items())
    }
    domain = dred.GymDomain(task.env, dict(task.bounds or task.ranges), task.solved_at)
    name, score, sharp = [*method.split(":"), "", ""][:3]
    curriculum = dred.Curriculum(
        domain, name, levels.pop("train"), task.steps, score or None, seed, SHARP * bool(sharp)
    )
    inner = CurriculumVecEnv(make_vec_env(domain.make, 16, seed), curriculum)
    env = VecNormalize(inner)
    model = PPO("MlpPolicy", env, 1e-3, n_steps=128, batch_size=512, n_epochs=8, seed=seed)
    began = time.process_time()
    model.learn(task.steps, callback=inner.callback)
    row = {"steps": model.num_timesteps, "seconds": time.process_time() - began}
    act: Callable[[np.ndarray], np.ndarray] = lambda rows: model.predict(env.normalize_obs(rows))[0]  # noqa: E731
    means = (
        dred.evaluate(act, domain=domain, datasets=levels)
        .groupby("dataset")[["return", "solved"]]
        .mean()
    )
    return row | {f"{split}_{outcome}": value for (split, outcome), value in means.stack().items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    for name in ("tasks", "methods", "seeds"):
        parser.add_argument(name, type=lambda text: text.split(","))
    given = parser.parse_args()
    torch.set_num_threads(1)
    for seed, task, method in product(map(int, given.seeds), given.tasks, given.methods):
        key = {"task": task, "method": method, "seed": seed}
        if given.csv.exists() and key in pd.read_csv(given.csv)[list(key)].to_dict("records"):
            continue
        row = pd.DataFrame([key | run(TASKS[task], method, seed)]).round(4)
        row.to_csv(given.csv, mode="a", header=not given.csv.exists(), index=False)


if __name__ == "__main__":
    main()
