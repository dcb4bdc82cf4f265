"""Add finished maze runs to the published results.

python -m experiments.mazes runs/maze docs/results
"""

import argparse
from pathlib import Path

import pandas as pd

import dred
from dred.nn.devices import tune_process
from experiments.designers import designer_rows
from experiments.record import update_pages
from experiments.rows import add_row

KEYS = ["method", "preset", "seed"]
SUITES = ["validation", "dcd", "dcd_large"]
_ENDS = 12  # updates at each end of a run, over which its levels are averaged
_POINTS = 20  # of a curve
_METRICS = ["solvable", "shortest_path", "walls"]


def solved_rates(scores: pd.DataFrame) -> dict[str, object]:
    """On each suite, and on each of the twelve tasks."""
    tasks = scores[scores["dataset"] == "dcd"].groupby("structure", sort=False)["solved"].mean()
    return {**scores.groupby("dataset")["solved"].mean(), **tasks}


def run_row(run: dred.Run) -> dict[str, object]:
    logs, config = run.logs, run.config
    row = {key: config[key] for key in KEYS}
    row |= logs.iloc[-1][["train_steps", "scoring_steps", "seconds"]].to_dict()
    for name in _METRICS:
        column = logs[f"level_{name}"]
        row |= {f"first_{name}": column[:_ENDS].mean(), f"last_{name}": column[-_ENDS:].mean()}
    return row | solved_rates(dred.evaluate(run, datasets=SUITES, threads=1))


def curves(runs: list[dred.Run]) -> pd.DataFrame:
    """The metrics of the levels drawn, as means over seeds and over each stretch of a run."""
    parts = []
    for run in runs:
        logs = run.logs.rename(columns=lambda name: name.removeprefix("level_"))
        means = logs[["train_steps", *_METRICS]].groupby(logs.index * _POINTS // len(logs)).mean()
        parts.append(means.assign(method=run.config["method"], preset=run.config["preset"]))
    return pd.concat(parts).groupby(["method", "preset", "train_steps"]).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("results", type=Path)
    given = parser.parse_args()
    tune_process()
    table = given.results / "mazes.csv"
    known = pd.read_csv(table)[KEYS].to_numpy().tolist() if table.exists() else []
    runs = [dred.Run(path.parent) for path in sorted(given.runs.glob("*/config.yaml"))]
    runs = [run for run in runs if run.finished]
    for run in runs:
        if [run.config[key] for key in KEYS] not in known:
            add_row(table, run_row(run), KEYS)
        for row in designer_rows(run) if "designer" in run.config["teacher"] else []:
            add_row(given.results / "designers.csv", row, ["method", "designer", "seed"])
    levels, path = curves(runs).round(2), given.results / "maze_levels.csv"
    if path.exists():  # methods that were not run again keep their rows
        earlier = pd.read_csv(path, index_col=levels.index.names)
        is_kept = ~earlier.index.droplevel("train_steps").isin(
            levels.index.droplevel("train_steps")
        )
        levels = pd.concat([earlier[is_kept], levels]).sort_index()
    levels.to_csv(path)
    update_pages()


if __name__ == "__main__":
    main()
