"""A picture of any tile game's level."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dred.grids.census import Census
from dred.grids.text import cropped
from dred.support.types import Array

_PIXELS, _LARGEST, _LEGIBLE = 480, 24, 10
_FLOOR, _WALL = (244, 241, 234), (72, 78, 92)
_COLOURS = [
    (230, 159, 0),
    (86, 180, 233),
    (0, 158, 115),
    (204, 121, 167),
    (240, 228, 66),
    (213, 94, 0),
    (0, 114, 178),
    (153, 153, 153),
]


def draw_tiles(level: Array, census: Census | None) -> Array:
    """RGB: a light floor, dark walls, and each other tile in a colour, under its character."""
    level = cropped(level)
    codes, cells = np.unique(level, return_inverse=True)
    plain, known = {ord(" "): _FLOOR, ord("#"): _WALL}, []
    if census is not None:
        walls = [code for code in census.terrain if code not in census.ground]
        plain = {census.frame or next(iter(walls), 0): _WALL, census.floor: _FLOOR}
        known = sorted({*census.pieces, *census.terrain} - set(plain))
    colours = [
        plain.get(code, _COLOURS[(known.index(code) if code in known else code) % len(_COLOURS)])
        for code in codes.tolist()
    ]
    side = int(np.clip(_PIXELS // max(level.shape), 1, _LARGEST))
    pixels = np.array(colours, np.uint8)[cells.reshape(level.shape)].repeat(side, 0).repeat(side, 1)
    if side < _LEGIBLE:
        return pixels
    picture, font = Image.fromarray(pixels), ImageFont.load_default(0.8 * side)
    draw = ImageDraw.Draw(picture)
    for y, x in np.argwhere(~np.isin(level, list(plain)) & (level < 128)).tolist():
        draw.text(((x + 0.5) * side, (y + 0.5) * side), chr(level[y, x]), "black", font, "mm")
    return np.asarray(picture)
