"""`dred import`, `dred export` and `dred show`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from dred.cli.catalog import path_of
from dred.cli.exporting import check_destination, write_levels
from dred.cli.generate import describe
from dred.cli.workspace import Workspace
from dred.core.components import checked
from dred.core.errors import DredError
from dred.core.files import locked, refuse_existing
from dred.core.levels import Levels, pad
from dred.core.pictures import save_picture
from dred.core.protocols import Domain, Portable, require
from dred.core.types import Config, Count, Natural
from dred.data.dataset import FOREIGN_SUFFIXES, MANIFEST, measured, open_dataset
from dred.data.writer import write_dataset

_MOST_PLOTTED = 20_000


def run_import(config: Config) -> None:
    source, out = path_of(config, "source"), path_of(config, "out")
    split = checked(config["split"], Literal["train", "test"], "split")
    domain = Workspace(config).catalog.domain
    if not source.exists():
        raise DredError(f"source={source} does not exist")
    with locked(out):
        if not out.is_dir() or any(out.iterdir()):
            refuse_existing(out, checked(config["overwrite"], bool, "overwrite"))
        batches = (
            Levels(
                b.data, b.ids, {name: column for name, column in b.info.items() if name != "line"}
            ).with_info(split=b.column("split", split), structure=b.column("structure", "custom"))
            for b in _imported(source, domain, split)
        )
        print(
            describe(write_dataset(out, domain, {"imported_from": source.resolve().name}, batches))
        )


def _imported(source: Path, domain: Domain, split: str) -> Iterator[Levels]:
    if (source / MANIFEST).is_file():
        yield from open_dataset(source, domain).batches()
    elif source.is_dir() or source.suffix.lower() in FOREIGN_SUFFIXES:
        for batch in require(domain, Portable, f"importing {source}").import_levels(source):
            yield measured(batch, domain, source)
    else:
        yield open_dataset(source, domain).read().with_info(split=split)


def run_export(config: Config) -> None:
    catalog, out = Workspace(config).catalog, path_of(config, "out")
    dataset, split = catalog.find(str(config["source"])), str(config["split"])
    start = checked(config["start"], Natural, "start")
    stop = min(
        checked(config["stop"], Count | None, "stop") or dataset.count(split), dataset.count(split)
    )
    if start >= stop:
        raise DredError(
            f"{dataset.path} has {dataset.count(split):,} levels in split={split}, and none "
            f"from start={start}"
        )
    check_destination(out, stop - start, checked(config["overwrite"], bool, "overwrite"))
    batches = (
        Levels(pad(b.data, dataset.shape), b.ids) for b in dataset.batches(split, start, stop)
    )
    write_levels(out, catalog.domain, batches, stop - start)


def run_show(config: Config) -> None:
    from dred.reports.levels import dataset_picture

    catalog, out = Workspace(config).catalog, path_of(config, "out")
    if out.suffix.lower() != ".png":
        raise DredError(f"bad value out={out}: end it in .png")
    refuse_existing(out, checked(config["overwrite"], bool, "overwrite"))
    source, split = str(config["source"]), str(config["split"])
    if source in catalog.suites:
        levels = catalog.levels(source)
    else:
        dataset = catalog.find(source)
        stride = dataset.count(split) // _MOST_PLOTTED + 1
        parts = [batch[np.arange(0, len(batch), stride)] for batch in dataset.batches(split)]
        levels = Levels.concatenate(parts) if parts else dataset.read(split)
    save_picture(out, dataset_picture(catalog.domain, levels, checked(config["n"], Count, "n")))
    print(f"Wrote {out}")
