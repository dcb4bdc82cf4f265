"""This checkout against an earlier release, each in processes of its own on one machine.

python -m benchmarks.release c8b6300 [quickstart] [agent] [scores] [paper] [waits] [report]

`scores` uses the runs of `agent`. Everything is kept in `--folder`, which should be new for
`quickstart` and `report`. The environment must have both checkouts' dependencies.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.common import show
from dred.nn.checkpoints import load_state, save_state

ROOT = Path(__file__).resolve().parents[1]
SIDES = ("release", "now")
ARMS = (("release", 1), ("now", 1), ("now", 2))
"""The side and the threads of the default runs."""

_UPDATES = """
from benchmarks.common import cycles, race, trainer
print(*race(cycles(trainer("preset=paper method=plr")), rounds=3))
"""
_TILES = """
import sys, dred
space, levels = dred.Tiles(symmetries=True), "examples/data/sokoban.txt"
dred.Curriculum(space, "frontier", levels, pretrained_root=sys.argv[1]).sample(64)
"""
_CHECKPOINT = """
import sys, time, datasets, dred
table = datasets.Dataset.from_file(sys.argv[1])
table = table.shuffle(0, keep_in_memory=True) if sys.argv[2:] else table
curriculum, began = dred.Curriculum(levels=table), time.process_time()
curriculum.state_dict()
print(time.process_time() - began)
"""


class Ran(NamedTuple):
    seconds: float
    core_seconds: float
    printed: str


def unpack(commit: str, folder: Path) -> None:
    folder.mkdir(parents=True)
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, capture_output=True)
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)


def python(folder: Path, *arguments: object) -> Ran:
    """A process of the code in `folder`."""
    began, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=errors)
        _, process.returncode, used = os.wait4(process.pid, 0)
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{command} failed in {folder}:\n{errors.read()}")
        return Ran(time.perf_counter() - began, used.ru_utime + used.ru_stime, out.read())


def dred(folder: Path, line: str) -> Ran:
    return python(folder, "-m", "dred", *line.split())


def show_gain(name: str, before: float, after: float, target: str = "") -> None:
    show(name, f"{before / after:.2f}x as fast ({after:.3g} s and {before:.3g} s)", target)


def seconds_of(run: Path) -> float:
    """Training time, with the first two updates, which load the kernels, at the others' rate."""
    seconds = pd.read_csv(run / "logs.csv")["seconds"]
    return (seconds.iloc[-1] - seconds[1]) * len(seconds) / (len(seconds) - 2)


def quickstart(base: Path) -> None:
    """From fresh trees, with nothing compiled."""
    times = []
    for side in SIDES:
        shims, folder = base / side / ".venv/bin", base / side
        shims.mkdir(parents=True)
        (shims / "dred").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m dred "$@"\n')
        (shims / "dred").chmod(0o755)
        began = time.perf_counter()
        subprocess.run(
            ["make", "-o", ".venv/.core", "quickstart"], cwd=folder, check=True, capture_output=True
        )
        times.append(time.perf_counter() - began)
    show(
        "make quickstart",
        f"{times[1] / times[0]:.2f}x ({times[1]:.0f} s and {times[0]:.0f} s)",
        "at most 0.5x",
    )


def agent(base: Path) -> None:
    """The default run on three seeds, one process at a time."""
    for side in SIDES:  # makes the datasets, and compiles
        dred(base / side, "train threads=1 updates=4 log_dir=warm")
    rows = []
    for seed in range(3):
        for side, threads in ARMS:
            line = f"train threads={threads} log_dir=agent{threads} seed={seed} xpid={seed}"
            ran = dred(base / side, f"{line} overwrite=true")
            training = seconds_of(base / side / f"agent{threads}/{seed}")
            rows.append((side, threads, ran.seconds, ran.core_seconds, training))
    times = pd.DataFrame(rows, columns=["side", "threads", "whole", "core", "training"])
    print(times.round(1).to_string(index=False))
    release, one, two = (times.groupby(["side", "threads"]).mean().loc[arm] for arm in ARMS)
    show_gain("the default run, in core time", release["core"], one["core"], "2x")
    show_gain("  two threads against one, while training", one["training"], two["training"], "1.6x")
    show_gain("  the same for the whole command", one["whole"], two["whole"])


def scores(base: Path) -> None:
    for side, threads in ARMS:
        line = f"eval base_path=agent{threads} threads=1 episodes=2 overwrite=true"
        dred(base / side, f"{line} datasets=test,edge,hardcore")
        played = pd.read_csv(base / side / "results/model.csv")
        for suite, own in played.groupby("dataset"):
            means = own.groupby("xpid")[["return", "solved"]].mean()
            found = (f"{name} {s.mean():.3f} {s.round(3).tolist()}" for name, s in means.items())
            show(f"{suite}: {side}, threads={threads}", ", ".join(found))


def paper(base: Path) -> None:
    turns = [
        [float(python(base / side, "-c", _UPDATES).printed) for side in SIDES] for _ in range(2)
    ]
    before, after = map(statistics.mean, zip(*turns, strict=True))
    show_gain("paper PLR update in float32, one thread", before, after, "1.3x")


def waits(base: Path) -> None:
    """What a user waits for longest, in core time. The two sides run at once."""
    table, kept = base / "prompts.arrow", tempfile.mkdtemp(dir=base)
    python(base / "now", "-c", f"from benchmarks.prompts import write; write({str(table)!r})")
    smoke = "train domain=frozen_lake student=language_actor_critic method=uniform preset=smoke"
    smoke += " updates=2 threads=1 log_dir=smoke overwrite=true"

    def measure(side: str) -> dict[str, float]:
        folder, found = base / side, {}
        for name in ("a tile game's first process", "  a later one"):
            found[name] = python(folder, "-c", _TILES, f"{kept}/{side}").core_seconds
        for name, *more in (["the first checkpoint of a million prompts"], ["  shuffled", True]):
            found[name] = float(python(folder, "-c", _CHECKPOINT, table, *more).printed)
        return found | {"a language student's smoke run": dred(folder, smoke).core_seconds}

    with ThreadPoolExecutor(2) as pool:
        before, after = pool.map(measure, SIDES)
    for name in before:
        show_gain(name, before[name], after[name])


def report(base: Path) -> None:
    """Both sides report on the same 20 runs: copies of one of the release's, as new seeds."""
    if not (base / "release/agent1/0").exists():
        dred(base / "release", "train threads=1 log_dir=agent1 seed=0 xpid=0")
    for seed in range(20):
        run = shutil.copytree(
            base / "release/agent1/0", base / f"twenty/{seed}", dirs_exist_ok=True
        )
        config = (run / "config.yaml").read_text()
        (run / "config.yaml").write_text(re.sub(r"(?m)^seed: .*", f"seed: {seed}", config))
        for checkpoint in run.glob("*.tar"):  # so that no stored result is another's
            save_state(checkpoint, load_state(checkpoint) | {"copy": seed})
    line = f"report base_path={base}/twenty threads=1"
    for side in SIDES:  # makes the suites, and compiles
        dred(base / side, f"{line} xpid=0 out=warm")
    before = dred(base / "release", f"{line} out=twenty").core_seconds
    for name, settings in {
        "a report on 20 runs": "out=twenty",
        "  a second one": "out=twenty",
        "  a first one without measures": "out=short measures=false",
    }.items():
        now = dred(base / "now", f"{line} {settings}").core_seconds
        show(name, f"{now / before:.2f}x ({now:.1f} and {before:.1f} core-seconds)")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quickstart, agent, scores, paper, waits, report)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release")
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--folder", type=Path, default=ROOT / "runs/against-release")
    given = parser.parse_args()
    for side, commit in zip(SIDES, (given.release, "HEAD"), strict=True):
        if not (given.folder / side).exists():
            unpack(commit, given.folder / side)
    for name in given.parts:
        parts[name](given.folder.resolve())
