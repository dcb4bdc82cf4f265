"""Pictures of a level's parameters, and of an episode on it."""

import os
from collections.abc import Callable
from contextlib import suppress
from warnings import catch_warnings

import gymnasium
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dred.core.levels import Levels
from dred.domains.gym.simulator import LevelEnv, gym_actions
from dred.domains.gym.spaces import Translation
from dred.spaces.layout import present
from dred.spaces.parameters import Parameters
from dred.support.errors import DredError
from dred.support.types import Array, State

_SIDE, _MOST_SHOWN, _MOST_PIXELS = 240, 6, 400


def draw_parameters(space: Parameters, level: Array) -> Array:
    """Each value, over a bar that shows where it lies between its bounds."""
    picture = Image.new("RGB", (_SIDE, _SIDE), (240, 244, 250))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(20)
    values = space.values(level) if space.kinds else {}
    if not values:
        draw.text((10, 10), f"seed\n{level[0]}", "black", font)
    columns = np.flatnonzero(present(space.layout, level[None, : len(space.layout)]))
    for row, column in enumerate(columns[:_MOST_SHOWN]):
        (name, kind, *_), top = space.layout[column], 4 + row * _SIDE // _MOST_SHOWN
        value = values[name]
        ends = np.array([kind.low, level[column], kind.high] if kind else np.zeros(3))
        low, number, high = np.log(ends) if space.logarithmic[column] else ends
        share = np.clip((number - low) / (high - low or 1), 0, 1)
        shown = f"{value:.4g}" if isinstance(value, float) else str(value)
        draw.text((10, top), f"{name[:13]} {shown}", "black", font)
        draw.rectangle((10, top + 26, _SIDE - 10, top + 31), (205, 212, 225))
        draw.rectangle((10, top + 26, 10 + share * (_SIDE - 20), top + 31), (37, 99, 235))
    return np.asarray(picture)


class Camera:
    """Plays an episode's actions again in an environment that renders."""

    def __init__(self, make: Callable[..., LevelEnv], translation: Translation):
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        self.translation, self.env = translation, None
        with suppress(DredError, TypeError), catch_warnings(action="ignore"):  # it may not render
            self.env = make(render_mode="rgb_array")
        self.episode, self.played = b"", np.zeros(0)

    def picture(self, state: State, otherwise: Array) -> Array:
        if self.env is None or "rgb_array" not in self.env.metadata.get("render_modes", ()):
            return otherwise
        episode = state["levels"].tobytes() + state["seeds"].tobytes()
        actions = gym_actions(self.translation, state["actions"], state["times"])
        done = len(self.played)
        if episode != self.episode or not np.array_equal(actions[:done], self.played):
            level = Levels.of(state["levels"][None])
            self.env.reset(seed=int(state["seeds"]) % 2**31, options={"level": level})
            done = 0
        for action in actions[done:]:
            self.env.step(action)
        self.episode, self.played = episode, actions
        try:
            frame = Image.fromarray(np.asarray(self.env.render(), np.uint8))
        except gymnasium.error.DependencyNotInstalled:
            return otherwise
        frame.thumbnail((_MOST_PIXELS, _MOST_PIXELS))
        return np.asarray(frame)
