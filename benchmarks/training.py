"""Training and evaluation against JaxUED and against the machine's matrix rate."""

import argparse
import multiprocessing
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

import torch

from benchmarks.common import cycles, race, seconds, show, trainer
from dred.training.loop import Trainer

PAPER_UPDATE_FLOPS = 128e9


def matrix_rate(threads: int) -> float:
    """FLOP/s of a large float32 product."""
    square = torch.randn(2048, 2048)
    torch.set_num_threads(threads)
    (time,) = race(lambda: square @ square)
    torch.set_num_threads(1)
    return 2 * 2048**3 / time


def paper(peer: str) -> None:
    runs = [trainer(f"preset=paper method={method} threads=2") for method in ("plr", "vae_dred")]
    plr, vae_dred = race(*map(cycles, runs), rounds=9)
    limit = PAPER_UPDATE_FLOPS / matrix_rate(2)
    script = Path(__file__).with_name("jaxued_plr.py")
    theirs = float(
        subprocess.run([peer, script], capture_output=True, text=True, check=True).stdout
    )
    show(
        "paper PLR update against JaxUED",
        f"{theirs / plr:.2f}x ({plr:.2f} s and {theirs:.2f} s)",
        "2.7x",
    )
    show(
        "  against 128 GFLOP at the matrix rate",
        f"{plr / limit:.2f}x ({limit:.2f} s)",
        "at most 1.75x",
    )
    show(
        "paper VAE-DRED update against PLR",
        f"{vae_dred / plr:.2f}x ({vae_dred:.2f} s)",
        "at most 1.25x",
    )


def _in_two_processes(work: Callable[[], object]) -> None:
    twin = multiprocessing.get_context("fork").Process(target=work)
    twin.start()
    work()
    twin.join()


def fast() -> None:
    runs = [trainer(f"student.overlap=true threads={threads}") for threads in (1, 2)]

    def work(run: Trainer) -> None:
        cycles(run, 12)()
        run.student.weights()  # waits for an update in the background

    works = [partial(work, run) for run in runs]
    one, two, apart = race(*works, partial(_in_two_processes, works[0]))
    steps = 12 * runs[0].student.num_envs * runs[0].student.rollout_steps
    show("fast VAE-DRED, one thread", f"{steps / one:,.0f} steps/s")
    show(
        "  two threads, overlapping, against one",
        f"{one / two:.2f}x ({steps / two:,.0f} steps/s)",
        "1.6x",
    )
    show("  two separate runs against one", f"{2 * one / apart:.2f}x")


def whole_run() -> None:
    """Where the time of a whole VAE-DRED run goes."""
    run = trainer("preset=long")
    cycles(trainer("preset=long"), 12)()  # loads every kernel
    spent: Counter[str] = Counter()

    def timed(owner: object, method: str, label: str) -> None:
        original: Callable[..., object] = getattr(owner, method)

        def wrapper(*arguments: object) -> object:
            began = perf_counter()
            result = original(*arguments)
            spent[label] += perf_counter() - began
            return result

        setattr(owner, method, wrapper)

    timed(run.student, "update", "PPO update")
    timed(run.student, "collect", "rollout")
    timed(run.student, "score", "scoring new levels")
    timed(run.curriculum.teacher.generator, "generate", "VAE")
    timed(run.curriculum.teacher.buffer, "levels", "drawing")
    total = seconds(cycles(run, run.schedule.updates))
    drawing = spent.pop("drawing")
    spent["rollout"] -= drawing
    spent["buffer"] = total - spent.total()
    teacher = 1 - (spent["PPO update"] + spent["rollout"]) / total
    show("teacher and generator under long", f"{teacher:.0%} of {total:.0f} s", "at most 25%")
    for label, time in spent.most_common():
        show(f"  {label}", f"{time / total:.1%}")


def peak_memory(*arguments: str) -> float:
    """The most memory, in MB, that one dred command holds. Needs Linux."""
    script = (
        "import sys; from dred.cli.main import main; assert not main(sys.argv[1:]); "
        "print(open('/proc/self/status').read())"
    )
    out = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    ).stdout
    return int(out.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def memory() -> None:
    with tempfile.TemporaryDirectory() as folder:
        peak = peak_memory(
            "train",
            "preset=paper",
            "method=vae_dred",
            "updates=20",
            "threads=2",
            f"log_dir={folder}",
        )
    show("memory of a paper VAE-DRED run", f"{peak:.0f} MB", "under 1 GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="a Python that has jaxued installed")
    paper(parser.parse_args().peer)
    fast()
    whole_run()
    memory()
