"""Test a run that clears its memory in long episodes, with that and without.

python -m experiments.memory pretrained/vae_dred docs/results/memory.csv
"""

import argparse
from dataclasses import replace
from pathlib import Path

import dred
from dred.evaluation.agents import Agent
from dred.students.policy import Forgetful
from experiments.record import update_pages
from experiments.rows import add_row

SUITES = ["test", "edge", "hardcore", "classic"]


def agents(run: dred.Run) -> dict[str, Agent]:
    clearing = run.agent()
    if not isinstance(clearing.policy, Forgetful):
        raise SystemExit(f"{run.name} never clears its memory")
    return {"cleared": clearing, "kept": replace(clearing, policy=clearing.policy.policy)}


def rows(run: dred.Run) -> list[dict[str, object]]:
    found = []
    for memory, agent in agents(run).items():
        played = dred.evaluate(agent, datasets=SUITES, episodes=2, threads=1)
        means = played.groupby("dataset")[["return", "solved"]].mean().stack()
        scores = {f"{suite}_{outcome}": mean for (suite, outcome), mean in means.items()}
        found.append({"memory": memory, **scores, "seconds": run.latest["seconds"]})
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("csv", type=Path)
    given = parser.parse_args()
    for row in rows(dred.Run(given.run)):
        add_row(given.csv, row, ["memory"])
    update_pages()
