"""A curriculum's method as Hydra composes it, with a user's overrides, files and VAEs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dred.config.jobs import Job, compose
from dred.config.loader import Loader
from dred.config.methods import fit_to_space, settle_admission
from dred.config.overrides import split_folder
from dred.config.workspace import Workspace
from dred.core.context import Context
from dred.core.protocols import Teacher
from dred.core.spaces import World
from dred.curriculum.methods import Method
from dred.data.dataset import Dataset
from dred.support.errors import DredError
from dred.support.types import Config


@dataclass(frozen=True)
class ComposedMethod(Method):
    job: Job

    @property
    def name(self) -> str:  # type: ignore[override]
        return str(self.job.config["method"])

    @property
    def has_chosen_score(self) -> bool:
        return any(key.endswith(".score") for key in self.job.stated)

    def config(self) -> Config:
        return self.job.config["teacher"]

    def build(self, config: Config, context: Context, dataset: Dataset | None) -> Teacher:
        from dred.nn.devices import tuned

        workspace = Workspace(self.job.config, self.job.loader, context.domain)
        given = ("domain", "train_levels", "level_features")
        vars(workspace).update({name: getattr(context, name) for name in given}, dataset=dataset)
        fit_to_space(self.job, context.domain)
        with tuned():
            return workspace.build("teacher")


def compose_method(
    domain: Any, method: str, seed: int, overrides: Sequence[str], settings: Config
) -> ComposedMethod:
    """`domain` may be a name, a domain, a level space or None."""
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
    job = compose(
        "curriculum",
        overrides,
        method=method,
        seed=seed,
        config_dir=folder,
        domain=domain,
        **settings,
    )
    settle_admission(job)
    return ComposedMethod(job)
