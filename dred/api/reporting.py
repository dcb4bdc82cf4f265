"""Turning a folder of runs into a report."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from dred.config.catalog import path_of
from dred.config.jobs import Job, compose
from dred.reports.stamp import Stamp
from dred.support.components import pick
from dred.support.failures import Failures, calling


class Reported(NamedTuple):
    page: Path
    failures: Failures


def report(
    base_path: str | PathLike[str] | None = None, *, overrides: Sequence[str] = (), **settings: Any
) -> Path:
    """Write a report, as `dred report` does, and give the path of its page.

    `base_path` holds runs of `dred train`, folders from `Curriculum.save_run`, or both. Unfinished
    runs, and a second run with the same settings and seed, are left out with a note.

    Args:
        base_path: the folder that holds the runs.
        overrides: any settings as on the command line, such as `["seed=1"]`.
        settings: those of `conf/report.yaml` and `conf/testing.yaml`, as keywords.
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
    """Its imports take longer than all the above, and only agents that it scores need torch."""
    from dred.reports.making import find_folders, make_report
    from dred.reports.page import ReportOptions

    config, options = job.config, pick(ReportOptions, job.config)

    def score(runs: Any) -> Any:
        from dred.config.evaluating import Evaluators
        from dred.reports.scoring import Scorer, score_runs

        scorer = Scorer(options.out / ".cache", options.datasets, options.measures)
        return score_runs(runs, Evaluators(config, job.loader.folder), scorer, failures)

    names = (None if config[key] is None else str(config[key]) for key in ("xpid", "prefix"))
    return make_report(find_folders(path_of(config, "base_path"), *names), score, options, failures)
