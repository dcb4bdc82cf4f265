"""Syllabus's Prioritized Level Replay, as a callback that chooses the levels of a `TaskEnv`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from syllabus.curricula import TaskSampler

from dred.support.types import Array
from experiments.outside.task import TaskEnv


class SyllabusPLR(BaseCallback):
    """Syllabus's sampler, given each episode's mean absolute advantage: its default score.

    Its own rollout storage is left out, since after each rollout it loops in Python over every
    pair of slot and level. Its default schedule needs an evaluator; the fixed one plays each level
    once and then replays. It draws from NumPy's global generator, which PPO seeds.
    """

    def __init__(self, env: TaskEnv, timed: Callable[[Any], Any]):
        super().__init__()
        # Its default temperature of 0.1 would give nine slots in ten the same level for a rollout.
        levels = list(range(len(env.table)))
        sampler = TaskSampler(levels, num_steps=1, replay_schedule="fixed", temperature=1.0)
        self.sample, self.score = timed(sampler.sample), timed(sampler.update_task_score)
        self.env = env
        self.playing, self.upcoming = np.zeros((2, env.num_envs), int)
        self.errors, self.lengths = np.zeros((2, env.num_envs))
        self.history: list[tuple[Array, Array]] = []

    def _init_callback(self) -> None:
        if self.model.num_timesteps == 0:
            slots = np.arange(self.env.num_envs)
            self._advance(slots)
            self.model._last_obs = self.env.reset()
            self._advance(slots)

    def _advance(self, slots: Array) -> None:
        self.playing[slots] = self.upcoming[slots]
        self.upcoming[slots] = [self.sample() for _ in slots]
        self.env.upcoming[slots] = self.env.table[self.upcoming[slots]]

    def _on_step(self) -> bool:
        ended = np.flatnonzero(self.locals["dones"])
        self.history.append((ended, self.playing[ended]))
        self._advance(ended)
        return True

    def _on_rollout_end(self) -> None:
        advantages = self.locals["rollout_buffer"].advantages
        for errors, (ended, levels) in zip(abs(advantages), self.history, strict=True):
            self.errors += errors
            self.lengths += 1
            for slot, level in zip(ended, levels.tolist(), strict=True):
                score = self.errors[slot] / self.lengths[slot]
                self.score(0, level, score, score, num_steps=1)
            self.errors[ended] = self.lengths[ended] = 0
        self.history = []
