"""Training a student."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from dred.api.run import Run
from dred.config.jobs import Job, compose
from dred.config.overrides import domain_overrides
from dred.config.train_jobs import carry_out, find_run
from dred.nn.devices import tuned
from dred.support.failures import calling
from dred.support.types import Stats
from dred.training.callbacks import Callback, as_callback


class Trained(NamedTuple):
    run: Run
    was_finished: bool


def train(
    *,
    overrides: Sequence[str] = (),
    callbacks: Sequence[Callback | Callable[[Stats], bool | None]] = (),
    **settings: Any,
) -> Run:
    """Train a student, as `dred train` does. The same call again resumes the run, or opens it.

    `overwrite=True` trains in `.replacement/` inside the run until the new one has finished.
    `extend=True` goes on from a stored run with another `updates`, which may also be lower for an
    unfinished one. Where one of dred's defaults has changed, a resumed run keeps its stored value
    and says so. A non-finite loss stops the run, and leaves its last checkpoint.

    Args:
        overrides: any settings as on the command line, such as `["seed=1"]`.
        callbacks: each a `Callback`, or a function of an update's row of the log.
        settings: those of `conf/train.yaml`, as keywords.
    """
    if not isinstance(settings.get("domain", ""), str):
        settings["domain"], fields = domain_overrides(settings["domain"])
        overrides = [*fields, *overrides]
    return train_job(compose("train", overrides, **settings), list(map(as_callback, callbacks))).run


@calling()
@tuned()
def train_job(job: Job, callbacks: Sequence[Callback] = ()) -> Trained:
    run = find_run(job)
    was_finished = carry_out(job, run, callbacks)
    return Trained(Run(run), was_finished)
