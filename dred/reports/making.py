"""Evaluating a folder of runs, and writing their report."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from annotated_types import Ge, Le

import dred
from dred.api.calls import Failures
from dred.config.catalog import Catalog, path_of
from dred.config.jobs import Job
from dred.config.loader import Loader
from dred.config.workspace import thread_count
from dred.data.runs import RunFolder
from dred.evaluation.evaluator import Examinee, chosen_runs
from dred.nn.devices import tuned
from dred.reports.collecting import Gathering
from dred.reports.galleries import add_taught, add_worst
from dred.reports.page import SIGNATURE, write_report
from dred.reports.results import experiment_labels
from dred.support.components import checked
from dred.support.errors import DredError
from dred.support.files import fingerprint, read_text, refuse_foreign, write_text
from dred.support.folders import is_intact, publishing
from dred.support.messages import progress_bar, warn
from dred.support.processes import helping
from dred.support.types import Config


def _is_report(folder: Path) -> bool:
    return (folder / "index.html").is_file() and SIGNATURE in read_text(folder / "index.html")


@tuned()
def make_report(job: Job, failures: Failures) -> list[Path] | None:
    """Gives the datasets that it read, or None if it has notes that a repeat should give again."""
    config, catalogs = job.config, dict[str, Catalog]()
    width = checked(config["figure_width"], Annotated[float, Ge(2), Le(20)], "figure_width")
    out = path_of(config, "out")
    refuse_foreign(out, ["index.html"], ["index.html"] * _is_report(out))
    examinees, notes = [], []
    for run in chosen_runs(config):
        with failures.catching():
            examinee = Examinee(run, config, job.loader, catalogs)
            if run.finished:
                examinees.append(examinee)
            else:
                notes.append(f"{run.name} is left out: it has not finished.")
    labels = _labels(examinees)
    mixed = len({examinee.domain.name for examinee in examinees}) > 1
    seeds: dict[tuple[str, object], str] = {}
    for each in list(examinees):
        first = seeds.setdefault((labels[each.run.name], each.config.get("seed")), each.run.name)
        if first != each.run.name:
            notes.append(f"{each.run.name} is left out: it repeats {first}, with the same seed.")
            warn(notes[-1])
            examinees.remove(each)
            del labels[each.run.name]
    suites = checked(config["datasets"], list[str] | None, "datasets")
    gathering, read = Gathering(out / ".cache", suites, mixed), []
    on_cpu = all(each.device == "cpu" for each in examinees)
    workers = max(1, min(thread_count(config), len(examinees))) if on_cpu else 1
    share = thread_count(config) // workers
    ahead = partial(_test, config | {"threads": share}, job.loader.folder, gathering, {})
    with (
        progress_bar("Evaluating runs", len(examinees)) as show,
        helping(ahead, [each.run.path for each in examinees], workers - 1) as reach,
    ):
        for position in range(len(examinees)):
            show(reach(position), "")
            each = examinees.pop(0)  # dropped when done, with the levels that it holds
            each.exam = replace(each.exam, threads=share)
            with failures.catching():
                gathering.add(each, labels[each.run.name], gathering.test(each))
                read.append(each.dataset.path)
        show(len(labels), "")
    if not gathering.scores:
        failures.conclude()
        raise DredError(
            f"no run in {config['base_path']} has finished: resume them with the command "
            "that began them"
        )
    results = replace(gathering.results(notes + failures.messages), figure_width=width)
    tables = [
        table.to_csv() for table in (results.scores, results.bounds, results.measures, results.logs)
    ]
    digests = [tested.digest for _, tested in gathering.firsts.values()]
    shown, note = (
        fingerprint([dred.__version__, tables, digests, results.notes, width]),
        out / ".cache/shown",
    )
    if not (note.is_file() and read_text(note) == shown and is_intact(out)):
        for label, (shown_run, its) in gathering.firsts.items():
            add_worst(results, label, shown_run, its.episodes)
            add_taught(results, label, shown_run)
        with publishing(out, _is_report) as new:
            write_report(new, results)
        write_text(note, shown)
    if results.notes:
        return None
    return [*read, *(dataset.path for each in catalogs.values() for dataset in each.opened)]


@tuned()
def _test(
    config: Config,
    folder: Path | None,
    gathering: Gathering,
    catalogs: dict[str, Catalog],
    run: Path,
) -> None:
    """What a helper does: it leaves the run's results in the cache."""
    gathering.test(Examinee(RunFolder(run), config, Loader(folder), catalogs))


def _labels(examinees: list[Examinee]) -> dict[str, str]:
    """Each run's experiment. Where domains are mixed, its name begins with the domain's."""
    domains, labels = dict.fromkeys(each.domain.name for each in examinees), dict[str, str]()
    for domain in domains:
        configs = {e.run.name: _with_hashes(e) for e in examinees if e.domain.name == domain}
        prefix = f"{domain}: " * (len(domains) > 1)
        labels |= {run: prefix + label for run, label in experiment_labels(configs).items()}
    return labels


def _with_hashes(examinee: Examinee) -> Config:
    """Its config, in which hashes stand for the paths of its levels and its VAE."""
    config, inputs = dict(examinee.config), examinee.run.meta()["inputs"]
    for name in ("dataset", "vae"):
        if config.get(name, {}).get("path"):
            config[name] = config[name] | {"path": str(inputs.get(name))[:8]}
    return config
