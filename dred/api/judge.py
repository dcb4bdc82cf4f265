"""Judging whether a table's actions fit its instructions."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from dred.config.catalog import path_of
from dred.config.jobs import Job, compose
from dred.nn.devices import tuned
from dred.support.components import checked
from dred.support.errors import DredError
from dred.support.failures import calling
from dred.support.files import refuse_existing, refuse_input


def judge(*, overrides: Sequence[str] = (), **settings: Any) -> pd.DataFrame:
    """A table's rows with their `relatedness`. It writes only to a given `out`.

    Args:
        overrides: any settings as on the command line, such as `["data=clips.csv"]`.
        settings: those of `conf/judge.yaml`, as keywords.
    """
    job = compose("judge", overrides, **settings)
    return judge_job(job, write="out" in job.typed)


@calling()
@tuned()
def judge_job(job: Job, write: bool = True) -> pd.DataFrame:
    from dred.instructions.tables import judge_table

    data, model, out = (path_of(job.config, key) for key in ("data", "model", "out"))
    if write:
        if out.suffix.lower() != ".csv":
            raise DredError(f"bad value out={out}: end it in .csv")
        refuse_input(out, data)
        refuse_existing(out, checked(job.config["overwrite"], bool, "overwrite"))
    return judge_table(data, model, out if write else None)
