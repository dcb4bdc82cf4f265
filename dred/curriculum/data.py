"""The levels that a user gave a curriculum, and their positions among those."""

from __future__ import annotations

import hashlib
from copy import copy
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dred.core.levels import IdIndex, Levels
from dred.core.protocols import Tabular, require
from dred.core.spaces import Drawable, World, space_of
from dred.data.dataset import Dataset, LooseLevels, check_levels, measured, open_dataset, unpadded
from dred.spaces.base import DataSpace, with_levels, with_space
from dred.spaces.custom import Space
from dred.spaces.parameters import Parameters
from dred.spaces.tasks import Tasks
from dred.support.errors import DredError
from dred.support.messages import say
from dred.support.types import Array, State


class Data:
    """It never changes: `extended` gives another.

    Attributes:
        domain: the space or the domain, filled in and sized by the levels.
        levels: those to train on, which leaves out a table's held-out rows.
        positions: [levels], among all that were given.
        count: of all that were given.
        dataset: what a VAE is fitted to: the first levels given, unless they are tasks or larger
            ones came later.
    """

    def __init__(self, domain: Any, given: Any):
        """`given` is None, or an empty `Dataset`, where all levels are to be made."""
        self.domain: Any = Tasks() if domain is None else domain
        self.dataset = given if isinstance(given, Dataset) else None
        self.levels, self.positions, self.count = Levels.none(), np.zeros(0, np.int64), 0
        if given is None or (self.dataset and not self.dataset.count()):
            self.domain = _sized(self.domain, self.dataset.shape) if self.dataset else self.domain
            drawable = require(self.domain, Drawable, "a curriculum with no levels")
            self.levels = drawable.random_levels(1, np.random.default_rng(0))[:0]
        else:
            self._take(given, may_adopt=True)
            if not len(self.levels):
                raise DredError("levels is empty" if not self.count else "levels has no train rows")
        self.domain = _sized(self.domain, self.levels.shape)

    @property
    def space(self) -> Any:
        return space_of(self.domain)

    @property
    def sets_bounds(self) -> bool:
        """Whether some parameter has its bounds or its categories from the levels."""
        return isinstance(self.space, Parameters) and bool(self.space.train_bounds)

    def extended(self, given: Any) -> Data:
        """With more levels after these, as if all had been given at once."""
        grown = copy(self)
        vars(grown).pop("index", None)
        grown._take(given, may_adopt=False)
        if grown.levels.shape != self.levels.shape:
            grown.domain = _sized(grown.domain, grown.levels.shape)
            grown.dataset = LooseLevels(Path("levels"), grown.levels)
        return grown

    def read(self, given: Any) -> tuple[Data, Levels]:
        """These data with a space that knows other levels too, and all of those."""
        knowing = copy(self)
        return knowing, knowing._found(given, may_adopt=False)

    def _found(self, given: Any, may_adopt: bool) -> Levels:
        """Only if it `may_adopt` them can a table's columns become parameters."""
        if isinstance(self.domain, Tasks):
            self.domain, found = self.domain.extended(given)
            return found
        if isinstance(self.domain, Space):
            return self.domain.read_levels(given)
        return self._read(given, may_adopt)

    def _take(self, given: Any, may_adopt: bool) -> None:
        """Rebinds its attributes, and alters nothing that they held."""
        found = self._found(given, may_adopt)
        positions = self.count + np.arange(len(found))
        self.count += len(found)
        if "split" in found.info and not (is_train := found.info["split"] == "train").all():
            kind = "tasks" if isinstance(self.domain, Tasks) else "levels"
            if isinstance(self.domain, Tasks | Space) or isinstance(given, Levels):
                say(f"Leaving out the {(~is_train).sum():,} {kind} whose split is not for training")
            found, positions = unpadded(found[is_train], self.domain), positions[is_train]
        self.levels = (
            Levels.concatenate([self.levels, found], fill=True) if len(self.levels) else found
        )
        self.positions = np.concatenate([self.positions, positions])

    def _read(self, given: Any, may_adopt: bool) -> Levels:
        name, is_first = Path("levels"), not self.count
        if isinstance(given, str | PathLike):
            name = given = Path(given).expanduser()
            if not given.exists():
                raise DredError(f"{given} does not exist")
            if not isinstance(self.domain, Tabular):
                given = open_dataset(given, self.domain)
        if isinstance(given, Dataset):
            levels = given.training_levels(self.domain)
            self.dataset = given if is_first else self.dataset
            check_levels(levels, self.domain, given.path)
            if isinstance(self.space, DataSpace):
                self._fit_space(given.read())
            return levels
        if isinstance(given, Levels):
            check_levels(given, self.domain, name)
            levels = given.bound(None)
            if is_first and "train" not in levels.column("split", "train"):
                levels = levels.with_info(split="train")  # one split of a dataset, on purpose
        else:
            if self.sets_bounds and not may_adopt:
                self.domain = with_space(self.domain, self.space.widened(given))
            table = require(self.domain, Tabular, "a table of levels")
            adopted = table.adopt(given)
            if may_adopt:
                self.domain = adopted
            elif _identity(adopted) != _identity(table):
                raise DredError("the levels to add have other parameters than the curriculum's")
            levels = adopted.read_levels(given)
        if isinstance(self.space, DataSpace) and len(levels):
            self._fit_space(levels)
        levels = measured(levels, self.domain, name)
        if is_first and len(levels):
            self.dataset = LooseLevels(name, levels)
        labels = {"split": "train", "structure": "custom"}
        return levels.with_info(**{key: levels.column(key, own) for key, own in labels.items()})

    def _fit_space(self, levels: Levels) -> None:
        if self.count:
            self.domain = with_space(self.domain, self.space.extended(levels))
        else:
            self.domain = with_levels(self.domain, levels)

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


def _identity(table: Tabular) -> State:
    """What decides the meaning of a row. The training rows' bounds do not, and may grow."""
    return {key: held for key, held in table.settings().items() if key != "train_bounds"}


def _sized(domain: Any, shape: tuple[int, ...]) -> Any:
    return domain.sized(shape) if isinstance(domain, World) else domain
