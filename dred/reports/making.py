"""From a folder of runs to their report: read them, score those with agents, gather, write."""

from collections.abc import Callable
from pathlib import Path

from dred.data.runs import RunFolder, find_runs
from dred.reports.page import ReportOptions, publish, refuse_foreign_page
from dred.reports.results import gather
from dred.reports.saved import StoredRun, is_saved, read_saved
from dred.support.errors import DredError
from dred.support.failures import Failures
from dred.support.messages import warn

Score = Callable[[dict[RunFolder, StoredRun | None]], tuple[list[StoredRun], list[Path]]]
"""Gives runs of `dred train` with their scores, and the datasets that it read."""


def find_folders(base: Path, xpid: str | None, prefix: str | None) -> list[RunFolder]:
    """The runs of any trainer. A saved run's folder stands for itself."""
    if is_saved(base) and not any(map(is_saved, base.iterdir())):
        return [RunFolder(base)]
    return find_runs(base, xpid, prefix, also=is_saved)


def make_report(
    folders: list[RunFolder], score: Score, options: ReportOptions, failures: Failures
) -> list[Path] | None:
    """Gives the datasets that it read, or None if it has notes that a repeat should give again."""
    refuse_foreign_page(options.out)
    runs, notes, read = list[StoredRun](), list[str](), list[Path]()
    unscored: dict[RunFolder, StoredRun | None] = {}
    for folder in folders:
        with failures.catching():
            run = read_saved(folder.path) if is_saved(folder.path) else None
            if run and not run.about.has_agent:
                runs.append(run)
            elif folder.config() and folder.finished:  # a damaged config is told first
                unscored[folder] = run
            else:
                notes.append(f"{folder.name} is left out: it has not finished.")
    if unscored:
        scored, read = score(unscored)
        runs += scored
    if not runs:
        failures.conclude()
        raise DredError(
            f"no run in {folders[0].path.parent} has finished: resume them with the command "
            "that began them"
        )
    results = gather(sorted(runs, key=lambda run: run.name), options.datasets)
    for note in (notes := notes + results.notes):
        warn(note)
    results.notes = notes + failures.messages
    publish(options, results)
    return None if results.notes else read
