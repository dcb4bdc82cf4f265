"""The names under which tile sets, paths and symmetries were released."""

from dred.grids.paths import (
    NEIGHBOURS,
    UNREACHABLE,
    distances,
    flood,
    largest_regions,
    wall_distances,
)
from dred.grids.symmetry import random_symmetry, symmetries
from dred.grids.tiles import TileSet

__all__ = [
    "NEIGHBOURS",
    "UNREACHABLE",
    "GridSchema",
    "distances",
    "flood",
    "largest_regions",
    "random_symmetry",
    "symmetries",
    "wall_distances",
]

GridSchema = TileSet
