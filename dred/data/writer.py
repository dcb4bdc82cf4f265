"""Writing a dataset folder, which appears whole or not at all."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.data.dataset import (
    FORMAT_VERSION,
    MANIFEST,
    SPLITS,
    Digest,
    StoredDataset,
    warn_of_overlap,
)
from dred.data.shards import write_shard
from dred.support.errors import DredError
from dred.support.files import checksum, replace_files, write_json
from dred.support.pictures import contact_sheet, save_picture
from dred.support.types import Array, Config

SHARD_ROWS = 16_384
SHARD_BYTES = 16 * 2**20
_PICTURE = "layouts.png"
_PICTURED = 8
_PICTURED_STRUCTURES = 40


def write_dataset(
    path: Path, domain: Domain, recipe: Config, batches: Iterable[Levels]
) -> StoredDataset:
    """Store `batches`, which have `split` and `structure` columns. Replaces a dataset at `path`."""
    check_replaceable(path)
    staging = path.resolve().with_name(f".{path.resolve().name}.staging")
    shutil.rmtree(staging, ignore_errors=True)
    try:
        writer = _Writer(staging)
        for batch in batches:
            writer.add(batch)
        writer.finish(domain, recipe)
        if path.exists():
            replace_files(staging, path, check_replaceable(path), last=MANIFEST)
        else:
            staging.rename(path)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return StoredDataset(path)


def check_replaceable(path: Path) -> list[str]:
    """The files of the dataset at `path`. Any other folder must be empty."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return []
    try:
        return [MANIFEST, _PICTURE, *(file.name for file in StoredDataset(path).files)]
    except DredError as error:
        raise DredError(
            f"{path} exists and is not a dataset that dred can read: move it or choose another name"
        ) from error


class _Writer:
    def __init__(self, folder: Path):
        self.folder = folder
        self.pending: dict[str, list[Levels]] = {split: [] for split in SPLITS}
        self.shards: list[Config] = []
        self.shapes: set[tuple[int, ...]] = set()
        self.structures: dict[str, Counter[str]] = defaultdict(Counter)
        self.examples: dict[str, list[Array]] = defaultdict(list)
        self.digest = Digest()
        self.ids: dict[str, list[Array]] = {split: [] for split in SPLITS}

    def add(self, batch: Levels) -> None:
        if others := set(batch.info["split"]) - set(SPLITS):
            raise DredError(
                f"a dataset's folder has only train and test: give the {min(others)} levels a "
                "file of their own"
            )
        self.shapes.add(batch.shape)
        for split in SPLITS:
            levels = batch[batch.info["split"] == split]
            if not len(levels):
                continue
            self.digest.add(split, levels)
            self.ids[split].append(levels.ids)
            for name, count in Counter(levels.info["structure"]).items():
                self.structures[name][split] += count
                missing = _PICTURED - len(self.examples[name])
                self.examples[name] += list(
                    levels.data[levels.info["structure"] == name][:missing].copy()
                )
            self.pending[split].append(levels)
            self._flush(split, min(SHARD_ROWS, SHARD_BYTES // levels.data[0].nbytes))

    def _flush(self, split: str, rows: int) -> None:
        while rows and sum(map(len, self.pending[split])) >= rows:
            levels = Levels.concatenate(self.pending[split])
            self.pending[split] = [levels[rows:]]
            index = sum(shard["split"] == split for shard in self.shards)
            file = self.folder / f"{split}-{index:05d}.parquet"
            write_shard(file, levels[:rows])
            self.shards.append(
                {"file": file.name, "split": split, "rows": rows, "sha256": checksum(file)}
            )

    def finish(self, domain: Domain, recipe: Config) -> None:
        for split in SPLITS:
            self._flush(split, sum(map(len, self.pending[split])))
        if not self.shards:
            raise DredError("the dataset would be empty: ask for at least one level")
        if all(self.ids.values()):
            train, test = (np.concatenate(self.ids[split]) for split in SPLITS)
            warn_of_overlap("test", test, train)
        rows = [
            (name, [(domain.render(level), "") for level in levels])
            for name, levels in list(self.examples.items())[:_PICTURED_STRUCTURES]
        ]
        save_picture(self.folder / _PICTURE, contact_sheet(rows))
        manifest = {
            "format_version": FORMAT_VERSION,
            "domain": domain.name,
            "shape": np.max(list(self.shapes), axis=0).tolist(),
            "counts": {split: sum(c[split] for c in self.structures.values()) for split in SPLITS},
            "structures": self.structures,
            "digest": self.digest.value(),
            "recipe": recipe,
            "shards": self.shards,
        }
        write_json(self.folder / MANIFEST, manifest)
