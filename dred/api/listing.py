"""Listing the runs in a folder."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from dred.config.catalog import chosen_runs
from dred.config.jobs import Job, compose
from dred.reports.listing import run_table
from dred.support.failures import calling


def runs(*, overrides: Sequence[str] = (), **settings: Any) -> pd.DataFrame:
    """Each run's state, its latest validation scores and the settings that differ, best first.

    Args:
        overrides: any settings as on the command line, such as `["prefix=plr"]`.
        settings: those of `conf/runs.yaml`, as keywords.
    """
    return runs_job(compose("runs", overrides, **settings))


@calling()
def runs_job(job: Job) -> pd.DataFrame:
    return run_table(chosen_runs(job.config))
