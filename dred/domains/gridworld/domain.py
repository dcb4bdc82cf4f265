"""The base of the worlds under MiniGrid's rules."""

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
from dred.data.tables import open_array
from dred.domains.gridworld import tiles
from dred.domains.gridworld.drawing import draw_level
from dred.domains.gridworld.narration import describe, narration
from dred.domains.gridworld.oracle import best_actions
from dred.domains.gridworld.parsing import ARROWS, parse_levels
from dred.domains.gridworld.simulator import DIRECTION, DIRECTIONS, MOST_STEPS, GridSimulator, X, Y
from dred.domains.gridworld.walls import count_walls
from dred.grids.actions import EAST, IDLE
from dred.grids.edits import edit, scatter
from dred.grids.text import checked_codes, write_grids
from dred.grids.tiles import TileSet
from dred.support.errors import DredError
from dred.support.types import Array, Count, Natural, State


@dataclass(frozen=True)
class GridWorld:
    """A world under MiniGrid's rules: an agent that turns, steps forward and sees a square ahead.

    A subclass gives its `name`, and its tiles as `grid`, in the codes of `tiles`. One with rules
    of its own also replaces `simulator`, `best_actions` and `metrics`, and `threshold` if it pays
    other rewards.

    Attributes:
        actions: 7 as in MiniGrid, or only the 3 that do anything.
        max_steps: the most steps in an episode. By default 10/9 of each level's area.
        max_objects: the most objects that a random level holds.
        shape: the height and width of random levels, in cells.
        view_size: the side of the square that the agent sees, in cells.
        see_through_walls: whether it sees what lies behind a wall.
        deterministic_start_state: it always starts facing the same way, and not a random one.
    """

    name: ClassVar[str]
    grid: ClassVar[TileSet] = tiles.SCHEMA
    encoding: ClassVar[Array] = tiles.ENCODING
    threshold: ClassVar[float | None] = 1 - 0.9
    """The least return that is a success: that of reaching the goal on the last step."""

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

    @property
    def characters(self) -> str:
        """Each code's character in text."""
        return self.grid.characters or tiles.CHARACTERS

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

    @property
    def space(self) -> Self:
        return self

    def sized(self, shape: tuple[int, ...]) -> Self:
        return replace(self, shape=shape)

    def simulator(self, slots: int) -> GridSimulator:
        if (self.grid.start, self.grid.goal) != (tiles.START, tiles.GOAL):
            raise DredError(
                f"{self.name} has other tile codes than {tiles.__name__}: give it its own simulator"
            )
        return GridSimulator(slots, *self.rules)

    @property
    def rules(self) -> tuple[int, bool, bool, int | None]:
        """The arguments of `GridSimulator` after its slots."""
        return (
            self.view_size,
            self.see_through_walls,
            self.deterministic_start_state,
            self.max_steps,
        )

    def tensor_rules(self, device: str) -> TensorRules:
        from dred.domains.gridworld.tensor_rules import GridRules  # imports torch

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
        distances = self.grid.goal_distances(levels.data)
        paths = np.where(levels.data == tiles.START, distances, -1).max((1, 2))
        return {"shortest_path": paths, "walls": count_walls(levels.data), "solvable": paths > 0}

    def render(self, level: Array, trail: Sequence[State] = ()) -> Array:
        return draw_level(level, trail, self.view_size)

    def best_actions(self, state: State) -> Array:
        return best_actions(state["grids"], state["agents"])

    @property
    def narration(self) -> Narration:
        return narration(list(self.grid.tiles), self.actions, self.max_steps)

    def describe(self, observations: Array, view: View) -> list[str]:
        return [describe(observation, view) for observation in observations]

    def actions_taken(self, before: State, after: State) -> Array:
        moved = (before["agents"][:, [X, Y]] != after["agents"][:, [X, Y]]).any(1)
        return np.where(moved, EAST + after["agents"][:, DIRECTION], IDLE)

    def whereabouts(self, state: State) -> Whereabouts:
        x, y = state["agents"][:, [X, Y]].T
        in_lava = state["grids"][np.arange(len(y)), y, x] == tiles.LAVA
        return Whereabouts(x, y, np.where(in_lava, "lava", ""))

    def fault(self, level: Array) -> tuple[int, str] | None:
        """The row and nature of the first thing that makes an unpadded level unplayable."""
        return tiles.fault(level, self.grid)

    def parse(self, text: str, source: str = "text") -> Levels:
        """An arrow (> v < ^) is a start with its direction."""
        return parse_levels(text, source, self.characters, self.fault)

    def import_levels(self, path: Path) -> Iterator[Levels]:
        arrays = open_array(path)
        if arrays.ndim == 4 and arrays.shape[3] == 3:  # MiniGrid's own, known by their objects
            codes = np.full(256, 255)
            codes[self.encoding[::-1, 0]] = np.arange(len(self.encoding))[::-1]
            arrays = codes[arrays[..., 0].astype(np.uint8)].transpose(0, 2, 1)
        yield Levels.of(checked_codes(arrays, str(path), self.grid.codes, self.fault))

    def format(self, levels: Levels) -> str:
        grids = levels.data.copy()
        for offset, name in enumerate(DIRECTIONS):
            facing = levels.column("direction", "")[:, None, None] == name
            grids[facing & (levels.data == tiles.START)] = len(self.characters) + offset
        return write_grids(grids, self.characters + ARROWS)

    def export_array(self, levels: Levels) -> Array:
        return self.encoding[levels.data.transpose(0, 2, 1)]
