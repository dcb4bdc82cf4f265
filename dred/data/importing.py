"""Storing other programs' levels as a dataset."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dred.core.levels import Levels
from dred.core.protocols import Domain, Portable, Tabular, require
from dred.data.dataset import FOREIGN_SUFFIXES, MANIFEST, SPLITS, Dataset, measured, open_dataset
from dred.data.splits import split_named
from dred.data.writer import check_replaceable, write_dataset
from dred.support.errors import DredError
from dred.support.files import locked, refuse_existing, refuse_input


class Source(NamedTuple):
    """`split` is for levels that name none; if it is `fixed`, they must not name the other."""

    path: Path
    split: str
    fixed: bool = False


def find_sources(paths: list[Path], split: str) -> list[Source]:
    """One file or folder, a train and a test file, or a folder that holds such a pair."""
    if missing := [path for path in paths if not path.exists()]:
        raise DredError(f"source={missing[0]} does not exist")
    if len(paths) == 1 and paths[0].is_dir() and not (paths[0] / MANIFEST).exists():
        named = {file: split_named(file.stem) for file in sorted(paths[0].iterdir())}
        if "train" in named.values():
            pair = [Source(f, name, True) for name in SPLITS for f in named if named[f] == name]
            if len({source.split for source in pair}) < len(pair):
                raise DredError(
                    f"{paths[0]} has two files for one split: name them as [train,test]"
                )
            return pair
    if len(paths) not in (1, 2):
        raise DredError("source takes one file, or a pair as [train,test]")
    if len(paths) == 1:
        return [Source(paths[0], split)]
    if split_named(paths[0].stem) in ("validation", "test"):
        raise DredError(f"{paths[0]} is named as held out, and comes first: give [train,test]")
    return [Source(path, name, True) for path, name in zip(paths, SPLITS, strict=True)]


def import_levels(sources: list[Source], domain: Domain, out: Path, overwrite: bool) -> Dataset:
    with locked(out):
        if not out.is_dir() or any(out.iterdir()):
            refuse_existing(out, overwrite)
        for replaced in (out, *(out / name for name in check_replaceable(out))):
            refuse_input(replaced, *(source.path for source in sources))
        batches = (batch for source in sources for batch in _labelled(source, domain))
        names = ", ".join(source.path.resolve().name for source in sources)
        return write_dataset(out, domain, {"imported_from": names}, batches)


def _labelled(source: Source, domain: Domain) -> Iterator[Levels]:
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
