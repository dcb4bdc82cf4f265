"""Watching one episode."""

from pathlib import Path

import numpy as np
from PIL import Image

from dred.core.files import atomic
from dred.core.levels import Levels
from dred.core.playing import Moment, play_out
from dred.core.types import State
from dred.evaluation.agents import Agent
from dred.evaluation.scoring import Protocol

_MOST_FRAMES, _FRAME_MS, _LAST_FRAME_MS = 300, 120, 1200


def trail(agent: Agent, level: Levels, protocol: Protocol) -> list[State]:
    """The simulator's states through the first episode that evaluation plays on one level."""
    seeds = protocol.seeds(level, 0)
    simulator = agent.domain.simulator(1)
    simulator.reset(np.arange(1), level, seeds)
    states = [simulator.state_dict()]

    def watch(moment: Moment) -> None:
        states.append(moment.simulator.state_dict())

    play_out(agent.domain, agent.policy, level, seeds, watch)
    return [{name: array[0] for name, array in state.items()} for state in states]


def save_gif(path: Path, agent: Agent, level: Levels, protocol: Protocol) -> None:
    states = trail(agent, level, protocol)
    ends = np.linspace(1, len(states), min(len(states), _MOST_FRAMES)).round().astype(int)
    frames = [Image.fromarray(agent.domain.render(level.data[0], states[:end])) for end in ends]
    durations = [_FRAME_MS] * (len(frames) - 1) + [_LAST_FRAME_MS]
    with atomic(path) as scratch:
        frames[0].save(
            scratch, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0
        )
