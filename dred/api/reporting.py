"""Turning a folder of runs into a report, unless nothing has changed since the last."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import dred
from dred.api.calls import Failures, calling
from dred.config.catalog import path_of
from dred.config.jobs import Job, compose
from dred.support.errors import DredError
from dred.support.files import fingerprint, read_json, write_json
from dred.support.folders import is_intact


class Reported(NamedTuple):
    page: Path
    failures: Failures


def report(*, overrides: Sequence[str] = (), **settings: Any) -> Path:
    """Write a report, as `dred report` does, and give the path of its page."""
    page, failures = report_job(compose("report", overrides, **settings))
    failures.conclude()
    return page


def _stamp(job: Job, inputs: Iterable[str]) -> str:
    """A hash of the settings, and of the size and times of every file that a report read."""
    out, runs = path_of(job.config, "out"), path_of(job.config, "base_path").glob("*/*")
    files = [*runs, *(file for path in map(Path, inputs) for file in (path, *path.glob("*")))]
    found = {str(f): f.stat() for f in files if f.is_file() and not f.is_relative_to(out)}
    times = {name: (s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in found.items()}
    return fingerprint([dred.__version__, str(Path.cwd()), job.config | {"threads": None}, times])


@calling()
def report_job(job: Job) -> Reported:
    out = path_of(job.config, "out")
    note, done = out / ".cache/inputs.json", Reported(out / "index.html", Failures())
    with suppress(DredError, KeyError, TypeError):
        last = read_json(note)
        if (
            not job.loader.folder
            and last["stamp"] == _stamp(job, last["inputs"])
            and is_intact(out)
        ):
            return done
    from dred.reports.making import make_report  # loading torch takes longer than all the above

    runs, read = _stamp(job, ()), make_report(job, done.failures)
    inputs, current = sorted(set(map(str, read or ()))), bool(read) and runs == _stamp(job, ())
    write_json(note, {"inputs": inputs, "stamp": current and _stamp(job, inputs)})
    return done
