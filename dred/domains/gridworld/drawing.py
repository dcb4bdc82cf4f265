"""Pictures of levels, and of an agent in them."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from dred.domains.gridworld.simulator import DIRECTION, X, Y
from dred.domains.gridworld.tiles import KEY, START
from dred.grids.paths import NEIGHBOURS
from dred.grids.text import cropped
from dred.support.types import Array, State

COLOURS = np.array(
    [
        (20, 20, 24),
        (244, 241, 232),
        (62, 62, 70),
        (139, 195, 124),
        (240, 110, 40),
        (250, 204, 21),
        (37, 99, 235),
        (0, 170, 170),  # the key; then a door that is locked, closed and open
        (150, 60, 170),
        (190, 120, 200),
        (230, 205, 235),
    ],
    np.uint8,
)
_AGENT, _PATH, _VIEW = (220, 38, 90), (220, 38, 90, 150), (86, 180, 233, 70)


def draw_level(level: Array, trail: Sequence[State], view_size: int) -> Array:
    """The level; with a trail, also the agent's path, the agent, and the square that it sees."""
    level = cropped(level)
    if trail and level.max() >= KEY:  # these come and go
        now = trail[-1]["grids"][: len(level), : level.shape[1]]
        level = np.where((level == START) & (now != KEY), START, now)
    side = max(level.shape)
    cell = max(2, (max(360, min(12 * side, 640)) if trail else 120) // side)
    pixels = COLOURS[level].repeat(cell, 0).repeat(cell, 1)
    if not trail:
        return np.asarray(pixels)
    picture = Image.fromarray(pixels)
    draw = ImageDraw.Draw(picture, "RGBA")
    agents = np.array([state["agents"] for state in trail])
    centres = (agents[:, [X, Y]] + 0.5) * cell
    ahead = np.array(NEIGHBOURS[agents[-1, DIRECTION]][::-1]) * cell
    right = np.array([-ahead[1], ahead[0]])

    def shape(corners: Sequence[tuple[float, float]]) -> list[tuple[float, ...]]:
        return [tuple(centres[-1] + forward * ahead + side * right) for forward, side in corners]

    half, depth = view_size / 2, view_size - 0.5
    view = shape([(-0.5, -half), (depth, -half), (depth, half), (-0.5, half)])
    draw.polygon(view, _VIEW)
    draw.line([*view, view[0]], (0, 140, 255), 3)
    draw.line([tuple(centre) for centre in centres], _PATH, max(1, cell // 6))
    draw.polygon(shape([(0.45, 0), (-0.35, 0.38), (-0.35, -0.38)]), _AGENT)
    return np.asarray(picture)
