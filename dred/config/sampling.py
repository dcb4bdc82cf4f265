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
from dred.core.protocols import LevelGenerator, require
from dred.core.spaces import Modelled
from dred.curriculum.data import Data
from dred.spaces.features import Features
from dred.support.errors import DredError

_VAE = "dred.generators.basic.like_data"


def use_levels(workspace: Workspace, levels: Any) -> None:
    """Make `levels` the workspace's dataset: a path, a dataset or its name, a table or `Levels`."""
    catalog = workspace.catalog
    if isinstance(levels, str | PathLike) and not _is_file(levels):
        levels = catalog.find(str(levels))
    data = Data(catalog.domain, levels)
    assert data.dataset is not None
    catalog.domain, workspace.dataset = data.domain, data.dataset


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
        data = Data(space, levels)
        return cls(data.domain, data.levels)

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
