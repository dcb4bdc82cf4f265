"""The folder that says how good a generator's levels are."""

from pathlib import Path

import numpy as np
import pandas as pd

from dred.core.levels import Levels, pad
from dred.core.protocols import Domain
from dred.data.dataset import Dataset
from dred.evaluation.fidelity import fidelity
from dred.evaluation.generated import generate_many, measure_levels
from dred.generators.interpolation import Interpolator
from dred.reports.levels import hints_picture, strips
from dred.support.files import write_text
from dred.support.folders import begins_with, publishing
from dred.support.pictures import save_picture
from dred.support.tables import csv_text

_REAL = "real test levels"


class GeneratorReport:
    """Generated levels are compared with the `training` levels, and judged against `real` ones."""

    def __init__(self, domain: Domain, training: Levels, real: Levels):
        self.domain, self.training, self.real = domain, training, real

    def of_samples(self, folder: Path, levels: Levels) -> pd.DataFrame:
        return self._write(folder, {"samples": levels}, {"samples": (levels, 6)})

    def of_vae(
        self, folder: Path, vae: Interpolator, dataset: Dataset, n: int, rng: np.random.Generator
    ) -> pd.DataFrame:
        """On up to `n` levels each: reconstructed, interpolated and from the prior."""
        originals = self.training[rng.permutation(len(self.training))[:n]]
        sets = {
            "reconstructions": vae.reconstruct(originals, rng),
            "interpolations": generate_many(vae, n, rng),
            "prior": vae.prior(n, rng),
        }
        if dataset.count("test"):
            unseen = dataset.read("test")
            unseen = unseen[rng.permutation(len(unseen))[:n]]
            if fitting := _within(unseen, self.training.shape):
                sets["test reconstructions"] = vae.reconstruct(fitting, rng)
            sets[_REAL] = unseen
        shown = min(8, len(originals))
        pairs = Levels.concatenate([originals[:shown], sets["reconstructions"][:shown]])
        pictures = {
            "reconstructions": (pairs, shown),
            "interpolations": (sets["interpolations"], vae.points),
            "prior": (sets["prior"], 8),
        }
        return self._write(folder, sets, pictures)

    def _write(
        self, folder: Path, sets: dict[str, Levels], pictures: dict[str, tuple[Levels, int]]
    ) -> pd.DataFrame:
        """Gives each set's measures. A picture is of levels, so many to a row."""
        domain, training = self.domain, self.training
        table = pd.DataFrame(
            {"levels": name, **measure_levels(domain, levels, training)}
            | ({} if name == _REAL else fidelity(domain, levels, self.real, training))
            for name, levels in sets.items()
        )
        with publishing(folder, _is_ours) as new:
            write_text(new / "measures.csv", csv_text(table))
            for name, (levels, across) in pictures.items():
                save_picture(new / f"{name}.png", strips(domain, levels, across))
            if picture := hints_picture(domain, {"training levels": training} | sets):
                save_picture(new / "hints.png", picture)
        return table


def _within(levels: Levels, shape: tuple[int, ...]) -> Levels:
    """Those that a VAE of that size can take, at that size."""
    padded = pad(levels.data, np.maximum(levels.shape, shape))
    cut = Levels.of(padded[(slice(None), *map(slice, shape))])
    return cut[cut.ids == levels.ids]


def _is_ours(folder: Path) -> bool:
    return begins_with(folder / "measures.csv", "levels,solvable")
