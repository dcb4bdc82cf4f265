"""What the tests of the shared curriculum send to Ray's processes."""

import os
import time
from pathlib import Path

import gymnasium
import numpy as np
from recorded import Timers

from dred import Curriculum
from dred.integrations import CurriculumVectorEnv


class Listening(Curriculum):
    """Keeps each reported episode as (the level's item, its return, its length)."""

    def __init__(self, *arguments, **named):
        super().__init__(*arguments, **named)
        self.heard, self.items = [], {}

    def sample(self, n=1, distinct=False):
        levels = super().sample(n, distinct)
        self.items.update(zip(levels.ids.tolist(), levels.items, strict=True))
        return levels

    def report(self, ids, returns, lengths=1, **rest):
        super().report(
            ids, returns=returns, lengths=np.broadcast_to(lengths, np.shape(ids)), **rest
        )
        for level, *results in np.broadcast(ids, returns, lengths):
            self.heard.append((self.items[level], *results))


def heard(shared):
    """The episodes, each with its level's values in place of the item."""
    return [(*item.values(), *rest) for item, *rest in shared.apply(lambda inside: inside.heard)]


class Player:
    """A worker with a batched simulator of its own."""

    def join(self, shared):
        self.shared, self.inner = shared, Timers(8, "SameStep")
        self.envs = CurriculumVectorEnv(self.inner, shared, self.inner.give)
        self.envs.reset()
        return os.getpid()

    def play(self, steps):
        """Gives the simulator's record. It does not wait for its reports to be taken."""
        for _ in range(steps):
            self.envs.step(None)
        return [episode[:3] for episode in self.inner.record]

    def report(self, ids, returns):
        for level, value in zip(ids, returns, strict=True):
            self.shared.report([level], returns=[value])

    def flush(self):
        self.shared.flush()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Logged(gymnasium.Wrapper):
    """Writes down each of CartPole's episodes, with the physics that its steps had."""

    def __init__(self, env, folder):
        super().__init__(env)
        self.path = Path(folder) / f"{os.getpid()}.csv"

    def reset(self, **options):
        self.steps = []
        return super().reset(**options)

    def step(self, action):
        _, reward, terminated, truncated, _ = result = super().step(action)
        self.steps.append((self.unwrapped.length, self.unwrapped.force_mag, reward))
        if terminated or truncated:
            [(length, force, reward)], count = set(self.steps), len(self.steps)
            with self.path.open("a") as file:
                print(length, force, reward * count, count, sep=",", file=file)
        return result
