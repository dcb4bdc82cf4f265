"""Writing a dataset folder, which appears whole or not at all."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dred.core.errors import DredError
from dred.core.files import checksum, write_json
from dred.core.levels import Levels
from dred.core.pictures import contact_sheet, save_picture
from dred.core.protocols import Domain
from dred.core.types import Array, Config
from dred.data.dataset import FORMAT_VERSION, MANIFEST, SPLITS, Digest, StoredDataset
from dred.data.shards import write_shard

SHARD_ROWS = 16_384
SHARD_BYTES = 16 * 2**20
_PICTURED = 8
_PICTURED_STRUCTURES = 40


def write_dataset(
    path: Path, domain: Domain, recipe: Config, batches: Iterable[Levels]
) -> StoredDataset:
    """Store `batches`, which have `split` and `structure` columns. Replaces a dataset at `path`."""
    check_replaceable(path)
    staging = path.with_name(f".{path.name}.staging")
    shutil.rmtree(staging, ignore_errors=True)
    try:
        writer = _Writer(staging)
        for batch in batches:
            writer.add(batch)
        writer.finish(domain, recipe)
        old = path.with_name(f".{path.name}.old")
        shutil.rmtree(old, ignore_errors=True)
        if path.exists():
            path.rename(old)
        staging.rename(path)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return StoredDataset(path)


def check_replaceable(path: Path) -> None:
    if (
        path.exists()
        and not (path / MANIFEST).is_file()
        and (path.is_file() or any(path.iterdir()))
    ):
        raise DredError(f"{path} exists and is not a dataset: move it or choose another name")


class _Writer:
    def __init__(self, folder: Path):
        self.folder = folder
        self.pending: dict[str, list[Levels]] = {split: [] for split in SPLITS}
        self.shards: list[Config] = []
        self.shapes: set[tuple[int, ...]] = set()
        self.structures: dict[str, Counter[str]] = defaultdict(Counter)
        self.examples: dict[str, list[Array]] = defaultdict(list)
        self.digest = Digest()

    def add(self, batch: Levels) -> None:
        self.shapes.add(batch.shape)
        for split in SPLITS:
            levels = batch[batch.info["split"] == split]
            if not len(levels):
                continue
            self.digest.add(split, levels)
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
        rows = [
            (name, [(domain.render(level), "") for level in levels])
            for name, levels in list(self.examples.items())[:_PICTURED_STRUCTURES]
        ]
        save_picture(self.folder / "layouts.png", contact_sheet(rows))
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
