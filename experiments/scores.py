"""Add the finished runs of a folder, each named LABEL-SEED, to a file of results.

python -m experiments.scores runs/key_door docs/results/key_door.csv test degen large
"""

import argparse
from pathlib import Path

import pandas as pd

import dred
from experiments.rows import add_row

KEYS = ["label", "seed"]


def rows(run: dred.Run, suites: list[str], episodes: int, floor: bool) -> list[dict[str, object]]:
    """The run's row; with `floor` also that of a random policy in its domain."""
    played = dred.evaluate(run, datasets=suites, episodes=episodes, baselines=floor, threads=1)
    means = played.groupby(["xpid", "dataset"])[["return", "solved"]].mean().unstack()
    means.columns = [f"{suite}_{outcome}" for outcome, suite in means.columns]
    label, logs = run.name.rpartition("-")[0], run.logs
    own = {"label": label, "seed": run.config["seed"], **means.loc[run.name]}
    own |= {name: run.latest[name] for name in ("train_steps", "scoring_steps", "seconds")}
    own["completions"] = round((logs["solved_rate"] * logs["episodes"]).sum())
    if "shaped_return" in logs:
        own["shaped_return"] = logs["shaped_return"].tail(10).mean()
    return [
        own,
        *([{"label": f"{label}, random", "seed": 0, **means.loc["random"]}] if floor else []),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("csv", type=Path)
    parser.add_argument("suites", nargs="+")
    parser.add_argument("--episodes", type=int, default=2)
    parser.add_argument("--random", action="store_true", help="also score a random policy")
    given = parser.parse_args()
    known = pd.read_csv(given.csv) if given.csv.exists() else pd.DataFrame(columns=KEYS)
    done = {f"{label}-{seed}" for label, seed in known[KEYS].to_numpy()}
    for stored in (dred.Run(path.parent) for path in sorted(given.runs.glob("*/config.yaml"))):
        if stored.finished and stored.name not in done:
            first = given.random and stored.config["seed"] == 0
            for row in rows(stored, given.suites, given.episodes, first):
                add_row(given.csv, row, KEYS)
