"""The Cave Escape domain."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from annotated_types import Ge, Le
from gymnasium import spaces as gym

from dred.core.levels import Levels
from dred.core.narration import Narration, View
from dred.core.protocols import Spaces, TensorRules, Whereabouts
from dred.domains.minigrid import tiles
from dred.domains.minigrid.drawing import draw_level
from dred.domains.minigrid.importing import read_arrays, read_reference
from dred.domains.minigrid.metrics import measure
from dred.domains.minigrid.narration import describe, narration
from dred.domains.minigrid.oracle import best_actions
from dred.domains.minigrid.parsing import parse_levels
from dred.domains.minigrid.simulator import DIRECTION, MOST_STEPS, GridSimulator, X, Y
from dred.grids.actions import EAST, IDLE
from dred.grids.edits import edit, scatter
from dred.grids.schema import GridSchema
from dred.grids.text import write_grids
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Array, Count, Natural, State


@dataclass(frozen=True)
class CaveEscape:
    """MiniGrid with walls, moss and lava.

    Attributes:
        actions: 7 as in MiniGrid, or only the 3 that do anything.
        max_steps: by default 10/9 of each level's area.
        max_objects: the most that a random level holds.
        shape: the height and width of random levels.
    """

    name: ClassVar[str] = "minigrid"
    grid: ClassVar[GridSchema] = tiles.SCHEMA
    encoding: ClassVar[Array] = tiles.ENCODING

    view_size: Annotated[int, Ge(3), Le(31)] = 5
    see_through_walls: bool = True
    deterministic_start_state: bool = False
    actions: Literal[3, 7] = 7
    max_steps: Count | None = None
    max_objects: Natural = 59
    shape: tuple[int, ...] = (15, 15)

    def __post_init__(self) -> None:
        if self.max_steps is not None and not 0 < self.max_steps <= MOST_STEPS:
            raise DredError(
                f"bad value domain.max_steps={self.max_steps}: it should be 1 to {MOST_STEPS:,}"
            )
        if self.view_size % 2 == 0:
            raise DredError(f"bad value domain.view_size={self.view_size}: it should be odd")

    @cached_property
    def spaces(self) -> Spaces:
        cells = self.view_size**2
        return Spaces(
            features=cells + 1,
            actions=self.actions,
            symbols=(tiles.START,) * cells + (4,),
            picture=(self.view_size, self.view_size),
            palette=tiles.ENCODING[: tiles.START] / 10,
        )

    def sized(self, shape: tuple[int, ...]) -> Self:
        return replace(self, shape=shape)

    def simulator(self, slots: int) -> GridSimulator:
        return GridSimulator(slots, *self.rules)

    @property
    def rules(self) -> tuple[int, bool, bool, int | None]:
        return (
            self.view_size,
            self.see_through_walls,
            self.deterministic_start_state,
            self.max_steps,
        )

    def tensor_rules(self, device: str) -> TensorRules:
        from dred.domains.minigrid.tensor_rules import GridRules  # imports torch

        return GridRules(self.view_size, self.see_through_walls, device)

    def gym_spaces(self) -> tuple[gym.Space[Any], gym.Space[Any]]:
        image = gym.Box(0, 255, (self.view_size, self.view_size, 3), np.uint8)
        return gym.Dict(image=image, direction=gym.Discrete(4)), gym.Discrete(self.actions)

    def gym_observations(self, rows: Array) -> dict[str, Array]:
        image = self.encoding.take(rows[:, :-1], 0).reshape(-1, self.view_size, self.view_size, 3)
        return {"direction": rows[:, -1].astype(np.int64), "image": image}

    def random_levels(self, n: int, rng: np.random.Generator) -> Levels:
        return Levels.of(
            scatter(self.grid, self.shape, rng.integers(0, self.max_objects + 1, n), rng)
        )

    def simple_levels(self, n: int, rng: np.random.Generator) -> Levels:
        return Levels.of(scatter(self.grid, self.shape, np.zeros(n, np.int64), rng))

    def mutate(self, parents: Levels, edits: int, rng: np.random.Generator) -> Levels:
        return Levels.of(edit(self.grid, parents.data, edits, rng))

    def metrics(self, levels: Levels) -> dict[str, Array]:
        return measure(levels.data)

    def render(self, level: Array, trail: Sequence[State] = ()) -> Array:
        return draw_level(level, trail, self.view_size)

    def best_actions(self, state: State) -> Array:
        return best_actions(state["grids"], state["agents"])

    @property
    def narration(self) -> Narration:
        return narration(list(self.grid.tiles), self.actions, self.max_steps)

    def describe(self, observations: Array, view: View) -> list[str]:
        return [describe(observation, view) for observation in observations]

    def deeds(self, before: State, after: State) -> Array:
        return self.actions_taken(before, after)

    def actions_taken(self, before: State, after: State) -> Array:
        moved = (before["agents"][:, [X, Y]] != after["agents"][:, [X, Y]]).any(1)
        return np.where(moved, EAST + after["agents"][:, DIRECTION], IDLE)

    def whereabouts(self, state: State) -> Whereabouts:
        x, y = state["agents"][:, [X, Y]].T
        in_lava = state["grids"][np.arange(len(y)), y, x] == tiles.LAVA
        return Whereabouts(x, y, np.where(in_lava, "lava", ""))

    def parse(self, text: str, source: str = "text") -> Levels:
        levels = parse_levels(text, source)
        if levels.info.pop("direction", None) is not None:
            warn(f"{source}: an arrow is read as the start, and its direction is not kept")
        return levels

    def format(self, levels: Levels) -> str:
        return write_grids(levels.data, tiles.CHARACTERS)

    def import_levels(self, path: Path) -> Iterator[Levels]:
        return read_reference(path) if path.is_dir() else read_arrays(path)

    def export_array(self, levels: Levels) -> Array:
        return self.encoding[levels.data.transpose(0, 2, 1)]
