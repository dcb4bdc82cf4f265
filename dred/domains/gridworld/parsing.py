"""Levels as people paste them: typed, with or without a border, or printed by `minigrid`."""

import re
from collections.abc import Callable

import numpy as np

from dred.core.levels import Levels
from dred.domains.gridworld import tiles
from dred.domains.gridworld.simulator import DIRECTIONS
from dred.grids.text import checked_levels, read_grids
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Array

ARROWS = ">v<^"
# `pprint_grid` gives each cell two characters: its object and its colour.
_PRINTED_ROW = re.compile(r"^[ \t]*(WG(?:..)*WG)[ \t]*$", re.MULTILINE)
_PRINTED_CELLS = {"  ": ".", ">>": ">", "VV": "v", "<<": "<", "^^": "^"}
_PRINTED_OBJECTS = {"W": "#", "F": "m", "V": "L", "G": "G", "L": "D"}


def _from_printed(row: re.Match[str]) -> str:
    cells = re.findall("..", row[1])
    return "".join(_PRINTED_CELLS.get(c) or _PRINTED_OBJECTS.get(c[0], c[0]) for c in cells)


def parse_levels(
    text: str,
    source: str,
    characters: str = tiles.CHARACTERS,
    fault: Callable[[Array], tuple[int, str] | None] = tiles.fault,
) -> Levels:
    """With a `direction` column if any start is an arrow."""
    text = _PRINTED_ROW.sub(_from_printed, text)
    grids, directions, unframed = [], [], []
    try:
        found = list(read_grids(text, source, characters + ARROWS, tiles.MAX_SIDE))
    except DredError as error:
        raise DredError(str(error).replace(" > v < ^", "")) from None
    for lines, grid in found:
        arrows = grid >= len(characters)
        directions.append(DIRECTIONS[grid[arrows][0] - len(characters)] if arrows.any() else "")
        grid[arrows] = tiles.START
        edge = np.concatenate([grid[0], grid[-1], grid[:, 0], grid[:, -1]])
        if (edge == tiles.WALL).mean() < 0.5:  # with more wall, it is a border with a slip in it
            unframed.append(lines[0])
            lines, grid = [lines[0], *lines, lines[-1]], tiles.SCHEMA.framed(grid[None])[0]
            tiles.check_size(len(grid), grid.shape[1], f"{source}, line {lines[0]}")
        grids.append((lines, grid))
    levels = checked_levels(grids, source, fault)
    if unframed:
        warn(
            f"{source}: a wall border was added to {len(unframed)} levels, from line {unframed[0]}"
        )
    return levels.with_info(direction=directions) if any(directions) else levels
