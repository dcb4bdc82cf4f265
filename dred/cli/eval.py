"""`dred eval`."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import pandas as pd
from annotated_types import MinLen

from dred.cli.testing import Examinee, Failures, chosen_runs
from dred.core.components import pick
from dred.core.errors import DredError
from dred.core.files import read_text, refuse_existing, write_text
from dred.core.tables import csv_text, print_table
from dred.core.types import Config, Natural
from dred.data.runs import Run
from dred.evaluation.agents import Agent, baselines
from dred.evaluation.filming import save_gif
from dred.evaluation.scoring import episode_table, summarise


@dataclass(frozen=True)
class Request:
    datasets: Annotated[list[str], MinLen(1)]
    model_tar: Annotated[list[str], MinLen(1)]
    result_path: Path
    result_filename_prefix: str
    baselines: bool
    measures: bool
    gif: list[Natural]
    overwrite: bool

    def checkpoints(self, run: Run) -> list[str]:
        named = [name.removesuffix(".tar") for name in self.model_tar]
        return (run.checkpoints() or ["model"]) if "all" in named else list(dict.fromkeys(named))

    def file(self, name: str) -> Path:
        return self.result_path.expanduser() / f"{self.result_filename_prefix}{name}"


def run_eval(config: Config) -> None:
    request = pick(Request, config)
    suites = list(dict.fromkeys(request.datasets))
    episodes: dict[str, list[pd.DataFrame]] = defaultdict(list)
    measures: dict[str, list[Config]] = defaultdict(list)
    failures = Failures()
    bounds: list[pd.DataFrame] = []
    for run in chosen_runs(config):
        with failures.catching():
            examinee = Examinee(run, config)
            levels = {suite: examinee.levels(suite) for suite in suites}
            for checkpoint in request.checkpoints(run):
                with failures.catching():
                    agent = examinee.agent(checkpoint)
                    episodes[checkpoint] += [
                        episode_table(agent, *pair, examinee.protocol) for pair in levels.items()
                    ]
                    if request.measures:
                        found = examinee.gaps(agent) | examinee.final_measures(agent)
                        measures[checkpoint].append(
                            {"xpid": run.name, "checkpoint": checkpoint, **found}
                        )
                    _film(request, examinee, agent, suites)
            if request.baselines and not bounds:
                agents = baselines(examinee.domain)
                bounds = [
                    episode_table(a, *pair, examinee.protocol)
                    for a in agents
                    for pair in levels.items()
                ]

    if episodes:
        print_table(
            summarise(
                pd.concat([table for tables in episodes.values() for table in tables] + bounds)
            )
        )
    if measures:
        print()
        print_table(pd.DataFrame([row for rows in measures.values() for row in rows]))
    tables = {f"{name}.csv": pd.concat(parts + bounds) for name, parts in episodes.items()}
    tables |= {f"{name}_measures.csv": pd.DataFrame(rows) for name, rows in measures.items()}
    for name, table in tables.items():
        with failures.catching():
            _write(request.file(name), csv_text(table), request.overwrite)
    failures.conclude()


def _write(path: Path, text: str, overwrite: bool) -> None:
    if path.exists() and not overwrite and read_text(path) != text:
        raise DredError(
            f"{path} holds other results: set result_filename_prefix=NAME_, or pass overwrite=true"
        )
    write_text(path, text)
    print(f"Wrote {path}")


def _film(request: Request, examinee: Examinee, agent: Agent, suites: list[str]) -> None:
    for suite in suites:
        levels = examinee.levels(suite)
        for position in request.gif:
            if position >= len(levels):
                raise DredError(
                    f"bad value gif={position}: {suite} has levels 0 to {len(levels) - 1}"
                )
            label = Path(suite).name.replace(":", "-")
            path = request.file(f"{agent.name}_{agent.checkpoint}_{label}_{position}.gif")
            refuse_existing(path, request.overwrite)
            save_gif(path, agent, levels[position], examinee.protocol)
            print(f"Wrote {path}")
