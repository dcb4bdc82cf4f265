"""The levels that a user gave a curriculum, and their positions among those."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dred.core.levels import IdIndex, Levels, pad
from dred.core.protocols import Tabular, require
from dred.core.spaces import Checking, Drawable, World, space_of
from dred.spaces.tasks import Tasks
from dred.spaces.tiles import with_tiles
from dred.support.errors import DredError
from dred.support.messages import say
from dred.support.types import Array

if TYPE_CHECKING:
    from dred.data.dataset import Dataset


class Data:
    """`domain` is the space or the domain, as far as the levels have filled it in and sized it.

    Attributes:
        levels: those to train on, which leaves out a table's test rows.
        positions: [levels], among all that were given.
        count: of all that were given.
        dataset: the first levels given, unless they are tasks.
    """

    def __init__(self, domain: Any, given: Any):
        self.domain: Any = Tasks() if domain is None else domain
        self.dataset: Dataset | None = None
        self.positions, self.count = np.zeros(0, np.int64), 0
        if given is None:
            drawable = require(self.domain, Drawable, "a curriculum with no levels")
            self.levels = drawable.random_levels(1, np.random.default_rng(0))[:0]
        else:
            self.levels = Levels.none()
            if not len(self.add(given)):
                raise DredError("levels is empty" if not self.count else "levels has no train rows")
            self.domain = with_tiles(self.domain, lambda: self.levels)
        if isinstance(self.domain, World):
            self.domain = self.domain.sized(
                self.dataset.shape if self.dataset else self.levels.shape
            )

    def add(self, given: Any) -> Levels:
        """Read more, and give those of them that are to be trained on."""
        if isinstance(self.domain, Tasks):
            self.domain, found = self.domain.extended(given)
        else:
            found = self._read(given)
        positions = self.count + np.arange(len(found))
        self.count += len(found)
        if "split" in found.info:
            is_train = found.info["split"] == "train"
            kind = "tasks" if isinstance(self.domain, Tasks) else "levels"
            if (kind == "tasks" or isinstance(given, Levels)) and not is_train.all():
                say(f"Leaving out the {(~is_train).sum():,} {kind} whose split is not for training")
            found, positions = found[is_train], positions[is_train]
        self.levels = (
            Levels.concatenate([self.levels, found], fill=True) if len(self.levels) else found
        )
        self.positions = np.concatenate([self.positions, positions])
        vars(self).pop("index", None)
        return found

    def _read(self, given: Any) -> Levels:
        from dred.data.dataset import Dataset, LooseLevels, check_levels, measured, open_dataset

        name, is_first = Path("levels"), not self.count and not self.levels.data.shape[1]
        if isinstance(given, str | PathLike):
            given = Path(given).expanduser()
            if not given.exists():
                raise DredError(f"{given} does not exist")
            if not isinstance(self.domain, Tabular):
                given = open_dataset(given, self.domain)
        elif isinstance(given, list | tuple) and given and isinstance(given[0], Mapping):
            keys = dict.fromkeys(key for row in given for key in row)
            given = {key: [row.get(key) for row in given] for key in keys}
        if isinstance(given, Dataset):
            levels = given.read("train")
            levels = Levels(pad(levels.data, given.shape), levels.ids, levels.info)
            self.dataset = given if is_first else self.dataset
            check_levels(levels, self.domain, given.path)
            return levels
        if isinstance(given, Levels):
            check_levels(given, self.domain, name)
            if isinstance(space := space_of(self.domain), Checking):
                space.check(given, name)
            levels = given.bound(None)
            if is_first and "train" not in levels.column("split", "train"):
                levels = levels.with_info(split="train")  # one split of a dataset, on purpose
        else:
            table = require(self.domain, Tabular, "a table of levels")
            adopted = table.adopt(given)
            if is_first:
                self.domain = adopted
            elif adopted.settings() != table.settings():
                raise DredError("the levels to add have other parameters than the curriculum's")
            levels = adopted.read_levels(given)
        levels = measured(levels, self.domain, given if isinstance(given, Path) else name)
        if is_first and len(levels):
            self.dataset = LooseLevels(given if isinstance(given, Path) else name, levels)
        labels = {"split": "train", "structure": "custom"}
        return levels.with_info(**{key: levels.column(key, own) for key, own in labels.items()})

    @cached_property
    def index(self) -> IdIndex:
        return IdIndex(self.levels.ids)

    def find(self, levels: Levels) -> Array:
        """Each level's position, or -1. Of equal rows, it is the first's."""
        if isinstance(self.domain, Tasks):
            return levels.data.ravel()
        rows = self.index.find(levels.ids)
        return np.where(rows < 0, -1, self.positions[rows]) if len(self.positions) else rows

    def fingerprint(self, count: int) -> str:
        """Of the first `count` levels given."""
        if isinstance(self.domain, Tasks):
            return self.domain.fingerprint(count)
        ids = self.levels.ids[self.positions < count]
        return hashlib.sha256(ids.astype("<i8").tobytes()).hexdigest()

    def has_fingerprint(self, count: int, fingerprint: str) -> bool:
        if isinstance(self.domain, Tasks):
            return self.domain.has_fingerprint(count, fingerprint)
        return fingerprint == self.fingerprint(count)

    def digests(self) -> list[str]:
        """What a state of format 1 may know the levels by: with their test rows, or without."""
        from dred.data.dataset import Digest

        trained = Digest()
        trained.add("train", self.levels)
        return [trained.value(), *([self.dataset.digest] if self.dataset else [])]
