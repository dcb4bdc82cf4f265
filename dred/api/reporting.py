"""Turning a folder of runs into a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dred.config.catalog import chosen_runs, path_of
from dred.config.jobs import Job, compose
from dred.reports.stamp import Stamp
from dred.support.components import pick
from dred.support.failures import Failures, calling


class Reported(NamedTuple):
    page: Path
    failures: Failures


def report(*, overrides: Sequence[str] = (), **settings: Any) -> Path:
    """Write a report, as `dred report` does, and give the path of its page."""
    page, failures = report_job(compose("report", overrides, **settings))
    failures.conclude()
    return page


@calling()
def report_job(job: Job) -> Reported:
    config, out, failures = job.config, path_of(job.config, "out"), Failures()
    stamp = Stamp(out, path_of(config, "base_path"), config | {"threads": None})
    if job.loader.folder or not stamp.holds():  # the stamp does not cover a user's configs
        # These load torch, which takes longer than all the above.
        from dred.config.evaluating import Evaluators
        from dred.reports.making import ReportOptions, make_report

        options, evaluators = pick(ReportOptions, config), Evaluators(config, job.loader.folder)
        stamp.write(make_report(chosen_runs(config), evaluators, options, failures))
    return Reported(out / "index.html", failures)
