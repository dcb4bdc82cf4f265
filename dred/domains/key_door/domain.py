"""The key-and-door domain."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Spaces
from dred.domains.gridworld import tiles
from dred.domains.gridworld.domain import GridWorld
from dred.domains.gridworld.tiles import EMPTY, GOAL, KEY, LOCKED, OPEN, START, WALL
from dred.domains.gridworld.walls import count_walls, edit_walls
from dred.domains.key_door.oracle import quickest
from dred.domains.key_door.simulator import KeyDoorSimulator, with_handling
from dred.grids.paths import distances
from dred.grids.tiles import TileSet
from dred.support.errors import DredError
from dred.support.types import Array, State

SCHEMA = TileSet(
    {"wall": WALL, "empty": EMPTY, "key": KEY, "door": LOCKED},
    floors=(EMPTY, KEY, LOCKED),
    start=START,
    goal=GOAL,
    frame=WALL,
    singles=(KEY, LOCKED),
    characters=tiles.CHARACTERS + "KD",
)
_YELLOW = 4


def reachable(grids: Array, blocking: tuple[int, ...]) -> Array:
    """[n, height, width]: the cells that the start leads to."""
    return distances(SCHEMA.navigable(grids) & ~np.isin(grids, blocking), grids == START) >= 0


def place(grids: Array, code: int, allowed: Array, rng: np.random.Generator) -> None:
    """Move each grid's `code` to a uniform one of its `allowed` cells, if it has any."""
    rows = np.flatnonzero(allowed.any((1, 2)))
    cells = (rng.random(grids.shape) * allowed).reshape(len(grids), -1).argmax(1)
    grids[(grids == code) & allowed.any((1, 2), keepdims=True)] = EMPTY
    grids[(rows, *np.unravel_index(cells[rows], grids.shape[1:]))] = code


@dataclass(frozen=True)
class KeyDoor(GridWorld):
    """A random level has `max_objects` walls drawn with replacement, then its four objects."""

    name: ClassVar[str] = "key_door"
    grid: ClassVar[TileSet] = SCHEMA
    encoding: ClassVar[Array] = np.vstack(
        [
            tiles.ENCODING,
            np.array([(5, _YELLOW, 0), *((4, _YELLOW, state) for state in (2, 1, 0))], np.uint8),
        ]
    )

    actions: Literal[7] = 7
    max_objects: int = 60

    @cached_property
    def spaces(self) -> Spaces:
        symbols = (OPEN + 1,) * self.view_size**2 + (4,)
        return replace(super().spaces, symbols=symbols, palette=self.encoding / 10)

    def simulator(self, slots: int) -> KeyDoorSimulator:
        return KeyDoorSimulator(slots, *self.rules)

    def _random(self, n: int, walls: int, rng: np.random.Generator) -> Levels:
        shape = SCHEMA.interior_shape(self.shape)
        if (cells := shape[0] * shape[1]) < 4:
            raise DredError(f"a level of {self.shape} has no room for a key and a door")
        levels = np.full((n, cells), EMPTY, np.uint8)
        levels[np.arange(n)[:, None], rng.integers(0, cells, (n, walls))] = WALL
        free_first = np.argsort(rng.random((n, cells)) + (levels == WALL), 1)
        levels[np.arange(n)[:, None], free_first[:, :4]] = START, GOAL, LOCKED, KEY
        return Levels.of(SCHEMA.framed(levels.reshape(n, *shape)))

    def random_levels(self, n: int, rng: np.random.Generator) -> Levels:
        return self._random(n, self.max_objects, rng)

    def simple_levels(self, n: int, rng: np.random.Generator) -> Levels:
        return self._random(n, 0, rng)

    def mutate(self, parents: Levels, edits: int, rng: np.random.Generator) -> Levels:
        """A maze's edits; and the key and the door each move as often as the goal would."""
        children = edit_walls(parents.data, edits, rng)
        for code in (KEY, LOCKED):
            moves = rng.random((len(children), 1, 1)) > (2 / 3) ** edits
            place(children, code, (children == EMPTY) & moves, rng)
        return Levels.of(children)

    def metrics(self, levels: Levels) -> dict[str, Array]:
        """`fewest_steps` counts turns and handling too, from a start that faces east."""
        grids, n = levels.data, len(levels)
        simulator = replace(self, deterministic_start_state=True).simulator(n)
        simulator.reset(np.arange(n), Levels(grids, levels.ids), np.zeros(n, np.int64))
        steps = quickest(simulator.grids, simulator.agents, simulator.carrying)[1]
        without = (reachable(grids, (LOCKED,)) & (grids == GOAL)).any((1, 2))
        return {
            "fewest_steps": steps,
            "walls": count_walls(grids),
            "needs_key": ((steps > 0) & ~without).astype(np.int64),
            "solvable": steps > 0,
        }

    def best_actions(self, state: State) -> Array:
        return quickest(state["grids"], state["agents"], state["carrying"])[0]

    def actions_taken(self, before: State, after: State) -> Array:
        hands = before["carrying"], after["carrying"]
        moves = super().actions_taken(before, after)
        return with_handling(before["grids"], after["grids"], before["agents"], *hands, moves)
