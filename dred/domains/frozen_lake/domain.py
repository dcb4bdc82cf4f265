"""The FrozenLake domain, and the recipe of its datasets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le
from PIL import Image, ImageDraw

from dred.core.levels import Levels
from dred.core.narration import Narration, View
from dred.core.protocols import Spaces, Whereabouts
from dred.core.recipes import Quota, candidate_seeds
from dred.data.tables import TABLE_SUFFIXES, open_array
from dred.domains.frozen_lake import maps
from dred.domains.frozen_lake.narration import describe, narration
from dred.domains.frozen_lake.parsing import find_maps
from dred.domains.frozen_lake.simulator import CLOCK, LakeSimulator, X, Y
from dred.domains.frozen_lake.tasks import read_tasks, task_levels
from dred.grids.edits import edit, scatter
from dred.grids.text import checked_codes, checked_levels, write_grids
from dred.grids.tiles import TileSet
from dred.support.errors import DredError
from dred.support.random import uniforms
from dred.support.types import Array, Config, Count, Fraction, Natural, Seed, State

Side = Annotated[int, Ge(2), Le(maps.MAX_SIDE)]
_COLOURS = np.array(
    [(255, 255, 255), (205, 232, 250), (22, 50, 92), (250, 204, 21), (37, 99, 235)], np.uint8
)


@dataclass(frozen=True)
class FrozenLake:
    """Reach the goal in time for a reward of 1.

    The actions 0 to 3 are Left, Down, Right and Up. The student sees the whole map, centred on the
    player, and the steps left.

    Args:
        slippery: a move goes as chosen or at a right angle to it, each with chance 1/3.
        max_steps: the most steps in an episode.
        shape: a height and width, in cells, that hold any training map.
    """

    name: ClassVar[str] = "frozen_lake"
    grid: ClassVar[TileSet] = maps.SCHEMA
    threshold: ClassVar[float] = 1.0
    """The least return that is a success."""

    slippery: bool = False
    max_steps: Count = 8
    shape: tuple[int, ...] = (6, 6)

    @cached_property
    def spaces(self) -> Spaces:
        side = 2 * max(self.shape) - 1
        symbols = (maps.START,) * side**2 + (CLOCK,)
        return Spaces(
            len(symbols),
            4,
            symbols=symbols,
            picture=(side, side),
            palette=np.eye(maps.START)[:, 1:],
        )

    @property
    def space(self) -> FrozenLake:
        return self

    def sized(self, shape: tuple[int, ...]) -> FrozenLake:
        return replace(self, shape=shape)

    def simulator(self, slots: int) -> LakeSimulator:
        return LakeSimulator(slots, max(self.shape) - 1, self.slippery, self.max_steps)

    def random_levels(self, n: int, rng: np.random.Generator) -> Levels:
        """Of the largest size, with holes in up to half of the cells."""
        holes = rng.integers(0, self.shape[0] * self.shape[1] // 2 + 1, n)
        return Levels.of(scatter(self.grid, self.shape, holes, rng))

    def simple_levels(self, n: int, rng: np.random.Generator) -> Levels:
        return Levels.of(scatter(self.grid, self.shape, np.zeros(n, np.int64), rng))

    def mutate(self, parents: Levels, edits: int, rng: np.random.Generator) -> Levels:
        return Levels.of(edit(self.grid, parents.data, edits, rng))

    def metrics(self, levels: Levels) -> dict[str, Array]:
        paths = maps.shortest_paths(levels.data)
        holes = (levels.data == maps.HOLE).sum((1, 2)) / np.count_nonzero(levels.data, (1, 2))
        return {
            "shortest_path": paths,
            "hole_density": holes,
            "solvable": (paths > 0) & (paths <= self.max_steps),
        }

    def render(self, level: Array, trail: Sequence[State] = ()) -> Array:
        cell = max(2, 240 // max(level.shape))
        picture = Image.fromarray(_COLOURS[level].repeat(cell, 0).repeat(cell, 1))
        if trail:
            centres = [tuple((state["players"][[X, Y]] + 0.5) * cell) for state in trail]
            draw = ImageDraw.Draw(picture)
            draw.line(centres, (220, 38, 90), max(1, cell // 10))
            draw.regular_polygon((*centres[-1], cell / 3), 24, fill=(220, 38, 90))
        return np.asarray(picture)

    @property
    def narration(self) -> Narration:
        return narration(self.slippery, self.max_steps)

    def describe(self, observations: Array, view: View) -> list[str]:
        return [describe(observation, view) for observation in observations]

    def whereabouts(self, state: State) -> Whereabouts:
        y, x = state["players"][:, [Y, X]].T
        in_hole = state["maps"][np.arange(len(y)), y, x] == maps.HOLE
        return Whereabouts(x, y, np.where(in_hole, "hole", ""))

    def parse(self, text: str, source: str = "text") -> Levels:
        """Rows of S, F, H and G; or Python's lists of them, as in Gymnasium's source."""
        return checked_levels(find_maps(text, source), source, self.grid.fault)

    def format(self, levels: Levels) -> str:
        return write_grids(levels.data, maps.CHARACTERS)

    def import_levels(self, path: Path) -> Iterator[Levels]:
        if path.suffix.lower() == ".npy":
            yield Levels.of(
                checked_codes(open_array(path), str(path), self.grid.codes, self.grid.fault)
            )
        elif path.suffix.lower() in TABLE_SUFFIXES:
            yield read_tasks(path, self.max_steps)
        else:
            raise DredError(f"{path} is neither text maps nor a .csv or .parquet table of tasks")

    def export_array(self, levels: Levels) -> Array:
        return levels.data


class LakeRecipe:
    """Solvable square maps whose size and frozen share are drawn uniformly from two ranges.

    They can be solved within `max_steps`, which by default is the domain's.
    """

    domain_name = FrozenLake.name
    domain_keys = ("max_steps",)

    def __init__(
        self,
        domain: FrozenLake,
        seed: Seed,
        train: Natural,
        test: Natural,
        sizes: tuple[Side, Side],
        p: tuple[Fraction, Fraction],
        max_steps: Count | None = None,
    ):
        domain = replace(domain, max_steps=max_steps or domain.max_steps)
        self.domain, self.seed, self.train, self.test = domain, seed, train, test
        self.sizes, self.p = sorted(sizes), sorted(p)

    def quotas(self) -> list[Quota]:
        return [Quota("train", "lake", self.train), Quota("test", "lake", self.test)]

    def candidates(self, quota: Quota, start: int, stop: int) -> Levels:
        (small, large), (low, high) = self.sizes, self.p
        tasks = [
            (int(a * 2**31), small + int(b * (large - small + 1)), round(low + c * (high - low), 4))
            for a, b, c in uniforms(candidate_seeds(self.seed, quota, start, stop), 3).tolist()
        ]
        levels = task_levels(tasks, self.domain.max_steps, "the recipe")
        return levels.with_info(**self.domain.metrics(levels))

    def describe(self) -> Config:
        settings = {name: getattr(self, name) for name in ("seed", "train", "test", "sizes", "p")}
        return settings | {"max_steps": self.domain.max_steps}
