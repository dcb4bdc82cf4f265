"""Train each method on each task that it applies to, and add the learning curves to a CSV file.

python -m experiments.outside docs/results/outside.csv puzzle,narrow uniform,frontier 0,1,2

Finished runs are skipped. For more cores, start the same command again.
"""

import argparse
from collections.abc import Collection
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd

from experiments.outside.catalog import METHODS, TASKS, applies, load
from experiments.outside.run import Run, fill, train, use_one_core


def names(known: Collection[str], text: str) -> list[str]:
    chosen = list(known) if text == "all" else text.split(",")
    if unknown := [name for name in chosen if name not in known]:
        raise argparse.ArgumentTypeError(f"{unknown[0]} is none of all, {', '.join(known)}")
    return chosen


def seeds(text: str) -> list[int]:
    return [int(seed) for seed in text.split(",")]


def curve(run: Run) -> pd.DataFrame:
    rows = train(load(run.task), run.method, run.seed)
    last = rows.iloc[-1]
    print(*run, f"scores {last.validation:.3f} on validation, {last.seconds:.0f} s", flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("tasks", type=partial(names, TASKS), help="with commas, or all")
    parser.add_argument("methods", type=partial(names, METHODS), help="with commas, or all")
    parser.add_argument("seeds", type=seeds, help="with commas")
    arguments = parser.parse_args()
    use_one_core()
    wanted = product(arguments.seeds, arguments.tasks, arguments.methods)
    runs = (Run(task, method, seed) for seed, task, method in wanted if applies(method, load(task)))
    fill(arguments.csv, runs, curve)


if __name__ == "__main__":
    main()
