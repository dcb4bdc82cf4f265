"""This checkout against an earlier release, each in processes of its own on one machine.

python -m benchmarks.release 69d5064 [quickstart] [same] [agent] [report]

Everything is kept in `--folder`, which should be new for `quickstart` and `report`. The
environment must have both checkouts' dependencies.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from benchmarks.common import show
from dred.nn.checkpoints import load_state, save_state

ROOT = Path(__file__).resolve().parents[1]
SIDES = ("release", "now")


def unpack(commit: str, folder: Path) -> None:
    folder.mkdir(parents=True)
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, capture_output=True)
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)


def dred(folder: Path, line: str) -> float:
    """The seconds that one command of the code in `folder` takes."""
    began, command = time.perf_counter(), [sys.executable, "-m", "dred", *line.split()]
    subprocess.run(
        command, cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    return time.perf_counter() - began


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


def same(base: Path) -> None:
    """The release's settings under both, taking turns."""
    times = dict.fromkeys(SIDES, 0.0)
    for turn, side in enumerate([*SIDES, *SIDES[::-1]]):
        preset = "fast" if side == "release" else "long"
        dred(
            base / side,
            f"train preset={preset} threads=1 updates=40 log_dir=same xpid={turn}",
        )
        times[side] += seconds_of(base / side / f"same/{turn}")
    show(
        "training under the release's settings",
        f"{times['now'] / times['release']:.2f}x the time",
        "at most 1.05x",
    )


def agent(base: Path) -> None:
    """Three seeds a side on one thread each, two runs at a time."""
    jobs = [
        (base / side, f"train threads=1 log_dir=agent seed={seed} xpid={seed}")
        for side in SIDES
        for seed in range(3)
    ]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda job: dred(*job), jobs))
        line = "eval base_path=agent threads=1 episodes=3 overwrite=true"
        line += " datasets=validation,validation_hardcore"
        list(pool.map(lambda side: dred(base / side, line), SIDES))
    for side in SIDES:
        scores = pd.read_csv(base / side / "results/model.csv").groupby(["dataset", "xpid"])
        means = scores[["return", "solved"]].mean()
        returns, solved = (
            means.loc["validation", "return"],
            means.loc["validation_hardcore", "solved"],
        )
        seconds = [round(seconds_of(base / side / f"agent/{seed}")) for seed in range(3)]
        found = ", ".join(
            f"{s.name} {s.mean():.4f} {s.round(3).tolist()}" for s in (returns, solved)
        )
        show(f"vae_dred under fast, {side}", f"{found}, seconds {seconds}")


def report(base: Path) -> None:
    """Both sides report on the same 20 runs: copies of one of the release's, as new seeds."""
    if not (base / "release/agent/0").exists():
        dred(base / "release", "train threads=1 log_dir=agent seed=0 xpid=0")
    for seed in range(20):
        run = shutil.copytree(base / "release/agent/0", base / f"twenty/{seed}", dirs_exist_ok=True)
        config = (run / "config.yaml").read_text()
        (run / "config.yaml").write_text(re.sub(r"(?m)^seed: .*", f"seed: {seed}", config))
        for checkpoint in run.glob("*.tar"):  # so that no stored result is another's
            save_state(checkpoint, load_state(checkpoint) | {"copy": seed})
    line = f"report base_path={base}/twenty threads=1"
    for side in SIDES:  # makes the suites, and compiles
        dred(base / side, f"{line} xpid=0 out=warm")

    def core_seconds(side: str, settings: str) -> float:
        began = os.times()
        dred(base / side, f"{line} {settings}")
        return sum(os.times()[2:4]) - sum(began[2:4])

    before = core_seconds("release", "out=twenty")
    for name, settings in {
        "a report on 20 runs": "out=twenty",
        "  a second one": "out=twenty",
        "  a first one without measures": "out=short measures=false",
    }.items():
        now = core_seconds("now", settings)
        show(name, f"{now / before:.2f}x ({now:.1f} and {before:.1f} core-seconds)")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quickstart, same, agent, report)}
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
