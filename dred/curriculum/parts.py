"""What a curriculum offers the constructors of its teacher and generators."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from dred.core.levels import Levels
from dred.core.spaces import LevelSpace, Modelled, World
from dred.curriculum.data import Data
from dred.spaces.features import Features


class Host(Protocol):
    """What a config supplies. `names_vae` is whether its VAE comes before a space's own model."""

    @property
    def threads(self) -> int: ...
    @property
    def device(self) -> str: ...
    @property
    def names_vae(self) -> bool: ...
    @property
    def models_folder(self) -> Path | None: ...

    def vae_for(self, domain: Any, dataset: Any) -> Any | None:
        """The config's VAE, fitted first if need be, or None if it has none."""


@dataclass(frozen=True)
class Parts:
    """`found` holds the VAE once it has been asked for. A curriculum's later parts share it."""

    data: Data
    level_features: Features
    host: Host | None
    threads: int
    device: str
    models_folder: Path | None
    found: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Data, features: Features, host: Host | None) -> "Parts":
        if host is None:
            return cls(data, features, None, 1, "cpu", None)
        return cls(data, features, host, host.threads, host.device, host.models_folder)

    @property
    def domain(self) -> Any:
        return self.data.domain

    @property
    def train_levels(self) -> Levels:
        return self.data.levels

    @cached_property
    def items(self) -> LevelSpace | None:
        """The space, if it has the levels in a user's own terms."""
        return self.data.space if isinstance(self.data.space, LevelSpace) else None

    @property
    def vae(self) -> Any | None:
        """None where the space's own model serves."""
        if "vae" not in self.found:
            self.found["vae"] = self._find_vae()
        return self.found["vae"]

    def _find_vae(self) -> Any | None:
        host, domain = self.host, self.data.domain
        has_own_model = isinstance(self.data.space, Modelled) or not isinstance(domain, World)
        if has_own_model and not (host and host.names_vae):
            return None
        if host is None:
            from dred.config.curricula import host_of  # the world's config names its VAE

            host = host_of(domain)
        return host.vae_for(domain, self.data.dataset)
