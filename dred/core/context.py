"""What a constructor may ask for, besides the settings in its config."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.support.components import build
from dred.support.errors import DredError
from dred.support.types import Array, Config


class _Provider(Protocol):
    @property
    def domain(self) -> Domain: ...
    @property
    def train_levels(self) -> Levels: ...
    @property
    def vae(self) -> Any | None: ...
    @property
    def level_features(self) -> Callable[[Levels], dict[str, Array]]: ...
    @property
    def threads(self) -> int: ...
    @property
    def device(self) -> str: ...
    @property
    def models_folder(self) -> Path | None: ...


class Context:
    """Given to any constructor with a parameter called `context`.

    Each part is made when it is first read. A parameter named after a part gets that part alone.
    """

    def __init__(self, parts: _Provider, seeds: np.random.Generator):
        self._parts, self._seeds = parts, seeds

    @property
    def domain(self) -> Domain:
        """Sized for the training levels."""
        return self._parts.domain

    @property
    def train_levels(self) -> Levels:
        return self._parts.train_levels

    @property
    def vae(self) -> Any:
        """The config's VAE of the training levels, fitted first if need be."""
        if not self.has_vae:
            raise DredError(f"{self.domain.name} has no default VAE: choose one with vae=NAME")
        return self._parts.vae

    @property
    def has_vae(self) -> bool:
        return self._parts.vae is not None

    @property
    def level_features(self) -> Callable[[Levels], dict[str, Array]]:
        """Gives any levels' features, as named [n] columns."""
        return self._parts.level_features

    @property
    def threads(self) -> int:
        return self._parts.threads

    @property
    def device(self) -> str:
        return self._parts.device

    @property
    def models_folder(self) -> Path | None:
        """Where a fitted model may be kept, or None if no file is to be written."""
        return self._parts.models_folder

    def rng(self) -> np.random.Generator:
        """A new random stream, decided by the run's seed and the number of earlier calls."""
        return self._seeds.spawn(1)[0]

    def build(self, config: Config, key: str) -> Any:
        """Make the objects that `config` names. `key` is its place, for messages."""
        offers: dict[str, Callable[[], Any]] = {
            "context": lambda: self,
            "domain": lambda: self.domain,
            "train_levels": lambda: self.train_levels,
            "vae": lambda: self.vae,
            "level_features": lambda: self.level_features,
            "threads": lambda: self.threads,
            "device": lambda: self.device,
            "rng": self.rng,
        }
        return build(config, key, offers)
