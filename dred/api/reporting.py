"""Turning a folder of runs into a report."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import dred
from dred.api.calls import Failures, calling
from dred.api.examinee import Examinee, chosen_runs
from dred.api.gathering import Gathering
from dred.api.workspace import thread_count
from dred.config.catalog import path_of
from dred.config.jobs import Job, compose
from dred.nn.devices import tuned
from dred.reports.page import SIGNATURE, write_report
from dred.reports.results import experiment_labels
from dred.support.components import checked
from dred.support.errors import DredError
from dred.support.files import fingerprint, read_text, refuse_foreign, write_text
from dred.support.folders import is_intact, publishing
from dred.support.messages import progress_bar, warn
from dred.support.threads import pool
from dred.support.types import Config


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
    gathering = Gathering(out / ".cache", checked(config["datasets"], list[str] | None, "datasets"))
    workers = max(1, min(thread_count(config), len(examinees)))
    for each in examinees:
        each.exam = replace(each.exam, threads=max(1, each.exam.threads // workers))
    with progress_bar("Evaluating runs", len(labels)) as show, pool(workers) as threads:
        waiting = deque((each, threads.submit(gathering.test, each)) for each in examinees)
        examinees.clear()
        while waiting:  # each is dropped when done, with the levels that it holds
            with failures.catching():
                each, tested = waiting.popleft()
                gathering.add(each, labels[each.run.name], tested.result())
            show(len(labels) - len(waiting), "")
    if not gathering.scores:
        failures.conclude()
        raise DredError(
            f"no run in {config['base_path']} has finished: resume them with the command "
            "that began them"
        )
    results = gathering.results(notes + failures.messages)
    tables = [
        table.to_csv() for table in (results.scores, results.bounds, results.measures, results.logs)
    ]
    digests = [tested.digest for _, tested in gathering.firsts.values()]
    shown, note = (
        fingerprint([dred.__version__, tables, digests, results.notes]),
        out / ".cache/shown",
    )
    if not (note.is_file() and read_text(note) == shown and is_intact(out)):
        with publishing(out, _is_report) as new:
            write_report(new, replace(results, worst=gathering.worst()))
        write_text(note, shown)
    return Reported(out / "index.html", failures)


def _with_hashes(examinee: Examinee) -> Config:
    """Its config, in which hashes stand for the paths of its levels and its VAE."""
    config, inputs = dict(examinee.config), examinee.run.meta()["inputs"]
    for name in ("dataset", "vae"):
        if config.get(name, {}).get("path"):
            config[name] = config[name] | {"path": str(inputs.get(name))[:8]}
    return config
