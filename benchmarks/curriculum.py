"""What a curriculum costs another trainer, in CPU time and in memory as Linux counts it.

Each figure comes from a fresh process, which imports this file, so heavy imports stay inside the
functions. Arguments choose the figures whose names contain one of them.
"""

import multiprocessing
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import dred

METHODS = ("uniform", "plr", "frontier")
MILLION = 10**6


def megabytes(kind: str = "VmHWM") -> float:
    """By default the peak. `getrusage` would give that of the parent process, if it is higher."""
    return int(re.findall(rf"{kind}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def prompts(count: int) -> list[str]:
    return [f"What is {i} times {i * 7919 % 1000}? Give only the number." for i in range(count)]


def play(curriculum: dred.Curriculum, episodes: int, batch: int) -> tuple[float, float]:
    """The seconds for each episode, and for the longest `sample` or `report`.

    Success falls along the levels. Only batches have their calls timed, as the clock is slow.
    """
    count, longest = len(curriculum.distribution()[0]), 0.0
    limits = np.random.default_rng(0).random((episodes // batch, batch)) * count
    lengths, clock = np.full(batch, 100), time.process_time if batch > 1 else float
    began = time.process_time()
    for limit in limits:
        start = clock()
        levels = curriculum.sample(batch)
        middle = clock()
        curriculum.report(levels.ids, returns=levels.index < limit, lengths=lengths)
        longest = max(longest, middle - start, clock() - middle)
    return (time.process_time() - began) / limits.size, longest


def first_sample(method: str) -> str:
    dred.Curriculum(levels=prompts(2000), method=method).sample(32)
    heavy = " and ".join(name for name in ("torch", "hydra") if name in sys.modules)
    return f"{time.process_time():.2f} s, {megabytes():.0f} MB, {heavy or 'no torch or Hydra'}"


def building(method: str) -> str:
    """Up to the first sample. The method's imports count in `first_sample`."""
    first_sample(method)
    tasks = prompts(MILLION)
    before, began = megabytes("VmRSS"), time.process_time()
    dred.Curriculum(levels=tasks, method=method).sample(32)
    return f"{time.process_time() - began:.2f} s, {megabytes() - before:.0f} MB more at the peak"


def in_batches(method: str) -> str:
    """Of 64, on 100,000 levels: prompts, or rows of parameters for a method that makes more."""
    space = None if method in METHODS else dred.Parameters({"length": (0.1, 2), "force": (2, 20)})
    levels = space.random_levels(100_000, np.random.default_rng(0)) if space else prompts(100_000)
    curriculum = dred.Curriculum(space, method, levels, steps=10**8)
    first, early = play(curriculum, 200_000, 64)[0], megabytes()
    rate = 2 / (first + play(curriculum, 200_000, 64)[0])
    return f"{rate:,.0f} episodes/s; {early:.0f} MB, then {megabytes():.0f} MB"


def one_by_one(method: str) -> str:
    curriculum = dred.Curriculum(levels=prompts(2000), method=method)
    return f"{play(curriculum, 50_000, 1)[0] * 1e6:.0f} µs an episode"


def never_reported(method: str) -> str:
    curriculum, marks = dred.Curriculum(levels=prompts(20), method=method), []
    for _ in range(5):
        marks.append(time.process_time())
        for _ in range(100):
            curriculum.sample(1000)
    first, *_, last = np.diff(marks) * 10
    return f"{first:.1f} µs a draw, and {last:.1f} µs after 300,000"


def on_a_million(method: str) -> str:
    mean, longest = play(dred.Curriculum(levels=prompts(MILLION), method=method), 100_000, 64)
    return f"{mean * 1e6:.0f} µs an episode; longest call {longest:.2f} s"


def under_sb3(steps: int = 100_000) -> str:
    """The example's time in the wrapper and its callback, less that in the environments' steps."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    from dred.integrations.sb3 import CurriculumVecEnv
    from dred.nn.devices import tune_process

    tune_process()
    table = Path(__file__).parents[1] / "examples/data/poles.csv"
    curriculum = dred.Curriculum(dred.GymDomain("CartPole-v1"), "vae_dred", table, steps)
    env = CurriculumVecEnv(make_vec_env("CartPole-v1", n_envs=8), curriculum)
    model = PPO("MlpPolicy", env, n_steps=128, batch_size=256, learning_rate=1e-3, seed=0)
    model.learn(4096, callback=env.callback)  # loads the kernels
    spent = [0.0]

    def timed(owner: object, name: str, sign: int) -> None:
        original = getattr(owner, name)

        def wrapper() -> object:
            began = time.process_time()
            result = original()
            spent[0] += sign * (time.process_time() - began)
            return result

        setattr(owner, name, wrapper)

    timed(env, "step_wait", 1)
    timed(env.venv, "step_wait", -1)
    timed(env.callback, "on_step", 1)
    timed(env.callback, "on_rollout_end", 1)
    began = time.process_time()
    model.learn(steps, callback=env.callback)
    total = time.process_time() - began
    return f"{spent[0] / total:.1%} of {total:.0f} s"


def figures() -> Iterator[tuple[str, Callable[[], str], str]]:
    yield "import, build and sample, plr", partial(first_sample, "plr"), "1 s, 120 MB"
    yield "import, build and sample, frontier", partial(first_sample, "frontier"), ""
    for name, work, methods, target in (
        ("build on a million", building, METHODS, "2 s, 200 MB"),
        ("batches of 64", in_batches, (*METHODS, "el_dred"), "50,000"),
        ("batches of one", one_by_one, METHODS, "50 µs"),
        ("with no reports", never_reported, ["plr"], "flat"),
        ("play on a million", on_a_million, METHODS, "50 µs, 0.5 s"),
    ):
        yield from ((f"{name}, {method}", partial(work, method), target) for method in methods)
    yield "under Stable-Baselines3", under_sb3, "at most 5%"


if __name__ == "__main__":
    from benchmarks.common import show

    for name, work, target in figures():
        if any(word in name for word in sys.argv[1:] or [""]):
            with multiprocessing.get_context("spawn").Pool(1) as process:
                show(name, process.apply(work), target)
