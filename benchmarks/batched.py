"""What `CurriculumVectorEnv` and its curriculum cost a batched simulator."""

import time
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

import dred
from benchmarks.common import show
from dred.integrations import CurriculumVectorEnv
from dred.support.types import Array

SLOTS, LENGTH, STEPS = 4096, 100, 1000
TASKS = np.random.default_rng(0).random((10_000, 2))


class Clocks(VectorEnv[Any, Any, Any]):
    """Episodes of `LENGTH` steps, out of phase, so that some end at every step."""

    def __init__(self) -> None:
        self.num_envs, self.metadata = SLOTS, {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space, self.single_action_space = Box(0, 1, ()), Discrete(2)
        self.observation_space = batch_space(self.single_observation_space, SLOTS)
        self.action_space = batch_space(self.single_action_space, SLOTS)
        self.rng, self.times = np.random.default_rng(0), np.arange(SLOTS) % LENGTH
        self.hardness, self.upcoming = np.zeros((2, SLOTS), np.float32)

    def give(self, slots: Array, levels: dred.Levels) -> None:
        self.upcoming[slots] = levels.data[:, 0] if levels.index[0] < 0 else TASKS[levels.index, 0]

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        self.hardness = self.upcoming.copy()
        return self.hardness, {}

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        self.times = (self.times + 1) % LENGTH
        ended = self.times == 0
        rewards = np.float32(1) * (ended & (self.rng.random(SLOTS) > self.hardness))
        self.hardness = np.where(ended, self.upcoming, self.hardness)
        return self.hardness, rewards, ended, np.zeros(SLOTS, bool), {}


def seconds(env: VectorEnv[Any, Any, Any]) -> float:
    """The CPU time of `STEPS` steps, after a warm-up."""
    env.reset()
    for _ in range(STEPS // 4):
        env.step(None)
    began = time.process_time()
    for _ in range(STEPS):
        env.step(None)
    return time.process_time() - began


def cost(name: str, curriculum: dred.Curriculum) -> None:
    """The time of wrapped steps, less that of bare ones."""
    inner = Clocks()
    extra = seconds(CurriculumVectorEnv(inner, curriculum, inner.give)) - seconds(Clocks())
    each = extra / (STEPS * SLOTS)
    show(f"{SLOTS:,} slots, {name}", f"{each * 1e6:.2f} µs an environment step", "at most 1 µs")


def main() -> None:
    space = dred.Parameters({"hardness": (0.0, 1.0), "other": (0.0, 1.0)})
    for method in ("uniform", "frontier"):
        cost(f"{method} on {len(TASKS):,} tasks", dred.Curriculum(levels=TASKS, method=method))
    cost("frontier on two parameters", dred.Curriculum(space, "frontier"))


if __name__ == "__main__":
    main()
