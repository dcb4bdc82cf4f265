"""Cave Escape as Gymnasium environments that play a dataset."""

from pathlib import Path
from typing import Any

import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Floor, Goal, Lava, Wall
from minigrid.minigrid_env import MiniGridEnv

from dred.core.levels import Levels
from dred.domains.gridworld import tiles
from dred.domains.gridworld.simulator import step_limit
from dred.domains.minigrid.domain import CaveEscape
from dred.grids.text import cropped
from dred.integrations.environments import DomainVectorEnv, levels_of, world_of
from dred.support.errors import DredError

_OBJECTS = {tiles.WALL: Wall, tiles.MOSS: Floor, tiles.LAVA: Lava, tiles.GOAL: Goal}


def _mission() -> str:
    return "get to the green goal square"


def _levels(dataset: str | Path | Levels, split: str) -> Levels:
    levels = levels_of(dataset, split, CaveEscape())
    if not (levels.data == tiles.START).any((1, 2)).all():
        raise DredError("these levels have no start: a dataset of layouts cannot be played")
    return levels


class CaveEscapeEnv(MiniGridEnv):
    """`minigrid`'s own environment. Each reset draws a level, or takes `options={"level": i}`."""

    def __init__(
        self,
        dataset: str | Path | Levels,
        split: str = "train",
        view_size: int = 5,
        see_through_walls: bool = True,
        deterministic_start_state: bool = False,
        max_steps: int | None = None,
        **rendering: Any,
    ):
        self.levels = _levels(dataset, split)
        self._fixed_start, self._limit = deterministic_start_state, max_steps
        self._wanted: int | None = None
        self._index = 0
        height, width = self.levels.shape
        super().__init__(
            MissionSpace(_mission),
            width=width,
            height=height,
            max_steps=max_steps or step_limit(height, width),
            see_through_walls=see_through_walls,
            agent_view_size=view_size,
            **rendering,
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._wanted = (options or {}).get("level")
        observation: Any = super().reset(seed=seed)[0]
        return observation, {"level_id": int(self.levels.ids[self._index])}

    def _gen_grid(self, width: int, height: int) -> None:
        self._index = (
            int(self.np_random.integers(len(self.levels))) if self._wanted is None else self._wanted
        )
        level = self.levels.data[self._index]
        self.max_steps = self._limit or step_limit(*cropped(level).shape)
        self.grid = Grid(width, height)
        for (y, x), tile in np.ndenumerate(level):
            if tile == tiles.START:
                self.agent_pos = (x, y)
            elif tile != tiles.EMPTY:
                self.grid.set(x, y, _OBJECTS.get(int(tile), Wall)())
        self.agent_dir = 0 if self._fixed_start else int(self.np_random.integers(4))


class CaveEscapeVectorEnv(DomainVectorEnv):
    """The same world on the Numba simulator."""

    def __init__(
        self, dataset: str | Path | Levels, num_envs: int = 1, split: str = "train", **settings: Any
    ):
        domain = world_of(CaveEscape, settings)
        super().__init__(domain, _levels(dataset, split), num_envs, split, **settings)
