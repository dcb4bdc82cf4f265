"""Turning a folder of runs into a report."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from dred.config.catalog import chosen_runs, path_of
from dred.config.jobs import Job, compose
from dred.reports.stamp import Stamp
from dred.support.components import pick
from dred.support.errors import DredError
from dred.support.failures import Failures, calling
from dred.support.messages import warn


class Reported(NamedTuple):
    page: Path
    failures: Failures


def report(
    base_path: str | PathLike[str] | None = None, *, overrides: Sequence[str] = (), **settings: Any
) -> Path:
    """Write a report, as `dred report` does, and give the path of its page.

    `base_path` holds dred's own runs, or folders from `Curriculum.save_run`.

    If it has both, only dred's own are reported, unless `prefix` chooses the others. Unfinished
    runs, and a second run with the same settings and seed, are left out with a note.
    """
    settings |= {} if base_path is None else {"base_path": base_path}
    page, failures = report_job(compose("report", overrides, **settings))
    failures.conclude()
    return page


@calling()
def report_job(job: Job) -> Reported:
    config, out, failures = job.config, path_of(job.config, "out"), Failures()
    stamp = Stamp(out, path_of(config, "base_path"), config | {"threads": None})
    if job.loader.folder or not stamp.holds():  # the stamp does not cover a user's configs
        stamp.write(_make(job, failures))
    return Reported(out / "index.html", failures)


def _make(job: Job, failures: Failures) -> list[Path] | None:
    """Its imports take longer than all the above, and only dred's own runs need torch."""
    from dred.reports.comparing import compare_saved
    from dred.reports.page import ReportOptions
    from dred.reports.saved import find_saved

    config, base = job.config, path_of(job.config, "base_path")
    options = pick(ReportOptions, config)
    names = (None if config[key] is None else str(config[key]) for key in ("xpid", "prefix"))
    saved = find_saved(base, *names)
    try:
        runs = chosen_runs(config)
    except DredError:
        if not saved:
            raise
        runs = []
    if saved and all(run.path in saved for run in runs):  # a trainer may leave a config.yaml
        compare_saved(saved, options, failures)
        return None

    from dred.config.evaluating import Evaluators
    from dred.reports.making import make_report

    if saved:
        warn(f"{saved[0]} is left out, as are all runs of other trainers: choose them by prefix=")
    return make_report(runs, Evaluators(config, job.loader.folder), options, failures)
