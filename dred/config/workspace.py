"""The things that a command's config stands for, each made when it is first needed."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from dred.config.catalog import path_of
from dred.config.loader import CONF, Loader
from dred.core.context import Context
from dred.core.levels import Levels
from dred.core.protocols import Domain, Tabular
from dred.core.spaces import Modelled, space_of
from dred.data.catalog import Catalog, is_random
from dred.data.dataset import Dataset, LooseLevels
from dred.data.runs import check_name
from dred.generators.basic import takes_vae
from dred.spaces.base import DataSpace, made_whole
from dred.spaces.features import Features
from dred.support.components import build, checked
from dred.support.errors import DredError
from dred.support.files import fingerprint, locked
from dred.support.messages import say
from dred.support.threads import MOST_THREADS, available_cores
from dred.support.types import Config, Count, Seed

if TYPE_CHECKING:
    from dred.generators.vae.base import LevelVAE

_SHIPPED = CONF.with_name("pretrained")


def thread_count(config: Config) -> int:
    threads = checked(config["threads"], Count | None, "threads")
    return threads or min(available_cores(), MOST_THREADS)


def models_folder(config: Config) -> Path:
    return path_of(config, "pretrained_root") / "local"


class Workspace:
    names_vae = True
    keeps_vae = True
    """Whether a VAE that it fits goes in `pretrained_root`."""

    def __init__(
        self,
        config: Config,
        loader: Loader | None = None,
        domain: Domain | None = None,
        is_stored: bool = False,
    ):
        """A config that `is_stored` with a run has its parameters, and a table adds none."""
        self.config, self._is_stored = config, is_stored
        self.threads = thread_count(config)
        world = domain or build(config["domain"], "domain")
        table = config.get("dataset", {}).get("path") or config.get("source")
        if isinstance(table, list):
            table = table[0]
        if isinstance(world, Tabular) and table and Path(str(table)).expanduser().exists():
            is_open = domain is None and not is_stored
            world = world.adopt(Path(str(table)).expanduser(), extend=is_open)
            if is_open:  # so that a run stores them
                config["domain"] |= world.settings()
        self.catalog = Catalog(
            path_of(config, "datasets_root"),
            world,
            config.get("suites", {}),
            self.threads,
            loader or Loader(),
        )
        self.vae_file: Path | None = None
        """The file that `vae` came from, once it has been used."""

    @cached_property
    def dataset(self) -> Dataset:
        """A space's own levels come before random ones."""
        space, config = space_of(self.catalog.domain), self.config["dataset"]
        if isinstance(space, DataSpace) and space.adopted and is_random(config):
            return LooseLevels(Path("levels"), space.adopted)
        return self.catalog.configured(config)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return self.dataset.training_shape(self.catalog.domain)

    @cached_property
    def domain(self) -> Domain:
        self.catalog.domain = made_whole(self.catalog.domain, self.dataset.read)
        return self.catalog.domain.sized(self.shape)

    @cached_property
    def train_levels(self) -> Levels:
        if not self.dataset.count():  # a curriculum that needs no data
            return self.domain.random_levels(1, np.random.default_rng(0))[:0]
        return self.dataset.training_levels(self.domain)

    @cached_property
    def level_features(self) -> Features:
        return Features(self.domain)

    @cached_property
    def device(self) -> str:
        from dred.nn.devices import Device, choose_device

        return choose_device(checked(self.config["device"], Device, "device"))

    @cached_property
    def models_folder(self) -> Path | None:
        return models_folder(self.config)

    def build(self, key: str) -> Any:
        """The component at `key`. Each that asks for `rng` gets a generator of its own."""
        seeds = np.random.default_rng([checked(self.config["seed"], Seed, "seed"), *key.encode()])
        return Context(self, seeds).build(self.config[key], key)

    @property
    def inputs(self) -> list[Path]:
        """The files that the user named for reading."""
        sections = (self.config.get(name, {}) for name in ("dataset", "vae"))
        return [path_of(section, "path") for section in sections if section.get("path")]

    def vae_for(self, domain: Domain, dataset: Dataset) -> LevelVAE | None:
        """For the run's curriculum, whose domain and dataset are these."""
        return self.vae

    @cached_property
    def vae(self) -> LevelVAE | None:
        """The VAE at `vae.path`; or the one of this recipe and dataset: local, shipped or new."""
        if "model" not in self.config.get("vae", {}):
            return None
        from dred.generators.vae.storage import load_vae

        if self.vae_config["path"] is not None:
            self.vae_file = path_of(self.vae_config, "path")
        else:
            local = self.local_vae
            places = (local, local.parent.parent / local.name, _SHIPPED / local.name)
            self.vae_file = next(filter(Path.exists, places), None)
        if self.vae_file is None and not self.keeps_vae:
            with TemporaryDirectory() as folder:
                file = self._fit(Path(folder, self.local_vae.name))
                return load_vae(file, self.domain, self.dataset, self._backend)
        self.vae_file = self.vae_file or self.pretrain()
        return load_vae(self.vae_file, self.domain, self.dataset, self._backend)

    @property
    def vae_config(self) -> Config:
        space = space_of(self.domain)
        if isinstance(space, Modelled) and not takes_vae(space):
            raise DredError(
                f"{space.name} have no VAE to keep, but a model of their own: try `dred sample`"  # type: ignore[attr-defined]
            )
        if "model" not in self.config.get("vae", {}):
            raise DredError(
                f"{self.domain.name} has no default VAE: choose one with vae=NAME, or "
                "another method"
            )
        return dict(self.config["vae"])

    @property
    def _backend(self) -> str:
        from dred.nn.graph import Backend

        return str(checked(self.vae_config["backend"], Backend, "vae.backend"))

    @property
    def _vae_recipe(self) -> Config:
        return {key: self.vae_config[key] for key in ("model", "training")}

    @property
    def local_vae(self) -> Path:
        """Named by a hash of recipe and levels, so that a VAE of other ones is never picked up."""
        name = check_name(str(self.vae_config["name"]), "vae.name")
        scale = [self.domain.settings()] if isinstance(self.domain, Tabular) else []
        if self._is_stored and self.config["dataset"].get("path"):  # as the run spelled them
            scale = [{k: self.config["domain"].get(k, v) for k, v in s.items()} for s in scale]
        size = [self.shape] if self.shape != self.dataset.shape else []
        digest = fingerprint([self._vae_recipe, self.dataset.digest, *scale, *size])[:10]
        return models_folder(self.config) / f"{name}-{self.dataset.name}-{digest}.safetensors"

    @property
    def real_levels(self) -> Levels:
        """What a generator is judged against: test levels, if there are enough."""
        return self.dataset.read("test") if self.dataset.count("test") >= 30 else self.train_levels

    def _faults(self, model: LevelVAE) -> list[str]:
        from dred.evaluation.fidelity import MOST_LEVELS, faults
        from dred.generators.interpolation import Interpolator

        made = Interpolator(model, self.train_levels).generate(
            MOST_LEVELS, np.random.default_rng(0)
        )
        return faults(self.domain, made, self.real_levels, self.train_levels)

    def pretrain(self, overwrite: bool = False) -> Path:
        """Train the local VAE, under a lock, unless it is there."""
        path = self.local_vae
        if overwrite or not path.exists():
            with locked(path):
                if overwrite or not path.exists():
                    self._fit(path)
        return path

    def _fit(self, path: Path) -> Path:
        from dred.generators.vae.storage import make_vae, save_vae
        from dred.training.pretraining import VAETraining, fit

        recipe, resume_file = self._vae_recipe, path.with_suffix(".partial")
        settings = checked(recipe["training"], VAETraining, "vae.training")
        say(f"Training the VAE {path if self.keeps_vae else '(name a pretrained_root to keep it)'}")
        model = fit(
            lambda: make_vae(recipe, self.domain, self._backend),
            self.train_levels,
            settings,
            resume_file,
            "cpu" if self._backend == "dgl" else self.device,  # PyPI's DGL has no CUDA
        )
        save_vae(path, model, recipe, self.domain, self.dataset, self._faults(model))
        resume_file.unlink(missing_ok=True)
        return path
