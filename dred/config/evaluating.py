"""The evaluators that a config stands for."""

from pathlib import Path
from typing import Any

from dred.config.jobs import Job, compose
from dred.config.loader import Loader
from dred.config.workspace import Workspace, thread_count
from dred.core.protocols import Domain
from dred.data.catalog import Catalog
from dred.data.runs import RunFolder
from dred.evaluation.evaluator import Evaluator, RunOptions
from dred.evaluation.scoring import EvalSettings
from dred.support.components import pick
from dred.support.types import Config


def eval_settings(config: Config) -> EvalSettings:
    return pick(EvalSettings, config | {"threads": thread_count(config)})


def evaluator_of(
    run: RunFolder,
    config: Config,
    loader: Loader | None = None,
    catalogs: dict[str, Catalog] | None = None,
) -> Evaluator:
    options = pick(RunOptions, config)
    return Evaluator(run, eval_settings(config), options, loader or Loader(), catalogs)


def domain_catalog(job: Job, group: Config, domain: Domain | None) -> Catalog:
    """For an agent with no run. `group` chooses the domain's config, which has its suites."""
    shared = {key: job.config[key] for key in ("datasets_root", "threads")}
    config = compose("show", source="none", config_dir=job.loader.folder, **group, **shared).config
    return Workspace(config, job.loader, domain).catalog


class Evaluators:
    """Makes evaluators that share their suites. It can be sent to another process."""

    def __init__(self, config: Config, config_dir: Path | None):
        self._config, self._loader = config, Loader(config_dir)
        self._catalogs: dict[str, Catalog] = {}

    def __call__(self, run: RunFolder) -> Evaluator:
        return evaluator_of(run, self._config, self._loader, self._catalogs)

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluators, (self._config, self._loader.folder)
