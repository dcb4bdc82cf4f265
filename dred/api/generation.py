"""Making a dataset from a recipe."""

from collections.abc import Sequence
from typing import Any

from dred.api.calls import split_world
from dred.config.jobs import Job, compose
from dred.config.workspace import Workspace
from dred.core.protocols import Domain
from dred.data.dataset import Dataset
from dred.support.components import checked
from dred.support.errors import DredError
from dred.support.failures import calling
from dred.support.types import Count, Natural


def generate(
    *, domain: Domain | str | None = None, overrides: Sequence[str] = (), **settings: Any
) -> Dataset:
    """The dataset of a recipe, made as `dred generate` does unless it is there.

    Args:
        domain: a domain, or the name of one. By default Cave Escape.
        overrides: any settings as on the command line, such as `["dataset.seed=1"]`.
        settings: those of `conf/generate.yaml`, as keywords.
    """
    group, given = split_world(domain, "generate")
    dataset = generate_job(compose("generate", overrides, **group, **settings), given)
    if dataset is None:
        raise DredError("this part is done, and the dataset waits for the others")
    return dataset


@calling()
def generate_job(job: Job, domain: Domain | None = None) -> Dataset | None:
    """None if other parts are still to be made."""
    config = job.config
    if config["dataset"].get("path") is not None:
        raise DredError(
            "dataset.path names levels that exist already: to store them, use `dred import`"
        )
    workers = checked(config["workers"], Count | None, "workers")
    part, parts = checked(config["part"], Natural, "part"), checked(config["parts"], Count, "parts")
    overwrite = checked(config["overwrite"], bool, "overwrite")
    if part >= parts:
        raise DredError(f"bad value part={part}: with parts={parts} it should be below {parts}")
    if parts > 1 and overwrite:
        raise DredError("overwrite=true cannot be split into parts: delete the old dataset first")
    workspace = Workspace(config | {"threads": workers or config["threads"]}, job.loader, domain)
    generation = workspace.catalog.generation(config["dataset"])
    return generation.run_part(part, parts) if parts > 1 else generation.run(overwrite)
