"""The Cave Escape domain."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from dred.core.levels import Levels
from dred.domains.gridworld.domain import GridWorld
from dred.domains.minigrid.importing import read_arrays, read_reference
from dred.domains.minigrid.metrics import measure
from dred.grids.text import write_grids
from dred.support.messages import warn
from dred.support.types import Array


@dataclass(frozen=True)
class CaveEscape(GridWorld):
    """MiniGrid with walls, moss and lava. A level does not say which way the agent faces."""

    name: ClassVar[str] = "minigrid"

    def metrics(self, levels: Levels) -> dict[str, Array]:
        return measure(levels.data)

    def parse(self, text: str, source: str = "text") -> Levels:
        levels = super().parse(text, source)
        if levels.info.pop("direction", None) is not None:
            warn(f"{source}: an arrow is read as the start, and its direction is not kept")
        return levels

    def format(self, levels: Levels) -> str:
        return write_grids(levels.data, self.characters)

    def import_levels(self, path: Path) -> Iterator[Levels]:
        return read_reference(path) if path.is_dir() else read_arrays(path)
