"""Stable-Baselines3's PPO on 64 small Sokoban levels, under each method.

python -m experiments.tiles.sokoban docs/results/sokoban.csv uniform,dr,frontier 0,1,2,3,4
"""

import argparse
import time
from pathlib import Path
from typing import Any

from stable_baselines3.common.env_util import make_vec_env

import dred
from dred.integrations.sb3 import CurriculumVecEnv
from examples.sokoban import Sokoban, make_ppo, solvable
from experiments.rows import add_row
from experiments.tiles import rooms

DATA = Path(__file__).resolve().parents[2] / "examples/data"
METHODS: dict[str, Any] = {
    "samples": dred.methods.DR(generator="vae"),
    "turned": dred.methods.DR(generator="symmetries"),
    "ceiling": "uniform",
}
"""Besides dred's own names. The `ceiling` has 10,000 levels from the recipe of the 64."""


def run(method: str, seed: int, steps: int, suite: str) -> dict[str, object]:
    began, space = time.process_time(), dred.Tiles(valid=solvable, symmetries=True)
    game = dred.GymDomain(Sokoban, tiles=space)
    taken = sum(rooms.FILES.values())
    levels = rooms.levels(taken + 10_000)[taken:] if method == "ceiling" else DATA / "sokoban.txt"
    curriculum = dred.Curriculum(game, METHODS.get(method, method), levels, steps, seed=seed)
    env = CurriculumVecEnv(make_vec_env(game.make, n_envs=128), curriculum)
    model = make_ppo(env, seed)

    def solved(name: str) -> float:
        episodes = dred.evaluate(model, domain=game, datasets=DATA / name, episodes=2)
        return float(episodes["solved"].mean())

    row = {"method": method, "seed": seed, "steps": steps, "suite": suite}
    row["untrained"] = solved(f"sokoban_{suite}.txt")
    model.learn(steps, callback=env.callback)
    row |= {"train": solved("sokoban.txt"), "solved": solved(f"sokoban_{suite}.txt")}
    return row | {"core_seconds": round(time.process_time() - began)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("methods")
    parser.add_argument("seeds")
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--suite", choices=["validation", "test"], default="test")
    given = parser.parse_args()
    for seed in map(int, given.seeds.split(",")):
        for method in given.methods.split(","):
            row = run(method, seed, given.steps, given.suite)
            add_row(given.csv, row, ["suite", "steps", "method", "seed"])
            print(row, flush=True)
