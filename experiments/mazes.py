"""Add finished maze runs to the published results.

python -m experiments.mazes runs/maze docs/results/mazes.csv
"""

import argparse
from pathlib import Path

import pandas as pd

import dred
from experiments.record import update_pages

_ENDS = 12  # updates at each end of a run, over which its levels are averaged


def run_row(run: dred.Run) -> dict[str, object]:
    logs, config = run.logs, run.config
    scores = dred.evaluate(run, datasets=["validation", "dcd", "dcd_large"], threads=1)
    row = {"method": config["method"], "preset": config["preset"], "seed": config["seed"]}
    row |= logs.iloc[-1][["train_steps", "scoring_steps", "seconds"]].to_dict()
    for name in ("solvable", "shortest_path", "walls"):
        column = logs[f"level_{name}"]
        row |= {f"first_{name}": column[:_ENDS].mean(), f"last_{name}": column[-_ENDS:].mean()}
    tasks = scores[scores["dataset"] == "dcd"].groupby("structure", sort=False)["solved"].mean()
    return row | scores.groupby("dataset")["solved"].mean().to_dict() | tasks.to_dict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("csv", type=Path)
    given, keys = parser.parse_args(), ["method", "preset", "seed"]
    rows = pd.read_csv(given.csv).to_dict("records") if given.csv.exists() else []
    known = [[row[key] for key in keys] for row in rows]
    for run in (dred.Run(path.parent) for path in sorted(given.runs.glob("*/config.yaml"))):
        if run.finished and [run.config[key] for key in keys] not in known:
            rows.append(run_row(run))
            pd.DataFrame(rows).round(3).to_csv(given.csv, index=False)
    update_pages()


if __name__ == "__main__":
    main()
