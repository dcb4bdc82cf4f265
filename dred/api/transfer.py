"""Bringing levels in from other programs, and writing them for those."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from dred.api.calls import calling, split_domain
from dred.config.catalog import path_of
from dred.config.jobs import Job, compose
from dred.config.workspace import Workspace
from dred.core.levels import Levels, pad
from dred.core.protocols import Domain, Portable, Tabular, require
from dred.data.dataset import FOREIGN_SUFFIXES, MANIFEST, SPLITS, Dataset, measured, open_dataset
from dred.data.exporting import check_destination, write_levels
from dred.data.writer import check_replaceable, write_dataset
from dred.support.components import checked
from dred.support.errors import DredError
from dred.support.files import locked, refuse_existing, refuse_input
from dred.support.types import Config, Count, Natural


def import_dataset(
    *, domain: Domain | str | None = None, overrides: Sequence[str] = (), **settings: Any
) -> Dataset:
    """Store the levels at `source` as a dataset at `out`, as `dred import` does."""
    group, given = split_domain(domain)
    return import_job(compose("import", overrides, **group, **settings), given)


@calling()
def import_job(job: Job, domain: Domain | None = None) -> Dataset:
    config, out = job.config, path_of(job.config, "out")
    domain, sources = Workspace(config, job.loader, domain).catalog.domain, _sources(config)
    with locked(out):
        if not out.is_dir() or any(out.iterdir()):
            refuse_existing(out, checked(config["overwrite"], bool, "overwrite"))
        for replaced in (out, *(out / name for name in check_replaceable(out))):
            refuse_input(replaced, *(source.path for source in sources))
        batches = (batch for source in sources for batch in _labelled(source, domain))
        names = ", ".join(source.path.resolve().name for source in sources)
        return write_dataset(out, domain, {"imported_from": names}, batches)


class _Source(NamedTuple):
    """`split` is for levels that name none; if it is `fixed`, they must not name the other."""

    path: Path
    split: str
    fixed: bool = False


def _sources(config: Config) -> list[_Source]:
    split = checked(config["split"], Literal["train", "test"], "split")
    named = config["source"] if isinstance(config["source"], list) else [config["source"]]
    paths = [checked(str(name), Path, "source") for name in named]
    if missing := [path for path in paths if not path.exists()]:
        raise DredError(f"source={missing[0]} does not exist")
    if len(paths) == 1 and paths[0].is_dir() and not (paths[0] / MANIFEST).exists():
        files = sorted(paths[0].iterdir())
        pair = [_Source(f, name, True) for name in SPLITS for f in files if f.stem.lower() == name]
        if len({source.split for source in pair}) < len(pair):
            raise DredError(f"{paths[0]} has two files for one split: name them as [train,test]")
        return pair or [_Source(paths[0], split)]
    if len(paths) not in (1, 2):
        raise DredError("source takes one file, or a pair as [train,test]")
    if len(paths) == 1:
        return [_Source(paths[0], split)]
    return [_Source(path, name, True) for path, name in zip(paths, SPLITS, strict=True)]


def _labelled(source: _Source, domain: Domain) -> Iterator[Levels]:
    for batch in _imported(source.path, domain, source.split):
        splits = batch.column("split", source.split)
        if source.fixed and (splits != source.split).any():
            raise DredError(
                f"{source.path} stands for {source.split}, and has levels of both splits"
            )
        info = {name: column for name, column in batch.info.items() if name != "line"}
        structures = batch.column("structure", "custom")
        yield Levels(batch.data, batch.ids, info).with_info(split=splits, structure=structures)


def _imported(source: Path, domain: Domain, split: str) -> Iterator[Levels]:
    if (source / MANIFEST).is_file():
        yield from open_dataset(source, domain).batches()
    elif isinstance(domain, Tabular) and source.is_file():
        yield measured(domain.read_levels(source), domain, source)
    elif source.is_dir() or source.suffix.lower() in FOREIGN_SUFFIXES:
        for batch in require(domain, Portable, f"importing {source}").import_levels(source):
            yield measured(batch, domain, source)
    else:
        yield open_dataset(source, domain).read().with_info(split=split)


def export_dataset(
    *, domain: Domain | str | None = None, overrides: Sequence[str] = (), **settings: Any
) -> int:
    """Write the dataset `source` to the file `out`, as `dred export` does. Gives the count."""
    group, given = split_domain(domain)
    return export_job(compose("export", overrides, **group, **settings), given)


@calling()
def export_job(job: Job, domain: Domain | None = None) -> int:
    config = job.config
    catalog, out = Workspace(config, job.loader, domain).catalog, path_of(config, "out")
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
    check_destination(
        out, stop - start, checked(config["overwrite"], bool, "overwrite"), dataset.path
    )
    batches = (
        Levels(pad(b.data, dataset.shape), b.ids, b.info)
        for b in dataset.batches(split, start, stop)
    )
    write_levels(out, catalog.domain, batches, stop - start)
    return stop - start
