"""Fitting a judge of instructions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from dred.config.catalog import path_of
from dred.config.jobs import Job, compose
from dred.nn.devices import tuned
from dred.support.failures import calling


class FittedReward(NamedTuple):
    """A judge's folder, and its measures on the games that it did not learn from."""

    path: Path
    measures: pd.DataFrame


def fit_reward(*, overrides: Sequence[str] = (), **settings: Any) -> FittedReward:
    """Fit a judge to a table of clips, as `dred fit_reward` does.

    Args:
        overrides: any settings as on the command line, such as `["seed=1"]`.
        settings: those of `conf/fit_reward.yaml`, as keywords.
    """
    return fit_reward_job(compose("fit_reward", overrides, **settings))


@calling()
@tuned()
def fit_reward_job(job: Job) -> FittedReward:
    from dred.instructions.tables import fit_table

    return FittedReward(path_of(job.config, "out"), fit_table(job.config))
