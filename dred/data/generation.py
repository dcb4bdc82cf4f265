"""Generating a dataset from a recipe: in parallel, resumably, and without repeats.

Candidates are made in numbered chunks and saved in a work folder, by any number of threads or
jobs. One pass then reads them in a fixed order and drops repeats, so the result depends on the
recipe alone. Test levels are chosen first: asking for more training levels never changes them.
"""

import json
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from itertools import count, islice
from pathlib import Path

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.core.recipes import Quota, Recipe
from dred.data.dataset import MANIFEST, StoredDataset
from dred.data.shards import read_shard, write_shard
from dred.data.writer import check_replaceable, write_dataset
from dred.support.components import changed_keys, differences
from dred.support.errors import DredError
from dred.support.files import fingerprint, locked
from dred.support.messages import progress_bar, say
from dred.support.threads import pool

MAX_LEVELS = 20_000_000
CHUNK = 2048
# A structure has run out when this many candidates in a row give under 1% new layouts.
_PATIENCE = 4096

Chunk = tuple[int, int]
"""The position of a quota, and the number of a chunk of its candidates."""


class Generation:
    """The making of one dataset at `path`."""

    def __init__(self, path: Path, recipe: Recipe, domain: Domain, workers: int = 1):
        self.path, self.recipe, self.domain, self.workers = path, recipe, domain, workers
        if recipe.domain_name != domain.name:
            raise DredError(
                f"the {path.name} dataset is for another domain: pass domain={recipe.domain_name}"
            )
        self.description = json.loads(json.dumps(recipe.describe()))
        self.path = path = self._place()
        self.work = path.with_name(f".{path.name}.{fingerprint(self.description)[:12]}.partial")
        wanted = [quota for quota in recipe.quotas() if quota.levels]
        self.quotas = sorted(wanted, key=lambda quota: quota.split != "test")
        self.total = sum(quota.levels for quota in self.quotas)
        if self.total > MAX_LEVELS:
            raise DredError(f"{self.total:,} levels is past the limit of {MAX_LEVELS:,} a dataset")
        self.planned = [
            (index, number)
            for index, quota in enumerate(self.quotas)
            for number in range(-(-quota.levels // CHUNK))
        ]

    def _place(self) -> Path:
        """`path`; or a sibling, if it holds this recipe under other settings of the domain."""
        if hasattr(self.recipe, "domain_keys") and (self.path / MANIFEST).is_file():
            changed = changed_keys(StoredDataset(self.path).recipe, self.description)
            if changed and set(changed) <= set(self.recipe.domain_keys):
                return self.path.with_name(f"{self.path.name}-{fingerprint(self.description)[:8]}")
        return self.path

    def existing(self) -> StoredDataset | None:
        """The finished dataset, if it is there. One from another recipe is an error."""
        if not (self.path / MANIFEST).is_file():
            check_replaceable(self.path)
            return None
        dataset = StoredDataset(self.path, self.domain)
        if changed := differences(dataset.recipe, self.description):
            raise DredError(
                f"{self.path} was built from another recipe, differing in {changed}: set "
                "dataset.name=NEW_NAME, or replace it with `dred generate overwrite=true`"
            )
        return dataset

    def run(self, overwrite: bool = False) -> StoredDataset:
        """The dataset, built under a lock unless it is already there."""
        if not overwrite and (dataset := self.existing()):
            return dataset
        with locked(self.path):
            if not overwrite and (dataset := self.existing()):
                return dataset
            say(f"Generating {self.total:,} levels in {self.path}")
            with progress_bar(self.path.name, self.total) as show:
                dataset = write_dataset(
                    self.path, self.domain, self.description, self._chosen(show)
                )
            shutil.rmtree(self.work, ignore_errors=True)
            return dataset

    def run_part(self, part: int, parts: int) -> StoredDataset | None:
        """Make one job's share of the chunks. The job that finds them all made assembles them."""
        if dataset := self.existing():
            return dataset
        for _ in self._made(self.planned[part::parts]):
            pass
        if all(self._file(chunk).exists() for chunk in self.planned):
            return self.run()
        return self.existing()

    def _file(self, chunk: Chunk) -> Path:
        return self.work / f"{chunk[0]}-{chunk[1]}.parquet"

    def _chunk_size(self, index: int, number: int) -> int:
        # Small quotas start with small chunks, since one 45 x 45 layout can take a second.
        return min(CHUNK, self.quotas[index].levels << min(max(number - 1, 0), 11))

    def _make(self, chunk: Chunk) -> Levels:
        file = self._file(chunk)
        if file.exists():
            return read_shard(file)
        index, number = chunk
        start = sum(self._chunk_size(index, earlier) for earlier in range(number))
        levels = self.recipe.candidates(self.quotas[index], start, start + self._chunk_size(*chunk))
        if len(levels):
            write_shard(file, levels)
        return levels

    def _made(self, chunks: Iterable[Chunk]) -> Iterator[Levels]:
        """The chunks in order, with the workers a little ahead of the reader."""
        remaining = iter(chunks)
        queue: deque[Future[Levels]] = deque()
        with pool(self.workers) as threads:
            while True:
                ahead = islice(remaining, 2 * self.workers - 1 - len(queue))
                queue.extend(threads.submit(self._make, chunk) for chunk in ahead)
                if not queue:
                    return
                yield queue.popleft().result()

    def _chosen(self, show: Callable[[int, str], None]) -> Iterator[Levels]:
        seen: set[int] = set()
        planned = self._made(self.planned)
        for index, quota in enumerate(self.quotas):
            missing, tried, found = quota.levels, 0, 0
            for number, candidates in enumerate(self._supply(index, quota, planned)):
                levels = _unseen(candidates, seen, missing)
                columns = {
                    "split": quota.split,
                    "structure": levels.column("structure", quota.structure),
                }
                if "index" in levels.info:
                    columns["index"] = quota.levels - missing + np.arange(len(levels))
                yield levels.with_info(**columns)
                show(len(seen), quota.structure)
                missing -= len(levels)
                if not missing:
                    break
                tried, found = tried + self._chunk_size(index, number), found + len(levels)
                if tried >= _PATIENCE:
                    if found < tried / 100:
                        shutil.rmtree(self.work, ignore_errors=True)
                        raise DredError(
                            f"{quota.structure} ran out of distinct layouts at "
                            f"{quota.levels - missing:,} "
                            f"of {quota.levels:,} {quota.split} levels: ask for fewer, or "
                            "for larger levels"
                        )
                    tried = found = 0

    def _supply(self, index: int, quota: Quota, planned: Iterator[Levels]) -> Iterator[Levels]:
        """A quota's planned chunks, then as many more as repeats make necessary."""
        first_extra = -(-quota.levels // CHUNK)
        yield from islice(planned, first_extra)
        extra = ((index, number) for number in count(first_extra))
        yield from self._made(extra) if quota.levels > CHUNK else map(self._make, extra)


def _unseen(levels: Levels, seen: set[int], limit: int) -> Levels:
    """Up to `limit` levels whose layouts are not in `seen`, which gains them."""
    rows: list[int] = []
    for row, key in enumerate(levels.column("layout_id", levels.ids).tolist()):
        if key not in seen and len(rows) < limit:
            seen.add(key)
            rows.append(row)
    return levels[np.array(rows, np.int64)]
