"""Timing, and building the parts of a run without its folder."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import cast

from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from dred.cli.launch import CONF
from dred.cli.workspace import Workspace
from dred.core.types import Config
from dred.training.loop import Schedule, Trainer


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def race(*works: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each one's median time. They take turns after a warm-up, so that drift affects all alike."""
    times = [[seconds(work) for work in works] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def show(name: str, result: str, target: str = "") -> None:
    print(f"{name:<48}{result:<52}{f'target: {target}' if target else ''}".rstrip(), flush=True)


@contextmanager
def workspace(overrides: str) -> Iterator[Workspace]:
    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = compose("train", ["threads=1", "device=cpu", *overrides.split()])
        config.method = config.preset = "benchmark"
        yield Workspace(cast(Config, OmegaConf.to_container(config, resolve=True)))


def trainer(overrides: str) -> Trainer:
    with workspace(overrides) as parts:
        return Trainer(
            parts.domain,
            parts.build("student"),
            parts.build("teacher"),
            Schedule(parts.config["updates"]),
        )


def cycles(run: Trainer, count: int = 1) -> Callable[[], object]:
    return lambda: [run.teacher.step(run.play, run.progress) for _ in range(count)]
