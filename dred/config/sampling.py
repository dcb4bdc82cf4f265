"""The generator that a config names, for levels that come with the call."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dred.config.jobs import Job
from dred.config.workspace import Workspace
from dred.core.context import Context
from dred.core.levels import Levels
from dred.core.protocols import LevelGenerator, Tabular, require
from dred.core.spaces import Modelled, space_of
from dred.data.dataset import Dataset, LooseLevels, check_levels, table_dataset
from dred.spaces.base import DataSpace, with_levels
from dred.spaces.features import Features
from dred.support.errors import DredError

_VAE = "dred.generators.interpolation.Interpolator"


def use_levels(workspace: Workspace, levels: Any) -> None:
    """Make `levels` the workspace's dataset: a path, a dataset or its name, a table or `Levels`."""
    catalog = workspace.catalog
    is_named = isinstance(levels, str | PathLike)
    if isinstance(levels, Dataset):
        workspace.dataset = levels
    elif isinstance(levels, Levels):
        check_levels(levels, catalog.domain, "levels")
        workspace.dataset = LooseLevels(Path("levels"), levels)
    elif is_named and not (isinstance(catalog.domain, Tabular) and _is_file(levels)):
        workspace.dataset = catalog.find(str(levels))
    else:
        table = Path(levels).expanduser() if is_named else levels
        if not isinstance(catalog.domain, Tabular):
            raise DredError(f"{catalog.domain.name} levels are no table: give a path or `Levels`")
        catalog.domain = catalog.domain.adopt(table)
        workspace.dataset = table_dataset(table, catalog.domain, table if is_named else "levels")
    if isinstance(space_of(catalog.domain), DataSpace):
        catalog.domain = with_levels(catalog.domain, workspace.dataset.read())


def _is_file(name: Any) -> bool:
    return Path(name).expanduser().is_file()


@dataclass(frozen=True)
class SpaceParts:
    """What a generator is built from where there is a level space and no world."""

    domain: Any
    train_levels: Levels
    threads: int = 1
    device: str = "cpu"
    vae: None = None

    @property
    def level_features(self) -> Features:
        return Features(self.domain)

    @classmethod
    def of(cls, space: Any, levels: Any) -> "SpaceParts":
        """Of a table with a `split` column, only the training rows are used."""
        if levels is None:
            return cls(space, Levels.none())
        if isinstance(levels, Dataset):
            levels = levels.read()
        if not isinstance(levels, Levels):
            table = Path(levels).expanduser() if isinstance(levels, str | PathLike) else levels
            space = require(space, Tabular, "reading levels").adopt(table)
            levels = space.read_levels(table)
        training = LooseLevels(Path("levels"), levels).read("train")
        return cls(with_levels(space, levels), training)

    def generator(self, job: Job, rng: np.random.Generator) -> LevelGenerator:
        """`generator=vae` stands for the space's own model."""
        config = job.config["generator"]
        if config["_target_"] != _VAE:
            return Context(self, rng).build(config, "generator")
        if not len(self.train_levels):
            raise DredError("generator=vae needs levels to learn from: pass levels=")
        if said := [key for key in job.stated if key.startswith(("vae", "generator."))]:
            raise DredError(
                f"{said[0]} does not apply to {self.domain.name}, which has its own model"
            )
        return require(self.domain, Modelled, "generator=vae").fit_generator(self.train_levels)
