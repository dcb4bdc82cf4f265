"""Watching one episode."""

from pathlib import Path

import numpy as np
from PIL import Image

from dred.core.levels import Levels
from dred.core.playing import Moment, play_out
from dred.evaluation.agents import Agent
from dred.evaluation.scoring import Exam
from dred.support.files import atomic
from dred.support.types import State

_MOST_FRAMES, _FRAME_MS, _LAST_FRAME_MS = 300, 120, 1200


def trail(agent: Agent, level: Levels, exam: Exam) -> list[State]:
    """The simulator's states through the first episode that evaluation plays on one level.

    States share the arrays that did not change, such as a large map.
    """
    seeds = exam.seeds(level, 0)
    simulator = agent.domain.simulator(1)
    simulator.reset(np.arange(1), level, seeds)
    states = [{name: array[0] for name, array in simulator.state_dict().items()}]

    def watch(moment: Moment) -> None:
        before, now = states[-1], moment.simulator.state_dict()
        same = {name for name in now if np.array_equal(before[name], now[name][0])}
        states.append({name: before[name] if name in same else now[name][0] for name in now})

    play_out(agent.domain, agent.policy, level, seeds, watch)
    return states


def save_gif(path: Path, agent: Agent, level: Levels, exam: Exam) -> None:
    states = trail(agent, level, exam)
    ends = np.linspace(1, len(states), min(len(states), _MOST_FRAMES)).round().astype(int)
    frames = (Image.fromarray(agent.domain.render(level.data[0], states[:end])) for end in ends)
    durations = [_FRAME_MS] * (len(ends) - 1) + [_LAST_FRAME_MS]
    with atomic(path) as scratch:
        next(frames).save(
            scratch, "GIF", save_all=True, append_images=frames, duration=durations, loop=0
        )
