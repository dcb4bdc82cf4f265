"""Drawing levels."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

from dred.api.calls import split_world
from dred.config.catalog import path_of
from dred.config.jobs import Job, compose
from dred.config.workspace import Workspace
from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.data.dataset import Dataset, StoredDataset, check_levels
from dred.reports.levels import dataset_picture
from dred.reports.plotting import as_figure
from dred.support.components import checked
from dred.support.errors import DredError
from dred.support.failures import calling
from dred.support.files import refuse_existing, refuse_input
from dred.support.pictures import save_picture
from dred.support.types import Count

_MOST_PLOTTED = 20_000


def show(
    source: Levels | Dataset | str | PathLike[str],
    *,
    domain: Domain | str | None = None,
    overrides: Sequence[str] = (),
    **settings: Any,
) -> Figure:
    """Levels and their metrics, as `dred show` draws them. It writes only to a given `out`.

    Args:
        source: `Levels`, a suite's name, or a dataset or its name or path.
        domain: a domain, or the name of one. By default Cave Escape.
        overrides: any settings as on the command line, such as `["n=4"]`.
        settings: those of `conf/show.yaml`, as keywords.
    """
    if isinstance(source, Dataset):
        stored = source.domain if isinstance(source, StoredDataset) else None
        source, domain = source.path, domain or stored
    group, given = split_world(domain, "show")
    levels = source if isinstance(source, Levels) else None
    job = compose(
        "show", overrides, source=source if levels is None else "given", **group, **settings
    )
    return as_figure(show_job(job, given, levels, write="out" in job.typed))


@calling()
def show_job(
    job: Job, domain: Domain | None = None, levels: Levels | None = None, write: bool = True
) -> Image.Image:
    config = job.config
    catalog, out = Workspace(config, job.loader, domain).catalog, path_of(config, "out")
    source, split = str(config["source"]), str(config["split"])
    if write:
        if out.suffix.lower() != ".png":
            raise DredError(f"bad value out={out}: end it in .png")
        refuse_input(out, Path(source).expanduser())
        refuse_existing(out, checked(config["overwrite"], bool, "overwrite"))
    if levels is None:
        levels = catalog.levels_of(source, split, _MOST_PLOTTED)
    if not len(levels):
        raise DredError("there are no levels to show")
    check_levels(levels, catalog.domain, "the levels to show")
    picture = dataset_picture(catalog.domain, levels, checked(config["n"], Count, "n"))
    if write:
        save_picture(out, picture)
    return picture
