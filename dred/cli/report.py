"""`dred report`."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import pandas as pd

import dred
from dred.cli.catalog import path_of
from dred.cli.testing import Examinee, Failures, chosen_runs
from dred.core.components import checked
from dred.core.errors import DredError, first_line
from dred.core.files import atomic, checksum, fingerprint, read_text
from dred.core.messages import progress_bar
from dred.core.types import Array, Config
from dred.data.runs import Run
from dred.evaluation.agents import Agent, baselines
from dred.evaluation.filming import trail
from dred.evaluation.scoring import episode_table
from dred.reports.page import SIGNATURE, write_report
from dred.reports.results import Results, experiment_labels

_WORST_LEVELS = 6


def run_report(config: Config) -> None:
    out, failures = path_of(config, "out"), Failures()
    page = out / "index.html"
    if (
        page.exists()
        and SIGNATURE not in read_text(page)
        and not checked(config["overwrite"], bool, "overwrite")
    ):
        raise DredError(
            f"{page} exists and is not a dred report: choose another out, or pass overwrite=true"
        )
    examinees, notes = [], []
    for run in chosen_runs(config):
        with failures.catching():
            examinee = Examinee(run, config)
            if run.finished:
                examinees.append(examinee)
            else:
                notes.append(f"{run.name} is left out: it has not finished.")
    if len(domains := {examinee.domain.name for examinee in examinees}) > 1:
        raise DredError(
            f"these runs mix the domains {' and '.join(sorted(domains))}: choose one with prefix="
        )
    labels = experiment_labels({examinee.run.name: examinee.config for examinee in examinees})
    gathering = _Gathering(
        out / ".cache", checked(config["datasets"], list[str] | None, "datasets")
    )
    with progress_bar("Evaluating runs", len(labels)) as show:
        while examinees:  # each is dropped when done, with the levels that it holds
            with failures.catching():
                examinee = examinees.pop(0)
                gathering.add(examinee, labels[examinee.run.name])
            show(len(labels) - len(examinees), "")
    if gathering.scores:
        write_report(out, gathering.results(notes + failures.messages))
        print(f"Wrote {page}")
    failures.conclude()
    if not gathering.scores:
        raise DredError(
            f"no run in {config['base_path']} has finished: resume them with the command "
            "that began them"
        )


class _Gathering:
    """Evaluates runs, keeping each result on disk under a hash of all that decides it."""

    def __init__(self, folder: Path, suites: list[str] | None):
        self.folder, self.suites = folder, suites
        self.scores: list[pd.DataFrame] = []
        self.bounds: list[pd.DataFrame] = []
        self.measures: list[pd.DataFrame] = []
        self.logs: list[pd.DataFrame] = []
        self.worst: dict[str, list[tuple[Array, str]]] = {}

    def add(self, examinee: Examinee, label: str) -> None:
        run, agent = examinee.run, cache(examinee.agent)
        agent("model")  # a damaged checkpoint is reported even if its results are stored
        suites = self.suites or examinee.config.get("reported_suites", ["train", "test"])
        digest = checksum(run.checkpoint())
        episodes = pd.concat(
            [self._episodes(examinee, agent("model"), digest, suite) for suite in suites]
        )
        measures = [
            self._cached(
                examinee,
                [checksum(run.checkpoint(name)), examinee.cvar_alpha],
                partial(_measures, examinee, agent, name),
            )
            for name in run.checkpoints()
        ]
        logs = _read_logs(run)
        names = {"method": label, "xpid": run.name}
        self.scores.append(_by_structure(episodes, names))
        costs = logs[["update", "train_steps", "scoring_steps", "seconds"]]
        self.measures.append(pd.concat(measures).merge(costs, "left", "update").assign(**names))
        self.logs.append(logs.assign(**names))
        if label not in self.worst:
            self.worst[label] = _worst(examinee, agent("model"), episodes)
        for baseline in [] if self.bounds else baselines(examinee.domain):
            played = pd.concat(
                [self._episodes(examinee, baseline, baseline.name, suite) for suite in suites]
            )
            self.bounds.append(
                _by_structure(played, {"method": f"({baseline.name})", "xpid": baseline.name})
            )

    def _episodes(
        self, examinee: Examinee, agent: Agent, identity: str, suite: str
    ) -> pd.DataFrame:
        levels = examinee.levels(suite)
        key = [identity, suite, levels.ids.tolist(), levels.column("structure", "").tolist()]
        return self._cached(
            examinee, key, partial(episode_table, agent, suite, levels, examinee.protocol)
        )

    def _cached(
        self, examinee: Examinee, key: list[object], make: Callable[[], pd.DataFrame]
    ) -> pd.DataFrame:
        protocol = examinee.protocol
        settings = [
            dred.__version__,
            protocol.episodes,
            protocol.seed,
            examinee.greedy,
            examinee.domain_config,
        ]
        path = self.folder / f"{fingerprint([settings, key])[:24]}.parquet"
        try:
            return pd.read_parquet(path)
        except (OSError, ValueError):
            table = make()
        with atomic(path) as scratch:
            table.to_parquet(scratch)
        return table

    def results(self, notes: list[str]) -> Results:
        parts = (self.scores, self.bounds, self.measures, self.logs)
        scores, bounds, measures, logs = (pd.concat(part, ignore_index=True) for part in parts)
        return Results(scores, bounds, measures, logs, self.worst, notes)


def _measures(examinee: Examinee, load: Callable[[str], Agent], checkpoint: str) -> pd.DataFrame:
    agent = load(checkpoint)
    final = examinee.final_measures(agent) if checkpoint == "model" else {}
    return pd.DataFrame(
        [{"checkpoint": checkpoint, "update": agent.update, **examinee.gaps(agent), **final}]
    )


def _read_logs(run: Run) -> pd.DataFrame:
    try:
        return pd.read_csv(run.logs, dtype=float)
    except (OSError, ValueError) as error:
        raise DredError(f"{run.logs} is missing or damaged: {first_line(error)}") from error


def _by_structure(episodes: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    groups = episodes.assign(**names).groupby([*names, "dataset", "structure"], sort=False)
    return groups[["return", "solved"]].mean().assign(episodes=groups.size()).reset_index()


def _worst(examinee: Examinee, agent: Agent, episodes: pd.DataFrame) -> list[tuple[Array, str]]:
    """Each suite's worst level, then each one's second worst, and so on."""
    firsts = episodes[episodes["episode"] == 0].sort_values("return", kind="stable")
    ranked = firsts.assign(rank=firsts.groupby("dataset").cumcount()).sort_values(
        "rank", kind="stable"
    )
    cells = []
    for row in ranked.head(_WORST_LEVELS).to_dict("records"):
        levels = examinee.levels(row["dataset"])
        position = int((levels.ids == row["level_id"]).argmax())
        picture = agent.domain.render(
            levels.data[position], trail(agent, levels[position], examinee.protocol)
        )
        caption = (
            f"{row['dataset']} {position}, {row['structure']}: return {row['return']:.2f} in "
            f"{row['length']} steps"
        )
        cells.append((picture, caption))
    return cells
