"""The README's first example over several seeds, and its figure.

python -m experiments.first_example docs/results/first_example.csv docs/images/puzzle.png
"""

import sys
from itertools import product
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from stable_baselines3.common.env_util import make_vec_env

import dred
from dred.examples.puzzle import Puzzle, make_boards, train
from dred.integrations.sb3 import CurriculumVecEnv
from experiments.rows import add_row

KEYS = ["method", "seed", "steps"]


def run(path: Path, method: str, seed: int) -> None:
    if path.exists() and len(pd.read_csv(path).query("method == @method and seed == @seed")):
        return
    boards, unseen = make_boards()
    curriculum = dred.Curriculum(levels=boards, method=method, seed=seed)
    env = CurriculumVecEnv(make_vec_env(Puzzle, n_envs=128), curriculum)
    for steps, solved in train(env, 500_000, unseen, seed).itertuples(index=False):
        add_row(path, {"method": method, "seed": seed, "steps": steps, "solved": solved}, KEYS)


def curves(results: pd.DataFrame) -> Figure:
    """The mean over seeds, in a band from the worst to the best."""
    figure = Figure((6, 3), layout="constrained")
    ax = figure.subplots()
    for method, rows in results.groupby("method"):
        solved = rows.groupby("steps")["solved"].agg(["mean", "min", "max"])
        ax.plot(solved["mean"], label=method)
        ax.fill_between(solved.index, solved["min"], solved["max"], alpha=0.2)
    ax.set(xlabel="training steps", ylabel="unseen boards solved", xlim=0, ylim=0)
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    return figure


def main(path: str, picture: str) -> None:
    for seed, method in product(range(3), ("uniform", "frontier")):
        run(Path(path), method, seed)
    curves(pd.read_csv(path)).savefig(picture, dpi=150)


if __name__ == "__main__":
    main(*sys.argv[1:])
