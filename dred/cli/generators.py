"""`dred pretrain` and `dred sample`."""

from pathlib import Path

import numpy as np
import pandas as pd

from dred.cli.catalog import path_of
from dred.cli.exporting import check_destination, write_levels
from dred.cli.workspace import Workspace
from dred.core.components import checked
from dred.core.errors import DredError
from dred.core.files import refuse_existing, write_text
from dred.core.levels import Levels
from dred.core.pictures import save_picture
from dred.core.protocols import LevelGenerator
from dred.core.tables import csv_text, print_table
from dred.core.types import Config, Count, Seed
from dred.evaluation.generated import measure_levels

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


def run_sample(config: Config) -> None:
    n, rng, overwrite = _requested(config)
    out, report = path_of(config, "out"), config["report"] and path_of(config, "report")
    check_destination(out, n, overwrite)
    if report:
        refuse_existing(report / "measures.csv", overwrite)
    workspace = Workspace(config)
    levels = _generate(workspace.build("generator"), n, rng)
    write_levels(out, workspace.domain, [levels], n)
    if report:
        _report(report, workspace, {"samples": levels}, {"samples": (levels, 6)})


def run_pretrain(config: Config) -> None:
    from dred.generators.interpolation import Interpolator

    n, rng, overwrite = _requested(config)
    workspace = Workspace(config)
    if workspace.vae_config["path"] is None:
        print(f"VAE: {workspace.pretrain(overwrite)}")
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
    _report(
        workspace.local_vae.parent / f"{workspace.vae_file.stem}-report", workspace, sets, pictures
    )


def _report(
    folder: Path,
    workspace: Workspace,
    sets: dict[str, Levels],
    pictures: dict[str, tuple[Levels, int]],
) -> None:
    from dred.reports.levels import hints_picture, strips

    domain, training = workspace.domain, workspace.train_levels
    table = pd.DataFrame(
        [
            {"levels": name, **measure_levels(domain, levels, training)}
            for name, levels in sets.items()
        ]
    )
    write_text(folder / "measures.csv", csv_text(table))
    for name, (levels, across) in pictures.items():
        save_picture(folder / f"{name}.png", strips(domain, levels, across))
    if picture := hints_picture(domain, {"training levels": training} | sets):
        save_picture(folder / "hints.png", picture)
    print_table(table)
    print(f"Report: {folder}")
