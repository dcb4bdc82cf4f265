"""Fitting a VAE to a dataset, with PyTorch Lightning."""

import logging
import math
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, cast

import numpy as np
import pytorch_lightning as pl
import torch
from annotated_types import Ge
from pydantic import ConfigDict
from pydantic.dataclasses import dataclass
from pytorch_lightning.plugins.environments import LightningEnvironment  # type: ignore[attr-defined]
from pytorch_lightning.utilities.exceptions import SIGTERMException
from torch import Tensor

from dred.core.levels import Levels
from dred.generators.vae.base import LevelVAE
from dred.nn.checkpoints import load_state, save_state
from dred.nn.devices import seeded, torch_threads
from dred.support.components import suggestion
from dred.support.errors import DredError
from dred.support.host import kept_variables
from dred.support.messages import progress_bar, say
from dred.support.random import named_seed
from dred.support.types import Array, Count, Positive, Seed

_SAVE_SECONDS = 5


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class VAETraining:
    """`hold_out` names structures to leave out.

    `threads` is here because it changes the rounding.
    """

    epochs: Count
    batch_size: Annotated[int, Ge(2)]
    lr: Positive
    anneal_lr: bool
    symmetries: bool
    hold_out: list[str]
    seed: Seed
    threads: Count

    def kept(self, levels: Levels) -> Levels:
        structures = levels.column("structure", "custom")
        for name in self.hold_out:
            if name not in structures:
                raise DredError(
                    "vae.training.hold_out names no structure "
                    f"{name}{suggestion(name, set(structures))}"
                )
        kept = levels[~np.isin(structures, self.hold_out)]
        if len(kept) < 2:
            raise DredError(f"a VAE needs at least 2 training levels, and there are {len(kept)}")
        return kept


class VAEModule(pl.LightningModule):
    """Trains any `LevelVAE`. An epoch's randomness comes from its number, so resuming is exact."""

    def __init__(
        self,
        model: LevelVAE,
        levels: Array,
        settings: VAETraining,
        resume_file: Path,
        show: Callable[[int, str], None],
    ):
        super().__init__()
        self.model, self.levels, self.settings = model, levels, settings
        self.resume_file, self.show = resume_file, show
        self.saved = load_state(resume_file) if resume_file.exists() else None
        self.epoch: int = self.saved["epoch"] if self.saved else 0
        self.saved_at = time.monotonic()
        # Batch normalisation cannot learn from a last batch of one level.
        self.batches = math.ceil((len(levels) - 1) / settings.batch_size)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self.adam = torch.optim.Adam(self.model.parameters(), self.settings.lr, fused=True)
        if self.saved:
            self.model.load_state_dict(self.saved["model"])
            self.adam.load_state_dict(self.saved["optimiser"])
        return self.adam

    def on_train_epoch_start(self) -> None:
        settings = self.settings
        self.rng = np.random.default_rng(named_seed(settings.seed, "epoch", self.epoch))
        self.order = self.rng.permutation(len(self.levels))
        self.adam.param_groups[0]["lr"] = settings.lr * (
            1 - settings.anneal_lr * self.epoch / settings.epochs
        )
        self.total = 0.0

    def training_step(self, batch: int) -> Tensor:
        size = self.settings.batch_size
        levels = self.levels[self.order[batch * size : (batch + 1) * size]]
        if self.settings.symmetries:
            levels = self.model.augment(levels, self.rng)
        mean, std = self.model.encode(levels)
        z = mean + std * self.model.tensor(self.rng.standard_normal(mean.shape, np.float32))
        kl = 0.5 * (mean.square() + std.square() - 1) - torch.log(std + 1e-8)
        loss = self.model.loss(levels, z, kl)
        self.total += loss.item()
        if not math.isfinite(self.total):
            raise DredError("the VAE's loss is not finite: try a lower vae.training.lr")
        return loss

    def on_train_epoch_end(self) -> None:
        self.epoch += 1
        self.show(self.epoch, f"loss {self.total / self.batches:.4f}")
        if self.epoch < self.settings.epochs and time.monotonic() - self.saved_at >= _SAVE_SECONDS:
            state = {
                "epoch": self.epoch,
                "model": self.model.state_dict(),
                "optimiser": self.adam.state_dict(),
            }
            save_state(self.resume_file, state)
            self.saved_at = time.monotonic()


@contextmanager
def _contained_lightning() -> Iterator[None]:
    """Keep Lightning quiet, and undo what it does to the environment."""
    logger = logging.getLogger("pytorch_lightning")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(), kept_variables("WORLD_SIZE", "CUDA_DEVICE_ORDER"):
            warnings.filterwarnings("ignore", module="pytorch_lightning")
            yield
    finally:
        logger.setLevel(level)


def fit(
    make: Callable[[], LevelVAE],
    levels: Levels,
    settings: VAETraining,
    resume_file: Path,
    device: str = "cpu",
) -> LevelVAE:
    """Train a new model, going on from `resume_file` if an earlier attempt left one."""
    with seeded(settings.seed):
        model = make()
    model.study(settings.kept(levels).data, settings.symmetries)
    if model.samples_directly:
        cast(Any, model).fit(settings.kept(levels).data, np.random.default_rng(settings.seed))
        return model
    try:
        with (
            _contained_lightning(),
            torch_threads(settings.threads),
            progress_bar("VAE epochs", settings.epochs) as show,
        ):
            module = VAEModule(model, settings.kept(levels).data, settings, resume_file, show)
            if module.epoch:
                say(f"Resuming from epoch {module.epoch}")
            trainer = pl.Trainer(
                accelerator=device,
                devices=1,
                max_epochs=settings.epochs - module.epoch,
                barebones=True,
                plugins=[LightningEnvironment()],  # one process, even inside a Slurm job
            )
            trainer.fit(module, range(module.batches))
    except SIGTERMException:  # Lightning would exit with status 0
        raise SystemExit(128 + signal.SIGTERM) from None
    return model.cpu().eval()
