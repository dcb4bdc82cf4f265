"""Reading datasets."""

from __future__ import annotations

import hashlib
import html
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dred.core.levels import Levels, content_ids, pad
from dred.core.protocols import Domain, Gridded, Tabular, Textual, require
from dred.core.spaces import space_of
from dred.data.shards import read_shard
from dred.support.errors import DredError
from dred.support.files import check_version, checksum, fingerprint, read_json, read_text
from dred.support.messages import warn
from dred.support.types import Array

FORMAT_VERSION = 1
MANIFEST = "dataset.json"
SPLITS = ("train", "test")
FOREIGN_SUFFIXES = (".npy", ".npz", ".parquet", ".csv", ".tsv", ".png")


class Dataset(ABC):
    """Levels in a `train` and a `test` split, either of which may be empty.

    A table's or a game's may have a `validation` split too.
    """

    trains_at_full_size = False
    """Set for a run that was begun at the size of all the levels, held-out ones included."""

    def __init__(self, path: Path, shape: tuple[int, ...], counts: dict[str, int], digest: str):
        self.path = path
        self.shape = shape
        self.counts = counts
        self.digest = digest
        """A hash of the levels in each split, whatever file holds them."""

    @property
    def name(self) -> str:
        return self.path.resolve().name

    def count(self, split: str = "all") -> int:
        return sum(self.counts[name] for name in self._splits(split))

    def read(self, split: str = "all", start: int = 0, stop: int | None = None) -> Levels:
        """Levels `start` to `stop` of a split; `all` begins with train."""
        batches = list(self.batches(split, start, stop))
        if not batches:
            raise DredError(f"{self.path} has no {split} levels: use another split or dataset")
        return Levels.concatenate(batches)

    def training_shape(self, domain: Any) -> tuple[int, ...]:
        """The size of new levels, which larger held-out ones must not set."""
        if self.trains_at_full_size or self.count("train") in (0, self.count()):
            return self.shape
        shape = (0,) * len(self.shape)
        for batch in self.batches("train"):
            shape = tuple(map(max, shape, unpadded(batch, domain).shape))
            if shape == self.shape:
                break
        return shape

    def training_levels(self, domain: Any) -> Levels:
        """The train split, at `training_shape`."""
        levels = unpadded(self.read("train"), domain)
        return Levels(pad(levels.data, self.training_shape(domain)), levels.ids, levels.info)

    def held_out(self) -> Levels:
        """The test split; or else the validation split, or else all the levels."""
        return self.read(next(filter(self.counts.get, ("test", "validation")), "all"))

    @abstractmethod
    def batches(
        self, split: str = "all", start: int = 0, stop: int | None = None
    ) -> Iterator[Levels]:
        """The levels that `read` gives, a shard at a time. Other shards are not opened."""

    def __repr__(self) -> str:
        return f"{self.path}: {self.count('train'):,} train and {self.count('test'):,} test levels"

    def _repr_html_(self) -> str:
        first = self.read(stop=5).to_frame().to_html()
        return f"<p>{html.escape(repr(self))} of shape {self.shape}. The first:</p>{first}"

    def _splits(self, split: str) -> tuple[str, ...]:
        if split not in (*self.counts, "all"):
            raise DredError(f"unknown split {split!r} of {self.path}: choose train, test or all")
        return tuple(self.counts) if split == "all" else (split,)


class StoredDataset(Dataset):
    """A dataset folder."""

    def __init__(self, path: Path, domain: Domain | None = None):
        self._checker = domain
        manifest = read_json(path / MANIFEST)
        check_version(path / MANIFEST, manifest.get("format_version"), FORMAT_VERSION)
        try:
            counts = {split: int(manifest["counts"][split]) for split in SPLITS}
            super().__init__(path, tuple(manifest["shape"]), counts, manifest["digest"])
            self.domain: str = manifest["domain"]
            self.recipe = manifest["recipe"]
            self._shards = [
                (
                    path / Path(shard["file"]).name,
                    shard["split"],
                    int(shard["rows"]),
                    shard["sha256"],
                )
                for shard in manifest["shards"]
            ]
        except (KeyError, TypeError, ValueError) as error:
            raise DredError(
                f"{path / MANIFEST} is damaged: bad or missing entry {error}"
            ) from error
        listed = {name: sum(s[2] for s in self._shards if s[1] == name) for name in SPLITS}
        if listed != counts:
            raise DredError(f"{path / MANIFEST} is damaged: its counts are not its shards'")

    @property
    def files(self) -> list[Path]:
        return [shard[0] for shard in self._shards]

    def batches(
        self, split: str = "all", start: int = 0, stop: int | None = None
    ) -> Iterator[Levels]:
        stop = self.count(split) if stop is None else stop
        offset = 0
        for name in self._splits(split):
            for file, _, rows, expected in (shard for shard in self._shards if shard[1] == name):
                if max(start, offset) < min(stop, offset + rows):
                    if not file.is_file() or checksum(file) != expected:
                        raise DredError(f"{file} is missing or damaged: make the dataset again")
                    levels = read_shard(file)
                    check_levels(levels, self._checker, file)
                    yield levels[max(start - offset, 0) : stop - offset]
                offset += rows


def unpadded(levels: Levels, domain: Any) -> Levels:
    """Without the padding that they all have. Only in grids is a zero known to be padding."""
    if not (isinstance(domain, Gridded) and len(levels)):
        return levels
    height, width = np.argwhere(levels.data.any(0)).max(0) + 1
    return Levels(np.ascontiguousarray(levels.data[:, :height, :width]), levels.ids, levels.info)


def check_levels(levels: Levels, domain: Domain | None, file: Path | str) -> None:
    """Kernels index tables by a level's codes unchecked, so foreign ones must not get that far."""
    if isinstance(domain, Gridded):
        if levels.data.dtype != np.uint8 or levels.data.ndim != 3:
            raise DredError(f"{file}: these are not {domain.name} levels, which are grids of bytes")
        unknown = ~np.isin(levels.data, (0, *domain.grid.codes), kind="table")
        if unknown.any():
            raise DredError(
                f"{file}, level {unknown.any((1, 2)).argmax() + 1}: unknown tile code "
                f"{levels.data[unknown][0]} for {domain.name}"
            )
    if levels.data.dtype.kind == "f" and not np.isfinite(levels.data).all():
        raise DredError(f"{file} is damaged: a level holds a number that is not finite")
    if not np.array_equal(content_ids(levels.data), levels.ids):
        raise DredError(f"{file} is damaged: its levels are not those that their ids stand for")


def warn_of_overlap(suite: str, tested: Array, trained: Array) -> None:
    if shared := int(np.isin(tested, trained).sum()):
        verb = "is" if shared == 1 else "are"
        warn(f"{shared:,} of {len(tested):,} {suite} levels {verb} also in train")


class LooseLevels(Dataset):
    """The levels of one file or table. They are the train split, unless a column says otherwise."""

    def __init__(self, path: Path, levels: Levels):
        splits = levels.column("split", "train")
        levels = levels.with_info(split=splits, structure=levels.column("structure", "custom"))
        names, digest = dict.fromkeys([*SPLITS, *sorted(set(splits))]), Digest()
        self._parts = {split: levels[splits == split] for split in names}
        for split in SPLITS:
            digest.add(split, self._parts[split])
        counts = {split: len(part) for split, part in self._parts.items()}
        super().__init__(path, levels.shape, counts, digest.value())

    def batches(
        self, split: str = "all", start: int = 0, stop: int | None = None
    ) -> Iterator[Levels]:
        levels = Levels.concatenate([self._parts[name] for name in self._splits(split)])
        if len(levels := levels[start:stop]):
            yield levels


class Digest:
    """Hashes the level ids of each split, in order."""

    def __init__(self) -> None:
        self._hashes = {split: hashlib.sha256() for split in SPLITS}

    def add(self, split: str, levels: Levels) -> None:
        self._hashes[split].update(levels.ids.astype("<i8").tobytes())

    def value(self) -> str:
        return fingerprint([part.hexdigest() for part in self._hashes.values()])


def open_dataset(path: Path | str, domain: Domain) -> Dataset:
    """Stored levels, in their splits.

    Args:
        path: a dataset folder, or a text file of levels.
        domain: the domain whose levels they are.
    """
    path = Path(path).expanduser()
    is_game = isinstance(domain, Tabular) and isinstance(space_of(domain), Textual)
    if path.is_dir() and ((path / MANIFEST).is_file() or not is_game):
        if not (path / MANIFEST).is_file():
            raise DredError(f"{path} has no {MANIFEST}: convert it with `dred import` first")
        dataset = StoredDataset(path, domain)
        if dataset.domain != domain.name:
            raise DredError(
                f"{path} holds {dataset.domain} levels, not {domain.name}: pass "
                f"domain={dataset.domain}"
            )
        return dataset
    if not path.exists():
        raise DredError(f"{path} does not exist: give a dataset folder or a text file of levels")
    if isinstance(domain, Tabular):
        return table_dataset(path, domain, path)
    if path.suffix.lower() in FOREIGN_SUFFIXES:
        raise DredError(f"{path} is not a text file of levels: convert it with `dred import` first")
    levels = require(domain, Textual, f"reading {path}").parse(read_text(path), str(path))
    return LooseLevels(path, measured(levels, domain, path))


def table_dataset(table: Any, domain: Domain, name: Path | str) -> Dataset:
    """The rows of a DataFrame, an array or a table's file."""
    levels = require(domain, Tabular, "a table of levels").read_levels(table)
    return LooseLevels(Path(name), measured(levels, domain, Path(name)))


def measured(levels: Levels, domain: Domain, source: Path) -> Levels:
    """A user's levels with their metrics, after a warning about any that cannot be solved."""
    levels = levels.with_info(**domain.metrics(levels))
    unsolvable = np.flatnonzero(~levels.info["solvable"])
    if len(unsolvable):
        unit = "line" if "line" in levels.info else "level"
        places = levels.column("line", np.arange(len(levels)) + 1)[unsolvable]
        listed = ", ".join(map(str, places[:10])) + (", ..." if len(places) > 10 else "")
        warn(
            f"{source}: {len(unsolvable)} of {len(levels)} levels are unsolvable ({unit} {listed})"
        )
    return levels
