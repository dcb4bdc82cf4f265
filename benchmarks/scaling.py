"""How cost grows with ten times the environments, levels, buffer and flock."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import cycles, race, show, trainer, workspace
from dred import Boids, Episodes, Levels


def training() -> None:
    few, many = race(*(cycles(trainer(f"method=plr student.num_envs={n}"), 2) for n in (256, 2560)))
    show("update with 10x the environments", f"{many / few:.1f}x", "at most 10x")
    larger = "dataset.name=cave_escape_5120 dataset.train=1280"
    few, many = race(*(cycles(trainer(f"method=plr {dataset}"), 5) for dataset in ("", larger)))
    show("update with 10x the levels", f"{many / few:.2f}x", "at most 10x")


def buffer() -> None:
    runs, rng = [], np.random.default_rng(0)
    for capacity in (12_000, 120_000):
        run = trainer(f"method=vae_dred curriculum.capacity={capacity}")
        levels = Levels.concatenate(
            [run.curriculum.teacher.generator.generate(2000, rng) for _ in range(capacity // 2000)]
        )
        ones = np.ones(capacity, int)
        played = Episodes(
            levels.ids, ones, ones, ones > 0, {"advantage": rng.random(capacity) / 10}
        )
        held = run.curriculum.teacher.buffer
        held.admit(levels, held.score(played), 0.5)
        run.count.updates = run.schedule.updates // 2
        runs.append(run)
    usual, large = race(
        *(cycles(run, run.curriculum.teacher.method.propose_every) for run in runs), rounds=15
    )
    show("update with 10x the buffer, full", f"{large / usual - 1:+.0%}", "under +20%")


def generation() -> None:
    def generate(levels: int) -> None:
        with (
            tempfile.TemporaryDirectory() as folder,
            workspace(f"dataset.train={levels // 4} dataset.test=0") as parts,
        ):
            parts.catalog.root = Path(folder)
            parts.catalog.configured(parts.config["dataset"])

    few, many = race(partial(generate, 10_000), partial(generate, 100_000), rounds=1)
    show("generating 10x the levels", f"{many / few:.1f}x", "at most 11x")


def flock() -> None:
    def stepping(size: int) -> partial[object]:
        level = np.float32([[0.2, 0.02, 0.005, 0.02, 0.5, 0.1]])
        level[:, :4] *= (16 / size) ** 0.5  # the same number of neighbours at any size
        simulator = Boids(size, steps=1000).simulator(4)
        simulator.reset(np.arange(4), Levels.of(level).repeat(4), np.arange(4))
        return partial(simulator.step, np.zeros((4 * size, 2)))

    few, many = race(stepping(1000), stepping(10_000), rounds=21)
    show("boids step with 10x the flock", f"{many / few:.1f}x", "about 10x")


if __name__ == "__main__":
    training()
    buffer()
    generation()
    flock()
