"""Watching a run as it trains."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dred.data.runs import REPLACEMENT, RunFolder
from dred.support.errors import DredError, first_line
from dred.support.extras import need
from dred.support.files import fingerprint, read_json, wrote
from dred.support.types import Config, Stats


class Callback:
    """Subclass it, or give `dred.train` a plain function in place of `on_update`."""

    def on_start(self, path: Path, config: Config, update: int) -> None:
        """Called before the first update.

        Args:
            path: the run's folder.
            config: its settings.
            update: 0, or the one that a resumed run goes on from.
        """

    def on_update(self, row: Stats) -> bool | None:
        """`row` is the update's row of `logs.csv`. False saves the run and stops it."""
        return None

    def on_error(self, error: BaseException) -> None:
        """Called before `on_end`, with the `error` or signal that ends the run."""

    def on_end(self) -> None:
        """Called however the run ends."""


@contextmanager
def calling_back(callback: Callback, run: RunFolder, update: int) -> Iterator[None]:
    """Tell `callback` that the block starts, and how it ends."""
    callback.on_start(run.path, run.config(), update)
    try:
        yield
    except BaseException as error:
        callback.on_error(error)
        raise
    finally:
        callback.on_end()


class _Function(Callback):
    def __init__(self, function: Callable[[Stats], bool | None]):
        self.function = function

    def on_update(self, row: Stats) -> bool | None:
        return self.function(row)


def as_callback(given: Callback | Callable[[Stats], bool | None]) -> Callback:
    return given if isinstance(given, Callback) else _Function(given)


def _known(row: Stats) -> Stats:
    return {name: value for name, value in row.items() if not math.isnan(value)}


class TensorBoard(Callback):
    """Writes to the run's `tensorboard` folder."""

    def __init__(self) -> None:
        need("tensorboard", "tensorboard=true", "tensorboard")

    def on_start(self, path: Path, config: Config, update: int) -> None:
        from torch.utils.tensorboard import SummaryWriter

        folder = path / "tensorboard"
        before = set(folder.glob("*"))
        self.writer = SummaryWriter(str(folder), purge_step=update + 1)
        for file in set(folder.glob("*")) - before:
            wrote(file)

    def on_update(self, row: Stats) -> None:
        for name, value in _known(row).items():
            self.writer.add_scalar(name, value, row["update"])
        self.writer.flush()

    def on_end(self) -> None:
        self.writer.close()


class WeightsAndBiases(Callback):
    """`options` go to `wandb.init`. A resumed run goes on as the same W&B run."""

    def __init__(self, **options: Any):
        need("wandb", "wandb=true", "wandb")
        self.options = options

    def on_start(self, path: Path, config: Config, update: int) -> None:
        import wandb

        started = read_json(path / "meta.json").get("began", str(path.resolve()))
        own = {"name": config["xpid"], "id": fingerprint([config["xpid"], started])[:16]}
        project = os.environ.get("WANDB_PROJECT", "dred")
        # W&B's files are its own, and may be still to sync, so `overwrite` never moves them.
        # Its service writes them, from the working folder in which the first run started it.
        home = (path.parent if path.name == REPLACEMENT else path).resolve()
        settings: Config = {"project": project, "dir": home, "config": config, "resume": "allow"}
        self.exit_code = 0
        try:
            self.run = wandb.init(**settings | own | self.options)
        except wandb.Error as error:
            raise DredError(
                f"W&B did not start ({first_line(error)}): log in, or set WANDB_MODE=offline"
            ) from error
        self.run.define_metric("*", step_metric="update")

    def on_update(self, row: Stats) -> None:
        self.run.log(_known(row))

    def on_error(self, error: BaseException) -> None:
        self.exit_code = 1

    def on_end(self) -> None:
        self.run.finish(exit_code=self.exit_code)
