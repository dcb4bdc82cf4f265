"""Tile codes, and their MiniGrid encoding. A level is uint8 [height, width], border included."""

import numpy as np

from dred.grids.text import cropped
from dred.grids.tiles import TileSet
from dred.support.errors import DredError
from dred.support.types import Array

PADDING, EMPTY, WALL, MOSS, LAVA, GOAL, START = range(7)
KEY, LOCKED, CLOSED, OPEN = range(7, 11)  # of the key-and-door world, whose simulator adds them
UNSEEN = PADDING
CHARACTERS = " .#mLGS"
MAX_SIDE = 255

ENCODING = np.array(
    [(0, 0, 0), (1, 0, 0), (2, 5, 0), (3, 2, 0), (9, 0, 0), (8, 1, 0), (10, 0, 0)], np.uint8
)
"""MiniGrid's (object, colour, state) for each code."""

SCHEMA = TileSet(
    tiles={"lava": LAVA, "moss": MOSS, "wall": WALL, "empty": EMPTY},
    floors=(EMPTY, MOSS),
    hints=(MOSS, LAVA),
    start=START,
    goal=GOAL,
    frame=WALL,
    characters=CHARACTERS,
)
"""Every tile that `GridSimulator` knows. A world may have fewer, or add to them."""


def check_size(height: int, width: int, place: str) -> None:
    if max(height, width) > MAX_SIDE:
        raise DredError(f"{place}: {width} x {height} is past the limit of {MAX_SIDE} cells a side")


def fault(level: Array, schema: TileSet = SCHEMA) -> tuple[int, str] | None:
    """The row and nature of the first thing that makes an unpadded level unplayable."""
    codes = schema.codes
    lacking = {name: code for name, code in (("moss", MOSS), ("lava", LAVA)) if code not in codes}
    if lacking and len(rows := np.nonzero(np.isin(level, list(lacking.values())))[0]):
        return int(rows[0]), f"a maze has no {' or '.join(lacking)}"
    if found := schema.fault(level):
        return found
    gaps = level != WALL
    gaps[1:-1, 1:-1] = False
    if gaps.any():
        return int(np.nonzero(gaps)[0][0]), "the level's border must be all wall (#)"
    return None


def to_minigrid(levels: Array) -> Array:
    """[n, height, width] codes as MiniGrid arrays [n, x, y, 3]."""
    return ENCODING[levels.transpose(0, 2, 1)]


def from_minigrid(arrays: Array, source: str) -> Array:
    """MiniGrid arrays [n, x, y, 3], or one such array, as checked codes [n, height, width]."""
    shape, arrays = arrays.shape, arrays[None] if arrays.ndim == 3 else arrays
    if (
        arrays.ndim != 4
        or arrays.shape[3] != 3
        or arrays.dtype.kind not in "iuf"
        or not arrays.size
    ):
        raise DredError(f"{source}: expected numbers of shape [n, x, y, 3], found {shape}")
    check_size(arrays.shape[2], arrays.shape[1], source)
    objects = arrays[..., 0].transpose(0, 2, 1)
    levels = np.full(objects.shape, 255, np.uint8)
    for code, encoded in enumerate(ENCODING):
        levels[objects == encoded[0]] = code
    for number, level in enumerate(levels):
        unknown = level == 255
        inside = cropped(level)
        if np.count_nonzero(level) != inside.size or not inside.all():
            unknown |= level == PADDING
        if unknown.any():
            y, x = np.argwhere(unknown)[0]
            raise DredError(
                f"{source}, level {number + 1}: MiniGrid object {objects[number, y, x]} at "
                f"x={x}, y={y} is not a Cave Escape tile"
            )
        if found := fault(inside):
            raise DredError(f"{source}, level {number + 1}: {found[1]}")
    return levels
