"""What a curriculum costs another trainer."""

import resource
import time
from pathlib import Path

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import dred
from benchmarks.common import show
from dred.integrations.sb3 import CurriculumVecEnv
from dred.nn.devices import tune_process

POLES = dred.GymDomain("CartPole-v1", {"length": (0.1, 2.0), "force_mag": (2.0, 20.0)}, 0.5)


def throughput(method: str) -> None:
    """A million episodes on 100,000 levels, in batches of 64."""
    rng = np.random.default_rng(0)
    levels = POLES.random_levels(100_000, rng)
    curriculum = dred.Curriculum(POLES, method, levels, 10**8, "learnability")
    lengths, marks = np.full(64, 100), []
    for batch in range(1_000_000 // 64 + 1):
        if batch % (100_000 // 64) == 100:
            marks.append((batch, time.perf_counter(), resource.getrusage(0).ru_maxrss / 1024))
        curriculum.report(curriculum.sample(64).ids, returns=rng.random(64), lengths=lengths)
    (first, began, _), (_, _, early), (last, ended, late) = marks[0], marks[2], marks[-1]
    rate = 64 * (last - first) / (ended - began)
    show(
        f"sample and report, {method}",
        f"{rate:,.0f} episodes/s; {early:.0f} MB, then {late:.0f} MB",
        "50,000",
    )


def under_sb3(steps: int = 100_000) -> None:
    """The example's time in the wrapper and its callback, less that in the environments' steps."""
    table = Path(__file__).parents[1] / "examples/data/poles.csv"
    curriculum = dred.Curriculum(dred.GymDomain("CartPole-v1"), "vae_dred", table, steps)
    env = CurriculumVecEnv(make_vec_env("CartPole-v1", n_envs=8), curriculum)
    model = PPO("MlpPolicy", env, n_steps=128, batch_size=256, learning_rate=1e-3, seed=0)
    model.learn(4096, callback=env.callback)  # loads the kernels
    spent = [0.0]

    def timed(owner: object, name: str, sign: int) -> None:
        original = getattr(owner, name)

        def wrapper() -> object:
            began = time.perf_counter()
            result = original()
            spent[0] += sign * (time.perf_counter() - began)
            return result

        setattr(owner, name, wrapper)

    timed(env, "step_wait", 1)
    timed(env.venv, "step_wait", -1)
    timed(env.callback, "on_step", 1)
    timed(env.callback, "on_rollout_end", 1)
    began = time.perf_counter()
    model.learn(steps, callback=env.callback)
    total = time.perf_counter() - began
    show(
        "curriculum under Stable-Baselines3",
        f"{spent[0] / total:.1%} of {total:.0f} s",
        "at most 5%",
    )


if __name__ == "__main__":
    tune_process()
    throughput("plr")
    throughput("el_dred")
    under_sb3()
