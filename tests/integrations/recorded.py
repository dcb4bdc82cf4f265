"""Environments that keep their own record of each episode, and a curriculum's record to compare."""

from collections import Counter

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dred import GymDomain

SEEN = gymnasium.spaces.Box(0, 99, (1,))


class Timer(gymnasium.Env):
    """Shows its `duration` and lasts that long. Odd ones end by time. Pay and success are luck."""

    observation_space = SEEN
    duration = 2

    def __init__(self, continuous=False):
        spaces = gymnasium.spaces
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)
        self.record = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.played, self.time, self.total = self.duration, 0, 0.0
        return np.float32([self.played]), {}

    def step(self, action):
        reward = float(self.np_random.integers(1, 50))
        self.time, self.total, info = self.time + 1, self.total + reward, {}
        if ended := self.time == self.played:
            info["success"] = bool(self.np_random.integers(2))
            self.record.append((self.played, self.total, self.time, info["success"]))
        cut = ended and self.played % 2 == 1
        return np.float32([self.played]), reward, ended and not cut, cut, info

    def action_masks(self):
        return np.array([True, self.played % 2 == 0])


def timers(**env_kwargs):
    return GymDomain(Timer, {"duration": (2, 9)}, integers=("duration",), env_kwargs=env_kwargs)


TIMERS = timers()
EVERY = TIMERS.read_levels(np.arange(2, 10))


class Timers(VectorEnv):
    """The same as one batched simulator. Only durations above 4 give a verdict."""

    single_observation_space, single_action_space = SEEN, gymnasium.spaces.Discrete(2)

    def __init__(self, count, mode):
        self.num_envs, self.mode = count, AutoresetMode(mode)
        self.metadata = {"autoreset_mode": self.mode}
        self.observation_space = batch_space(SEEN, count)
        self.action_space = batch_space(self.single_action_space, count)
        self.upcoming, self.played, self.time, self.total = np.zeros((4, count), int)
        self.over, self.record, self.rng = np.zeros(count, bool), [], np.random.default_rng(0)

    def give(self, slots, levels):
        self.upcoming[slots] = [item["duration"] for item in levels.items]

    def start(self, mask):
        self.played[mask] = self.upcoming[mask]
        self.time[mask] = self.total[mask] = self.over[mask] = 0
        return np.float32(self.played[:, None])

    def reset(self, *, seed=None, options=None):
        return self.start((options or {}).get("reset_mask", np.ones(self.num_envs, bool))), {}

    def step(self, actions):
        live = ~self.over
        reward = self.rng.integers(-9, 10, self.num_envs) * live
        self.time += live
        self.total += reward
        ended, says = live & (self.time == self.played), self.played > 4
        success = (self.rng.random(self.num_envs) < 0.5) & says
        solved = np.where(says, success, self.total > 0)
        columns = (self.played, self.total, self.time, solved)
        self.record += zip(*(column[ended].tolist() for column in columns), strict=True)
        self.over |= ended
        info = {"is_success": success, "_is_success": says}
        if self.mode == AutoresetMode.SAME_STEP:
            seen, info = self.start(ended), {"final_info": info, "_final_info": ended}
        else:
            seen = self.start(~live & (self.mode == AutoresetMode.NEXT_STEP))
        return seen, reward, ended, np.zeros(self.num_envs, bool), info


class Reports:
    """What a curriculum is told, with each level's id turned back into its duration."""

    def __init__(self, curriculum):
        self.episodes, self.values, durations = [], [], {}
        sample, report = curriculum.sample, curriculum.report

        def sampling(n):
            levels = sample(n)
            own = curriculum.domain is not None
            found = levels.data[:, 0] if own else [item["duration"] for item in levels.items]
            durations.update(zip(levels.ids.tolist(), found, strict=True))
            return levels

        def reporting(ids, returns, lengths, **parts):
            report(ids, returns=returns, lengths=lengths, **parts)
            solved = parts.get("solved", returns > 0)
            levels = [durations[level] for level in ids.tolist()]
            self.episodes += zip(levels, returns, lengths, solved, strict=True)
            self.values += list(parts.get("values", ()))

        curriculum.sample, curriculum.report = sampling, reporting

    def assert_equal(self, *records):
        played = [episode for record in records for episode in record]
        assert len(played) > 8
        assert len({episode[0] for episode in played}) > 1
        assert Counter(self.episodes) == Counter(played)
