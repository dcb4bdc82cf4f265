"""Turning a folder of runs into a report."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import dred
from dred.api.calls import Failures, calling
from dred.api.examinee import Examinee, chosen_runs
from dred.config.catalog import path_of
from dred.config.jobs import Job, compose
from dred.data.dataset import SPLITS
from dred.evaluation.agents import Agent, baselines
from dred.evaluation.filming import trail
from dred.evaluation.scoring import episode_table
from dred.nn.devices import tuned
from dred.reports.page import SIGNATURE, write_report
from dred.reports.results import Results, experiment_labels
from dred.support.components import checked
from dred.support.errors import DredError
from dred.support.files import atomic, checksum, fingerprint, read_text, refuse_foreign
from dred.support.folders import publishing
from dred.support.messages import progress_bar, warn
from dred.support.types import Array, Config

_WORST_LEVELS = 6


def report(*, overrides: Sequence[str] = (), **settings: Any) -> Path:
    """Write a report, as `dred report` does, and give the path of its page."""
    page, failures = report_job(compose("report", overrides, **settings))
    failures.conclude()
    return page


class Reported(NamedTuple):
    page: Path
    failures: Failures


def _is_report(folder: Path) -> bool:
    return (folder / "index.html").is_file() and SIGNATURE in read_text(folder / "index.html")


@calling()
@tuned()
def report_job(job: Job) -> Reported:
    config, failures = job.config, Failures()
    out = path_of(config, "out")
    refuse_foreign(out, ["index.html"], ["index.html"] * _is_report(out))
    examinees, notes = [], []
    for run in chosen_runs(config):
        with failures.catching():
            examinee = Examinee(run, config, job.loader)
            if run.finished:
                examinees.append(examinee)
            else:
                notes.append(f"{run.name} is left out: it has not finished.")
    if len(domains := {examinee.domain.name for examinee in examinees}) > 1:
        raise DredError(
            f"these runs mix the domains {' and '.join(sorted(domains))}: choose one with prefix="
        )
    labels = experiment_labels({each.run.name: _with_hashes(each) for each in examinees})
    seeds: dict[tuple[str, object], str] = {}
    for each in list(examinees):
        first = seeds.setdefault((labels[each.run.name], each.config.get("seed")), each.run.name)
        if first != each.run.name:
            notes.append(f"{each.run.name} is left out: it repeats {first}, with the same seed.")
            warn(notes[-1])
            examinees.remove(each)
            del labels[each.run.name]
    gathering = _Gathering(
        out / ".cache", checked(config["datasets"], list[str] | None, "datasets")
    )
    with progress_bar("Evaluating runs", len(labels)) as show:
        while examinees:  # each is dropped when done, with the levels that it holds
            with failures.catching():
                examinee = examinees.pop(0)
                gathering.add(examinee, labels[examinee.run.name])
            show(len(labels) - len(examinees), "")
    if not gathering.scores:
        failures.conclude()
        raise DredError(
            f"no run in {config['base_path']} has finished: resume them with the command "
            "that began them"
        )
    with publishing(out, _is_report) as new:
        write_report(new, gathering.results(notes + failures.messages))
    return Reported(out / "index.html", failures)


def _with_hashes(examinee: Examinee) -> Config:
    """Its config, in which hashes stand for the paths of its levels and its VAE."""
    config, inputs = dict(examinee.config), examinee.run.meta()["inputs"]
    for name in ("dataset", "vae"):
        if config.get(name, {}).get("path"):
            config[name] = config[name] | {"path": str(inputs.get(name))[:8]}
    return config


class _Gathering:
    """Evaluates runs, keeping each result on disk under a hash of all that decides it."""

    def __init__(self, folder: Path, suites: list[str] | None):
        self.folder, self.suites = folder, suites
        self.scores: list[pd.DataFrame] = []
        self.bounds: list[pd.DataFrame] = []
        self.measures: list[pd.DataFrame] = []
        self.logs: list[pd.DataFrame] = []
        self.origins: dict[str, tuple[str, str]] = {}
        self.bounded: set[str] = set()
        self.worst: dict[str, list[tuple[Array, str]]] = {}

    def add(self, examinee: Examinee, label: str) -> None:
        run, agent = examinee.run, cache(examinee.agent)
        agent("model")  # a damaged checkpoint is reported even if its results are stored
        suites = self.suites or examinee.reported_suites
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
        logs = run.read_logs()
        names = {"method": label, "xpid": run.name}
        origins = {suite: self._origin(examinee, suite) for suite in suites}
        self.scores.append(_by_structure(episodes, names, origins))
        costs = logs[["update", "train_steps", "scoring_steps", "seconds"]]
        self.measures.append(pd.concat(measures).merge(costs, "left", "update").assign(**names))
        self.logs.append(logs.assign(**names))
        if label not in self.worst:
            self.worst[label] = _worst(examinee, agent("model"), episodes)
        for suite in suites:
            if origins[suite] not in self.bounded:
                self.bounded.add(origins[suite])
                for baseline in baselines(examinee.domain):
                    played = self._episodes(examinee, baseline, baseline.name, suite)
                    names = {"method": f"({baseline.name})", "xpid": baseline.name}
                    self.bounds.append(_by_structure(played, names, origins))

    def _origin(self, examinee: Examinee, suite: str) -> str:
        """A hash of a suite's levels and rules, under which its name and dataset's are noted."""
        levels = np.sort(examinee.levels(suite).ids).tolist()
        origin = fingerprint([suite, levels, examinee.domain_config.get("max_steps")])
        own = examinee.dataset.name if suite in SPLITS else origin[:6]
        self.origins.setdefault(origin, (examinee.label(suite), own))
        return origin

    def _suite_names(self) -> dict[str, str]:
        """Different levels never share a name."""
        labels = Counter(label for label, _ in self.origins.values())
        pairs = Counter(self.origins.values())
        return {
            origin: label
            if labels[label] == 1
            else f"{label} ({own if pairs[label, own] == 1 else origin[:6]})"
            for origin, (label, own) in self.origins.items()
        }

    def _episodes(
        self, examinee: Examinee, agent: Agent, identity: str, suite: str
    ) -> pd.DataFrame:
        levels = examinee.levels(suite)
        key = [identity, suite, levels.ids.tolist(), levels.column("structure", "").tolist()]
        return self._cached(
            examinee, key, partial(episode_table, agent, suite, levels, examinee.exam)
        )

    def _cached(
        self, examinee: Examinee, key: list[object], make: Callable[[], pd.DataFrame]
    ) -> pd.DataFrame:
        exam = examinee.exam
        settings = [
            dred.__version__,
            exam.episodes,
            exam.seed,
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
        for table in (scores, bounds):
            table["dataset"] = table["dataset"].map(self._suite_names())
        return Results(scores, bounds, measures, logs, self.worst, notes)


def _measures(examinee: Examinee, load: Callable[[str], Agent], checkpoint: str) -> pd.DataFrame:
    agent = load(checkpoint)
    final = examinee.final_measures(agent) if checkpoint == "model" else {}
    return pd.DataFrame(
        [{"checkpoint": checkpoint, "update": agent.update, **examinee.gaps(agent), **final}]
    )


def _by_structure(
    episodes: pd.DataFrame, names: dict[str, str], origins: dict[str, str]
) -> pd.DataFrame:
    episodes = episodes.assign(dataset=episodes["dataset"].map(origins))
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
            levels.data[position], trail(agent, levels[position], examinee.exam)
        )
        caption = (
            f"{row['dataset']} {position}, {row['structure']}: return {row['return']:.2f} in "
            f"{row['length']} steps"
        )
        cells.append((picture, caption))
    return cells
