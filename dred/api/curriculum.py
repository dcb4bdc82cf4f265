"""A curriculum for anyone's trainer."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge

from dred.api.calls import calling, split_domain
from dred.config.jobs import compose
from dred.config.loader import Loader
from dred.config.overrides import split_folder
from dred.config.workspace import Workspace
from dred.core.levels import Levels
from dred.core.protocols import Domain, Tabular, require
from dred.curriculum.lessons import BaseCurriculum
from dred.data.dataset import Dataset, LooseLevels, check_levels, measured
from dred.nn.checkpoints import load_state, save_state
from dred.nn.devices import tuned
from dred.support.components import checked, flatten
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Config, Count, Fraction, State


class Curriculum(BaseCurriculum):
    """Says which level each episode should be on, and learns from what happened there.

    Args:
        method: any that needs no second learner, so not `paired` or `minimax`.
        levels: a path, a dataset's name, a DataFrame, `Levels`, or reset seeds. Of a dataset or a
            table with a `split` column, only `train` is used.
        steps: the training budget, which schedules compare the reported lengths with.
        score: in place of the method's own.
        overrides, settings: as in `conf/curriculum.yaml` and the method's file.
    """

    @calling()
    @tuned()
    def __init__(
        self,
        domain: Domain,
        method: str = "vae_dred",
        levels: Any = None,
        steps: int | None = None,
        score: str | None = None,
        seed: int = 0,
        overrides: Sequence[str] = (),
        **settings: Any,
    ):
        folder, overrides = split_folder(overrides, settings.pop("config_dir", None))
        loader = Loader(folder)
        if method in loader.options("method"):
            alone = loader.compose("curriculum", [f"method={method}"])
            if "designer" in alone.teacher:
                raise DredError(f"{method} trains a second learner: use it with `dred.train`")
        group, given = split_domain(domain)
        job = compose(
            "curriculum",
            overrides,
            method=method,
            seed=seed,
            config_dir=folder,
            **group,
            **settings,
        )
        config, steps = job.config, checked(steps, Annotated[int, Ge(1)] | None, "steps")
        _adapt(config, score, has_levels=levels is not None, has_budget=steps is not None)
        workspace = Workspace(config, job.loader, given)
        workspace.dataset = _dataset(workspace, levels)
        self.domain, self.method = workspace.domain, method
        self._identity = [method, workspace.dataset.digest]
        size = checked(config["curriculum"]["round_size"], Count | None, "curriculum.round_size")
        super().__init__(
            workspace.build("teacher"),
            steps,
            size or max(16, workspace.dataset.count("train") // 32),
            getattr(self.domain, "threshold", None),
            checked(config["gamma"], Fraction, "gamma"),
            checked(config["gae_lambda"], Fraction, "gae_lambda"),
        )

    def state_dict(self) -> State:
        return super().state_dict() | {"identity": list(self._identity)}

    def load_state_dict(self, state: State) -> None:
        if state.get("identity") != self._identity:
            raise DredError("that is the state of a curriculum with another method or other levels")
        super().load_state_dict(state)

    def save(self, path: str | PathLike[str]) -> None:
        """Write `state_dict()` to a file that loads without running code."""
        save_state(Path(path), self.state_dict())

    def load(self, path: str | PathLike[str]) -> None:
        self.load_state_dict(load_state(Path(path)))

    def __repr__(self) -> str:
        return f"<Curriculum: {self.method} on {self.domain.name}, {self.steps:,} steps reported>"


def _adapt(config: Config, score: str | None, has_levels: bool, has_budget: bool) -> None:
    """Check the method against what was given, and put `score` in it."""
    method, teacher = config["method"], config["teacher"]
    buffer = teacher.get("buffer", {})
    if buffer.get("use_dataset") and not has_levels:
        raise DredError(f"{method} needs levels: give them, or choose dr, sfl, robust_plr or accel")
    scored = [p for p in buffer.get("priorities", {}).values() if p and p.get("score")]
    for priority in scored if score else ():
        priority["score"] = score
    if score and not scored:
        warn(f"{method} has no score for {score} to replace")
    if buffer:
        buffer.setdefault("unseen_first", True)
    weights = (value for key, value in flatten(buffer).items() if key.endswith(".weight"))
    if not has_budget and any(isinstance(weight, list) for weight in weights):
        raise DredError(f"{method} has a schedule: give the training budget as steps=")


def _dataset(workspace: Workspace, levels: Any) -> Dataset:
    catalog, name = workspace.catalog, Path("levels")
    if levels is None:
        return LooseLevels(name, catalog.domain.random_levels(1, np.random.default_rng(0))[:0])
    if isinstance(levels, Dataset):
        levels = levels.read("train")
    if isinstance(levels, str | PathLike):
        if isinstance(catalog.domain, Tabular) and (path := Path(levels).expanduser()).exists():
            catalog.domain = catalog.domain.adopt(path)
        return catalog.find(str(levels))
    if isinstance(levels, Levels):
        check_levels(levels, catalog.domain, "levels")
        levels = levels.with_info(split="train")
    else:
        catalog.domain = table = require(catalog.domain, Tabular, "a table of levels").adopt(levels)
        levels = table.read_levels(levels)
    if not len(levels):
        raise DredError("levels is empty")
    return LooseLevels(name, measured(levels, catalog.domain, name))
