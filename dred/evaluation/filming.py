"""Watching one episode."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dred.core.levels import Levels
from dred.core.playing import Moment, endings, play_out
from dred.evaluation.agents import Agent
from dred.evaluation.scoring import EvalSettings
from dred.support.files import atomic
from dred.support.types import Array, State

_MOST_FRAMES, _FRAME_MS, _LAST_FRAME_MS = 300, 120, 1200
_SIDE, _CAPTION = 420, 34


class Trace(NamedTuple):
    """One episode of T steps.

    Attributes:
        states: the simulator's T + 1 states. They share the arrays that did not change.
        actions, rewards: [T, agents, ...] and [T, agents], each agent's own.
        transcript: what a language model was asked, and what it answered.
    """

    states: list[State]
    actions: Array
    rewards: Array
    outcome: str
    transcript: list[tuple[str, str]]


def trace(agent: Agent, level: Levels, exam: EvalSettings | None = None) -> Trace:
    """The first episode that evaluation plays on a level, in full.

    Args:
        agent: from `load_agent`.
        level: `Levels`, of which the first is played.
        exam: the settings of the evaluation, whose `seed` decides the episode.
    """
    level = level[:1]
    seeds, simulator = (exam or EvalSettings()).seeds(level, 0), agent.domain.simulator(1)
    simulator.reset(np.arange(1), level, seeds)
    states = [{name: array[0] for name, array in simulator.state_dict().items()}]
    moments: list[Moment] = []

    def watch(moment: Moment) -> None:
        before, now = states[-1], moment.simulator.state_dict()
        same = {name for name in now if np.array_equal(before[name], now[name][0])}
        states.append({name: before[name] if name in same else now[name][0] for name in now})
        moments.append(moment)
        outcome[:] = endings(agent.domain, moment).outcome.tolist()

    outcome: list[str] = []
    play_out(agent.domain, agent.policy, level, seeds, watch)
    steps, agents = [moment.outcome for moment in moments], agent.domain.spaces.agents
    rewards = [step.reward.repeat(agents) if step.shaped is None else step.shaped for step in steps]
    transcript: list[tuple[str, str]] = []
    if hasattr(agent.policy, "transcript"):
        transcript = agent.policy.transcript(moments[-1].memory[0])
    actions = np.stack([moment.actions for moment in moments])
    return Trace(states, actions, np.stack(rewards), outcome[0], transcript)


def _captioned(pixels: Array, text: str) -> Image.Image:
    picture = Image.fromarray(pixels)
    scale = max(1, round(_SIDE / max(picture.size)))
    picture = picture.resize((picture.width * scale, picture.height * scale), Image.Resampling.BOX)
    frame = Image.new("RGB", (max(picture.width, 280), picture.height + _CAPTION), "white")
    frame.paste(picture)
    ImageDraw.Draw(frame).text((8, picture.height + 6), text, "black", ImageFont.load_default(20))
    return frame


def save_gif(
    path: Path, agent: Agent, level: Levels, settings: EvalSettings, outcome: str
) -> Trace:
    """`outcome` is the results' word for the ending, which one episode alone may not show."""
    played = trace(agent, level, settings)
    states, steps = played.states, len(played.actions)
    shown = np.linspace(0, steps, min(steps + 1, _MOST_FRAMES)).round().astype(int)
    frames = (
        _captioned(
            agent.domain.render(level.data[0], states[: step + 1]),
            f"step {step} of {steps}" + f": {outcome}" * int(step == steps),
        )
        for step in shown
    )
    durations = [_FRAME_MS] * (len(shown) - 1) + [_LAST_FRAME_MS]
    with atomic(path) as scratch:
        next(frames).save(
            scratch, "GIF", save_all=True, append_images=frames, duration=durations, loop=0
        )
    return played
