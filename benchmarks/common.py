"""Timing, and building the parts of a run without its folder."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dred.config.jobs import compose
from dred.config.trainers import make_curriculum
from dred.config.workspace import Workspace
from dred.nn.devices import tune_process
from dred.training.loop import Schedule, Trainer


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    began = clock()
    work()
    return clock() - began


def race(
    *works: Callable[[], object], rounds: int = 5, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Each one's median time. They take turns after a warm-up, so that drift affects all alike."""
    times = [[seconds(work, clock) for work in works] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def show(name: str, result: str, target: str = "") -> None:
    print(f"{name:<48}{result:<52}{f'target: {target}' if target else ''}".rstrip(), flush=True)


@contextmanager
def workspace(overrides: str) -> Iterator[Workspace]:
    tune_process()
    yield Workspace(compose("train", ["threads=1", "device=cpu", *overrides.split()]).config)


def trainer(overrides: str) -> Trainer:
    with workspace(overrides) as parts:
        return Trainer(
            parts.domain,
            parts.build("student"),
            make_curriculum(parts),
            Schedule(parts.config["updates"]),
        )


def cycles(run: Trainer, count: int = 1) -> Callable[[], object]:
    return lambda: [run.cycle() for _ in range(count)]
