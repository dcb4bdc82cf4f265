"""Training and evaluation against JaxUED and against the machine's matrix rate."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

from benchmarks import limits
from benchmarks.common import cycles, race, seconds, show, trainer

PAPER_CORE_FLOPS = 2 * 36 * 256 * 256 * 1024 * (1 + 5 * 3)
"""Of the LSTM's own weights: one product in the rollout, and three in each of five epochs."""


def paper(peer: str) -> None:
    """On one core, since JAX would use all that it is given."""
    lines = ("method=plr", "method=plr student.precision=bfloat16", "method=vae_dred")
    plr, mixed, vae_dred = race(*(cycles(trainer(f"preset=paper {line}")) for line in lines))
    command = [peer, Path(__file__).with_name("jaxued_plr.py")]
    one_core = partial(os.sched_setaffinity, 0, [min(os.sched_getaffinity(0))])
    theirs = float(subprocess.check_output(command, preexec_fn=one_core))
    rates = limits.steps()
    for name, ours, target in (("float32", plr, ""), ("bfloat16", mixed, "5x")):
        found = f"{theirs / ours:.2f}x ({ours:.2f} s and {theirs:.2f} s)"
        show(f"paper PLR update in {name} against JaxUED", found, target)
        if fitting := [rate for route, rate in rates.items() if route.endswith(name)]:
            least = PAPER_CORE_FLOPS / max(fitting)
            show("  against its core's products at the best rate", f"{ours / least:.2f}x")
    show("paper VAE-DRED update against PLR", f"{vae_dred / plr:.2f}x ({vae_dred:.2f} s)")


def whole_run() -> None:
    """Where the time of the default run goes."""
    run = trainer("")
    cycles(trainer(""), 12)()  # loads every kernel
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
    show("teacher and generator in the default run", f"{teacher:.0%} of {total:.0f} s")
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
    whole_run()
    memory()
