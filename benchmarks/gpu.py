"""Training on a GPU, beside one core of the same machine and JaxUED on the same card."""

import argparse
import subprocess
from pathlib import Path

from benchmarks.common import cycles, race, show, trainer

LARGE = 4096


def against_the_cpu(name: str, overrides: str) -> None:
    runs = [trainer(f"{overrides} device={device}") for device in ("cuda", "cpu")]
    gpu, cpu = race(*(cycles(run, 3) for run in runs), rounds=3)
    steps = 3 * runs[0].student.num_envs * runs[0].student.rollout_steps
    show(f"{name} against one core", f"{cpu / gpu:.2f}x ({steps / gpu:,.0f} steps/s)")


def against_jaxued(peer: str, envs: int) -> None:
    command = [peer, Path(__file__).with_name("jaxued_plr.py"), str(envs)]
    theirs = float(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    (ours,) = race(cycles(trainer(f"preset=paper method=plr device=cuda student.num_envs={envs}")))
    found = f"{theirs / ours:.2f}x ({ours:.3f} s and {theirs:.3f} s)"
    show(f"paper PLR update, {envs} envs, against JaxUED", found)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="a Python that has jaxued and JAX for CUDA")
    peer = parser.parse_args().peer
    for envs in (36, LARGE):
        against_jaxued(peer, envs)
    against_the_cpu("fast VAE-DRED", "preset=fast")
    against_the_cpu("gpu VAE-DRED", "preset=gpu")
