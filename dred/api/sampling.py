"""Fitting a generator, and drawing levels from one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dred.api.calls import calling, split_domain
from dred.config.catalog import path_of
from dred.config.jobs import Job, compose
from dred.config.workspace import Workspace
from dred.core.levels import Levels
from dred.core.protocols import Domain, LevelGenerator
from dred.data.exporting import check_destination, write_levels
from dred.evaluation.fidelity import fidelity
from dred.evaluation.generated import measure_levels
from dred.generators.interpolation import Interpolator
from dred.nn.devices import tuned
from dred.support.components import checked
from dred.support.errors import DredError
from dred.support.files import refuse_existing, write_text
from dred.support.folders import begins_with, publishing
from dred.support.pictures import save_picture
from dred.support.tables import csv_text
from dred.support.types import Config, Count, Seed

MAX_SAMPLES = 1_000_000
_BATCH = 1536  # a multiple of the usual numbers of points on an interpolation


def _requested(config: Config) -> tuple[int, np.random.Generator, bool]:
    n = checked(config["n"], Count, "n")
    if n > MAX_SAMPLES:
        raise DredError(f"n={n:,} is past the limit of {MAX_SAMPLES:,} levels")
    rng = np.random.default_rng(checked(config["seed"], Seed, "seed"))
    return n, rng, checked(config["overwrite"], bool, "overwrite")


def _generate(generator: LevelGenerator, n: int, rng: np.random.Generator) -> Levels:
    return Levels.concatenate(
        [generator.generate(min(_BATCH, n - start), rng) for start in range(0, n, _BATCH)]
    )


class Sampled(NamedTuple):
    levels: Levels
    measures: pd.DataFrame | None


class Pretrained(NamedTuple):
    """A VAE's file, the measures of its levels, and the folder with those and with pictures."""

    path: Path
    measures: pd.DataFrame
    report: Path


def sample(
    *, domain: Domain | str | None = None, overrides: Sequence[str] = (), **settings: Any
) -> Levels:
    """Levels from a generator, as `dred sample` makes them. It writes only to a given `out`."""
    group, given = split_domain(domain)
    job = compose("sample", overrides, **group, **settings)
    return sample_job(job, given, write="out" in job.typed).levels


@calling()
@tuned()
def sample_job(job: Job, domain: Domain | None = None, write: bool = True) -> Sampled:
    config, workspace = job.config, Workspace(job.config, job.loader, domain)
    n, rng, overwrite = _requested(config)
    out, report = path_of(config, "out"), config["report"] and path_of(config, "report")
    if write:
        check_destination(out, n, overwrite, *workspace.inputs)
    if report:
        refuse_existing(report / "measures.csv", overwrite)
    levels, measures = _generate(workspace.build("generator"), n, rng), None
    if report:
        measures = _report(report, workspace, {"samples": levels}, {"samples": (levels, 6)})
    if write:
        write_levels(out, workspace.domain, [levels], n)
    return Sampled(levels, measures)


def pretrain(
    *, domain: Domain | str | None = None, overrides: Sequence[str] = (), **settings: Any
) -> Pretrained:
    """Fit a VAE to a dataset and report on it, as `dred pretrain` does."""
    group, given = split_domain(domain)
    return pretrain_job(compose("pretrain", overrides, **group, **settings), given)


@calling()
@tuned()
def pretrain_job(job: Job, domain: Domain | None = None) -> Pretrained:
    n, rng, overwrite = _requested(job.config)
    workspace = Workspace(job.config, job.loader, domain)
    if workspace.vae_config["path"] is None:
        workspace.pretrain(overwrite)
    generator = workspace.build("generator")
    if not isinstance(generator, Interpolator):
        raise DredError(
            "pretrain reports on generator=vae: for another, use `dred sample report=FOLDER`"
        )
    training = workspace.train_levels
    originals = training[rng.permutation(len(training))[:n]]
    sets = {
        "reconstructions": generator.reconstruct(originals, rng),
        "interpolations": _generate(generator, n, rng),
        "prior": generator.prior(n, rng),
    }
    if workspace.dataset.count("test"):
        unseen = workspace.dataset.read("test")
        unseen = unseen[rng.permutation(len(unseen))[:n]]
        sets |= {
            "test reconstructions": generator.reconstruct(unseen, rng),
            "real test levels": unseen,
        }
    shown = min(8, len(originals))
    pictures = {
        "reconstructions": (
            Levels.concatenate([originals[:shown], sets["reconstructions"][:shown]]),
            shown,
        ),
        "interpolations": (sets["interpolations"], generator.points),
        "prior": (sets["prior"], 8),
    }
    assert workspace.vae_file is not None
    folder = workspace.local_vae.parent / f"{workspace.vae_file.stem}-report"
    return Pretrained(workspace.vae_file, _report(folder, workspace, sets, pictures), folder)


def _report(
    folder: Path,
    workspace: Workspace,
    sets: dict[str, Levels],
    pictures: dict[str, tuple[Levels, int]],
) -> pd.DataFrame:
    from dred.reports.levels import hints_picture, strips

    domain, training, real = workspace.domain, workspace.train_levels, workspace.real_levels
    table = pd.DataFrame(
        [
            {"levels": name, **measure_levels(domain, levels, training)}
            | ({} if name == "real test levels" else fidelity(domain, levels, real, training))
            for name, levels in sets.items()
        ]
    )
    with publishing(
        folder, lambda old: begins_with(old / "measures.csv", "levels,solvable")
    ) as new:
        write_text(new / "measures.csv", csv_text(table))
        for name, (levels, across) in pictures.items():
            save_picture(new / f"{name}.png", strips(domain, levels, across))
        if picture := hints_picture(domain, {"training levels": training} | sets):
            save_picture(new / "hints.png", picture)
    return table
