"""Bringing levels in from other programs, and writing them for those."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from dred.api.calls import split_world
from dred.config.catalog import path_of
from dred.config.jobs import Job, compose
from dred.config.workspace import Workspace
from dred.core.protocols import Domain
from dred.data.dataset import Dataset
from dred.data.importing import find_sources, import_levels
from dred.reports.exporting import Export
from dred.support.components import checked, pick
from dred.support.failures import calling


def import_dataset(
    *, domain: Domain | str | None = None, overrides: Sequence[str] = (), **settings: Any
) -> Dataset:
    """Store the levels at `source` as a dataset at `out`, as `dred import` does.

    Args:
        domain: a domain, or the name of one. By default Cave Escape.
        overrides: any settings as on the command line, such as `["split=test"]`.
        settings: those of `conf/import.yaml`, as keywords.
    """
    group, given = split_world(domain, "import_dataset")
    return import_job(compose("import", overrides, **group, **settings), given)


@calling()
def import_job(job: Job, domain: Domain | None = None) -> Dataset:
    config = job.config
    domain = Workspace(config, job.loader, domain).catalog.domain
    named = config["source"] if isinstance(config["source"], list) else [config["source"]]
    paths = [checked(str(name), Path, "source") for name in named]
    sources = find_sources(paths, checked(config["split"], Literal["train", "test"], "split"))
    overwrite = checked(config["overwrite"], bool, "overwrite")
    return import_levels(sources, domain, path_of(config, "out"), overwrite)


def export_dataset(
    *, domain: Domain | str | None = None, overrides: Sequence[str] = (), **settings: Any
) -> int:
    """Write the dataset `source` to the file `out`, as `dred export` does. Gives the count.

    Args:
        domain: a domain, or the name of one. By default Cave Escape.
        overrides: any settings as on the command line, such as `["split=test"]`.
        settings: those of `conf/export.yaml`, as keywords.
    """
    group, given = split_world(domain, "export_dataset")
    return export_job(compose("export", overrides, **group, **settings), given)


@calling()
def export_job(job: Job, domain: Domain | None = None) -> int:
    catalog, export = Workspace(job.config, job.loader, domain).catalog, pick(Export, job.config)
    return export.write(catalog.find(str(job.config["source"])), catalog.domain)
