"""Structures: a template, and how the solver reads it."""

import hashlib
from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le
from PIL import Image
from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

from dred.domains.gridworld.wfc import Solver, Weighting
from dred.grids.text import read_grids
from dred.support.components import suggestion
from dred.support.errors import DredError, first_line
from dred.support.files import read_text
from dred.support.messages import warn
from dred.support.types import Array, Config, Natural

MAX_TEMPLATE_SIDE = 128
_MOST_PIXELS = 4096
TEMPLATES = Path(__file__).parent / "templates"
_SYMBOLS = "#.123456789"
_SMALL_PATTERNS = {
    "dungeon_mazescaled",
    "maze_simple",
    "maze_wall",
    "obstacles_blackdots",
    "obstacles_hogs2",
}
_UNWRAPPED = {"maze_simple", "obstacles_blackdots", "rooms_fabric", "skew_cave"}


def built_in_structures() -> list[str]:
    return sorted(path.stem for path in TEMPLATES.glob("*.txt"))


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Structure:
    """One entry of a recipe's `structures`. What is unset comes from the recipe or the built-in."""

    train: Natural | None = None
    test: Natural | None = None
    template: Path | None = None
    pattern_size: Annotated[int, Ge(2), Le(6)] | None = None
    wrap: bool | None = None
    pattern_weights: Weighting = "orientations"

    def solver(self, name: str, folder: Path | None = None) -> Solver:
        return Solver(
            name,
            read_template(
                (self.template and self.template.expanduser()) or _find_template(name, folder)
            ),
            self.pattern_size or (2 if name in _SMALL_PATTERNS else 3),
            name not in _UNWRAPPED if self.wrap is None else self.wrap,
            self.pattern_weights,
        )


def describe_solver(solver: Solver) -> Config:
    content = solver.patterns.tobytes() + solver.weights.astype("<i8").tobytes()
    return {
        "patterns": hashlib.sha256(content).hexdigest()[:16],
        "pattern_size": solver.patterns.shape[1],
        "wrap": solver.wrap,
    }


def _find_template(name: str, folder: Path | None) -> Path:
    if folder is not None:
        if not folder.is_dir():
            raise DredError(f"dataset.templates={folder} is not a folder")
        for path in sorted(folder.iterdir()):
            if path.name.lower() in (f"{name.lower()}.png", f"{name.lower()}.txt"):
                return path
        raise DredError(
            f"{folder} has no {name}.png or {name}.txt: add it, or give the structure a template"
        )
    if name not in built_in_structures():
        raise DredError(
            f"structure {name} has no template and is not built "
            f"in{suggestion(name, built_in_structures())}"
        )
    return TEMPLATES / f"{name}.txt"


def read_template(path: Path) -> Array:
    """A text or PNG template as uint8 [height, width]: 0 is wall, and open tiles count from 1."""
    if path.suffix.lower() == ".png":
        template = _shrunk(_read_png(path), path)
    else:
        grids = list(read_grids(read_text(path), str(path), _SYMBOLS, MAX_TEMPLATE_SIDE))
        if not grids:
            raise DredError(f"{path} holds no template")
        for lines, grid in grids:
            if grid.shape[1] != grids[0][1].shape[1]:
                raise DredError(
                    f"{path}, line {lines[0]}: this row has {grid.shape[1]} cells, and the first "
                    f"has {grids[0][1].shape[1]}"
                )
        template = np.concatenate([grid for _, grid in grids])
    if not template.any():
        raise DredError(f"{path} is all wall: a template needs open cells")
    # Numbering open tiles by first appearance makes the layouts independent of the colours chosen.
    values, first = np.unique(template[template > 0], return_index=True)
    if len(values) > 255:
        raise DredError(
            f"{path} has {len(values)} colours, past the limit of 255: save it without smoothing"
        )
    renumbered = np.zeros(template.shape, np.uint8)
    for number, value in enumerate(values[np.argsort(first)], 1):
        renumbered[template == value] = number
    return renumbered


def _shrunk(pixels: Array, path: Path) -> Array:
    """One pixel a cell. Blocks of two or three pixels may be meant, and are left as they are."""
    edges = [np.flatnonzero(np.diff(side, axis=0).any(1)) + 1 for side in (pixels, pixels.T)]
    cell = int(np.gcd.reduce(np.concatenate([*edges, pixels.shape])))
    if cell > 3 and any(map(len, edges)):
        warn(f"{path} is drawn in {cell}-pixel cells: each is read as one cell")
        pixels = pixels[::cell, ::cell]
    if max(pixels.shape) > MAX_TEMPLATE_SIDE:
        raise DredError(
            f"{path} is {pixels.shape[1]} x {pixels.shape[0]}, past the limit of "
            f"{MAX_TEMPLATE_SIDE} pixels a side: draw one pixel for each cell"
        )
    return pixels


def _read_png(path: Path) -> Array:
    try:
        with Image.open(path) as image:
            if max(image.size) > _MOST_PIXELS:
                raise DredError(
                    f"{path} is {image.width} x {image.height}, past the limit of "
                    f"{_MOST_PIXELS} pixels a side: draw one pixel for each cell"
                )
            if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip
                return np.asarray(image).astype(np.int64)
            paper = Image.new("RGBA", image.size, "white")
            pixels = np.asarray(Image.alpha_composite(paper, image.convert("RGBA")))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise DredError(f"cannot read {path}: {first_line(error)}") from error
    return np.asarray(pixels[..., :3] @ np.array([1 << 16, 1 << 8, 1]))
