"""What Hydra makes of a curriculum's arguments, with a user's overrides, files and VAEs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dred.config.jobs import Job, compose
from dred.config.loader import Loader
from dred.config.methods import method_of
from dred.config.overrides import split_folder
from dred.config.workspace import Workspace, models_folder, thread_count
from dred.core.spaces import World
from dred.curriculum.arguments import is_dataset_name
from dred.support.errors import DredError
from dred.support.types import Config


@dataclass(frozen=True)
class JobHost:
    job: Job

    @property
    def threads(self) -> int:
        return thread_count(self.job.config)

    @property
    def device(self) -> str:
        if "device" not in self.job.stated:  # which spares loading torch
            return "cpu"
        return Workspace(self.job.config, self.job.loader).device

    @property
    def names_vae(self) -> bool:
        return any(key.partition(".")[0] == "vae" for key in self.job.stated)

    @property
    def models_folder(self) -> Path | None:
        return models_folder(self.job.config) if "pretrained_root" in self.job.stated else None

    def vae_for(self, domain: Any, dataset: Any) -> Any | None:
        from dred.nn.devices import tuned

        workspace = Workspace(self.job.config, self.job.loader, domain)
        workspace.domain, workspace.dataset = domain, dataset
        workspace.keeps_vae = self.models_folder is not None
        with tuned():
            return workspace.vae


class Configured(NamedTuple):
    """`stated` has those of `gamma`, `gae_lambda` and `round_size` that the user set."""

    domain: Any
    method: Any
    levels: Any
    seed: int
    host: JobHost
    stated: Config


def configured(
    domain: Any, method: Any, levels: Any, seed: int, overrides: Sequence[str], settings: Config
) -> Configured:
    """`domain` may be a name, a domain, a level space or None."""
    is_named = isinstance(method, str)
    if overrides and not is_named:
        raise DredError("overrides are for a method's name: give an object its arguments")
    job = _compose(domain, method if is_named else "uniform", seed, overrides, settings)
    config = job.config
    if is_named:
        method = method_of(config, job.stated, unseen_first=True)
    if isinstance(domain, str) or (isinstance(domain, World) and is_dataset_name(levels)):
        given: Any = None if isinstance(domain, str) else domain
        catalog = Workspace(config, job.loader, given).catalog
        domain, levels = catalog.domain, catalog.find(levels) if is_dataset_name(levels) else levels
    stated: Config = {key: config[key] for key in ("gamma", "gae_lambda") if key in job.stated}
    stated["round_size"] = config["curriculum"]["round_size"]
    return Configured(domain, method, levels, config["seed"], JobHost(job), stated)


def host_of(domain: Any) -> JobHost:
    """With the defaults of that domain's config."""
    return JobHost(_compose(domain, "uniform", 0, (), {}))


def _compose(
    domain: Any, method: str, seed: int, overrides: Sequence[str], settings: Config
) -> Job:
    folder, overrides = split_folder(overrides, settings.pop("config_dir", None))
    loader = Loader(folder)
    if method in loader.options("method"):
        alone = loader.compose("curriculum", [f"method={method}"])
        if "designer" in alone.teacher:
            raise DredError(f"{method} trains a second learner: use it with `dred.train`")
    if not isinstance(domain, str):
        is_listed = isinstance(domain, World) and domain.name in loader.options("domain")  # type: ignore[attr-defined]
        domain = domain.name if is_listed else "parts/unlisted"
    seed = seed.item() if isinstance(seed, np.generic) else seed
    named = {"method": method, "seed": seed, "config_dir": folder, "domain": domain}
    return compose("curriculum", overrides, **named, **settings)
