"""Fitting a generator, and drawing levels from one."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from dred.api.calls import has_world, split_domain, split_world
from dred.config.catalog import path_of
from dred.config.curricula import JobHost
from dred.config.jobs import Job, compose
from dred.config.workspace import Workspace
from dred.core.context import Context
from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.core.spaces import LevelSpace, space_of
from dred.curriculum.data import Data
from dred.curriculum.parts import Parts
from dred.evaluation.generated import generate_many
from dred.generators.basic import like_data, takes_vae
from dred.generators.interpolation import Interpolator
from dred.nn.devices import tuned
from dred.reports.exporting import check_destination, write_levels
from dred.spaces.base import DataSpace
from dred.spaces.features import Features
from dred.support.components import TARGET, checked, locate
from dred.support.errors import DredError
from dred.support.failures import calling
from dred.support.files import refuse_existing
from dred.support.types import Config, Count, Seed

if TYPE_CHECKING:
    from dred.reports.generators import GeneratorReport

MAX_SAMPLES = 1_000_000


class Sampled(NamedTuple):
    levels: Levels
    measures: pd.DataFrame | None


class Pretrained(NamedTuple):
    """A VAE's file, the measures of its levels, and the folder with those and with pictures."""

    path: Path
    measures: pd.DataFrame
    report: Path


class _Request(NamedTuple):
    n: int
    rng: np.random.Generator
    overwrite: bool


def _request(config: Config) -> _Request:
    n = checked(config["n"], Count, "n")
    if n > MAX_SAMPLES:
        raise DredError(f"n={n:,} is past the limit of {MAX_SAMPLES:,} levels")
    rng = np.random.default_rng(checked(config["seed"], Seed, "seed"))
    return _Request(n, rng, checked(config["overwrite"], bool, "overwrite"))


def sample(
    *,
    domain: Domain | LevelSpace | str | None = None,
    levels: Any = None,
    overrides: Sequence[str] = (),
    **settings: Any,
) -> Levels:
    """Levels from a generator, as `dred sample` makes them. It writes only to a given `out`.

    Args:
        domain: a domain or its name, or a level space such as `Parameters`.
        levels: those to learn from, in place of `dataset`: a path, a DataFrame or `Levels`.
        overrides: any settings as on the command line, such as `["seed=1"]`.
        settings: those of `conf/sample.yaml`, as keywords.
    """
    group, given = split_domain(domain)
    job = compose("sample", overrides, **group, **settings)
    if levels is not None and any(key.partition(".")[0] == "dataset" for key in job.stated):
        raise DredError("give levels or dataset, not both")
    return sample_job(job, given, write="out" in job.typed, levels=levels).levels


@calling()
@tuned()
def sample_job(job: Job, domain: Any = None, write: bool = True, levels: Any = None) -> Sampled:
    config, (n, rng, overwrite) = job.config, _request(job.config)
    out, report = path_of(config, "out"), config["report"] and path_of(config, "report")
    inputs = [Path(levels).expanduser()] if isinstance(levels, str | PathLike) else []
    workspace = Workspace(config, job.loader, domain) if has_world(domain) else None
    if write:
        check_destination(out, n, overwrite, *inputs, *(workspace.inputs if workspace else ()))
    if report:
        if workspace is None:
            raise DredError(
                f"report needs a domain that draws its levels, and {domain.name} has none"
            )
        refuse_existing(report / "measures.csv", overwrite)
    if workspace is None:
        data = Data(domain, levels)
        domain, parts = data.domain, Parts.of(data, Features(data.domain), None)
        _refuse_vae_settings(job, data.space)
        parts = replace(parts, models_folder=JobHost(job).models_folder)
        generator = Context(parts, rng).build(config["generator"], "generator")
    else:
        if not write:
            workspace.models_folder = JobHost(job).models_folder
        if levels is not None:
            _use_levels(workspace, levels)
        domain = workspace.domain
        if not takes_vae(space_of(domain)):
            _refuse_vae_settings(job, space_of(domain))
        generator = workspace.build("generator")
    made, space = generate_many(generator, n, rng), space_of(domain)
    if isinstance(space, DataSpace):
        space.check_made()
    measures = _reporter(workspace).of_samples(report, made) if report and workspace else None
    if write:
        write_levels(out, domain, [made], n)
    return Sampled(made.bound(space) if isinstance(space, LevelSpace) else made, measures)


def _use_levels(workspace: Workspace, levels: Any) -> None:
    """Make `levels` the workspace's dataset: a path, a dataset or its name, a table or `Levels`."""
    catalog = workspace.catalog
    if isinstance(levels, str | PathLike) and not Path(levels).expanduser().is_file():
        levels = catalog.find(str(levels))
    data = Data(catalog.domain, levels)
    assert data.dataset is not None
    catalog.domain, workspace.dataset = data.domain, data.dataset


def _refuse_vae_settings(job: Job, space: Any) -> None:
    """For a space that is given no VAE."""
    said = [key for key in job.stated if key.startswith(("vae", "generator."))]
    if said and locate(job.config["generator"][TARGET]) is like_data:
        raise DredError(f"{said[0]} does not apply to {space.name}, for which no VAE is used")


def pretrain(
    *, domain: Domain | str | None = None, overrides: Sequence[str] = (), **settings: Any
) -> Pretrained:
    """Fit a VAE to a dataset and report on it, as `dred pretrain` does.

    Args:
        domain: a domain, or the name of one. By default Cave Escape.
        overrides: any settings as on the command line, such as `["vae.training.epochs=50"]`.
        settings: those of `conf/pretrain.yaml`, as keywords.
    """
    group, given = split_world(domain, "pretrain")
    return pretrain_job(compose("pretrain", overrides, **group, **settings), given)


@calling()
@tuned()
def pretrain_job(job: Job, domain: Domain | None = None) -> Pretrained:
    n, rng, overwrite = _request(job.config)
    workspace = Workspace(job.config, job.loader, domain)
    if workspace.vae_config["path"] is None:
        workspace.pretrain(overwrite)
    generator = workspace.build("generator")
    if not isinstance(generator, Interpolator):
        raise DredError(
            "pretrain reports on generator=vae: for another, use `dred sample report=FOLDER`"
        )
    assert workspace.vae_file is not None
    folder = workspace.local_vae.parent / f"{workspace.vae_file.stem}-report"
    measures = _reporter(workspace).of_vae(folder, generator, workspace.dataset, n, rng)
    return Pretrained(workspace.vae_file, measures, folder)


def _reporter(workspace: Workspace) -> "GeneratorReport":
    from dred.reports.generators import GeneratorReport  # which loads Matplotlib and SciPy

    return GeneratorReport(workspace.domain, workspace.train_levels, workspace.real_levels)
