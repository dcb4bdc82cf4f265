"""Evaluating a folder of runs, and writing their report."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from dred.data.runs import RunFolder
from dred.evaluation.evaluator import Evaluator
from dred.nn.devices import tuned
from dred.reports.collecting import Collector
from dred.reports.galleries import add_taught, add_worst
from dred.reports.page import ReportOptions, publish, refuse_foreign_page
from dred.reports.results import experiment_labels
from dred.support.errors import DredError
from dred.support.failures import Failures
from dred.support.messages import progress_bar, warn
from dred.support.processes import helping
from dred.support.types import Config

OpenRun = Callable[[RunFolder], Evaluator]
"""It must pickle, since other processes evaluate some of the runs."""


@tuned()
def make_report(
    runs: list[RunFolder], open_run: OpenRun, options: ReportOptions, failures: Failures
) -> list[Path] | None:
    """Gives the datasets that it read, or None if it has notes that a repeat should give again."""
    out, notes = options.out, list[str]()
    refuse_foreign_page(out)
    evaluators = _finished(runs, open_run, notes, failures)
    if not evaluators:
        failures.conclude()
        raise DredError(
            f"no run in {runs[0].path.parent} has finished: resume them with the command "
            "that began them"
        )
    labels = _labels(evaluators)
    evaluators = _distinct(evaluators, labels, notes)
    mixed = len({each.domain.name for each in evaluators}) > 1
    collector = Collector(out / ".cache", options.datasets, mixed)
    read = _collect(collector, evaluators, labels, open_run, failures)
    if not collector.scores:
        failures.conclude()
    results = collector.results(notes + failures.messages)
    for label, (evaluator, tested) in collector.firsts.items():
        add_worst(results, label, evaluator, tested.episodes)
        add_taught(results, label, evaluator)
    publish(options, results)
    return None if results.notes else read


def _finished(
    runs: list[RunFolder], open_run: OpenRun, notes: list[str], failures: Failures
) -> list[Evaluator]:
    evaluators = []
    for run in runs:
        with failures.catching():
            evaluator = open_run(run)
            if run.finished:
                evaluators.append(evaluator)
            else:
                notes.append(f"{run.name} is left out: it has not finished.")
    return evaluators


def _distinct(
    evaluators: list[Evaluator], labels: dict[str, str], notes: list[str]
) -> list[Evaluator]:
    """One run for each seed of an experiment."""
    firsts: dict[tuple[str, object], Evaluator] = {}
    for each in evaluators:
        first = firsts.setdefault((labels[each.run.name], each.config.get("seed")), each)
        if first is not each:
            name, original = each.run.name, first.run.name
            notes.append(f"{name} is left out: it repeats {original}, with the same seed.")
            warn(notes[-1])
    return list(firsts.values())


def _collect(
    collector: Collector,
    evaluators: list[Evaluator],
    labels: dict[str, str],
    open_run: OpenRun,
    failures: Failures,
) -> list[Path]:
    """Gives the datasets that were read. Empties `evaluators`, to free their levels."""
    runs, threads = [each.run for each in evaluators], evaluators[0].settings.threads
    workers = min(threads, len(runs)) if evaluators[0].device == "cpu" else 1
    share, read = threads // workers, list[Path]()
    with (
        progress_bar("Evaluating runs", len(runs)) as show,
        helping(partial(_test, collector, open_run, share), runs, workers - 1) as reach,
    ):
        for position, run in enumerate(runs):
            show(reach(position), "")
            each = evaluators.pop(0)
            each.settings = replace(each.settings, threads=share)
            with failures.catching():
                collector.add(each, labels[run.name], collector.test(each))
                read += [dataset.path for dataset in (each.dataset, *each.catalog.opened)]
        show(len(runs), "")
    return read


@tuned()
def _test(collector: Collector, open_run: OpenRun, threads: int, run: RunFolder) -> None:
    """What another process does: it leaves the run's results in the collector's folder."""
    evaluator = open_run(run)
    evaluator.settings = replace(evaluator.settings, threads=threads)
    collector.test(evaluator)


def _labels(evaluators: list[Evaluator]) -> dict[str, str]:
    """Each run's experiment. Where domains are mixed, its name begins with the domain's."""
    domains, labels = dict.fromkeys(each.domain.name for each in evaluators), dict[str, str]()
    for domain in domains:
        configs = {e.run.name: _with_hashes(e) for e in evaluators if e.domain.name == domain}
        prefix = f"{domain}: " * (len(domains) > 1)
        labels |= {run: prefix + label for run, label in experiment_labels(configs).items()}
    return labels


def _with_hashes(evaluator: Evaluator) -> Config:
    """Its config, in which hashes stand for the paths of its levels and its VAE."""
    config, inputs = dict(evaluator.config), evaluator.run.meta()["inputs"]
    for name in ("dataset", "vae"):
        if config.get(name, {}).get("path"):
            config[name] = config[name] | {"path": str(inputs.get(name))[:8]}
    return config
