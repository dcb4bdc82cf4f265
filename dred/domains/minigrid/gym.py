"""Gymnasium environments that play a dataset."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Floor, Goal, Lava, Wall
from minigrid.minigrid_env import MiniGridEnv

from dred.core.errors import DredError
from dred.core.levels import Levels
from dred.core.random import draw_seeds
from dred.core.types import Array
from dred.data.dataset import open_dataset
from dred.domains.minigrid import tiles
from dred.domains.minigrid.domain import CaveEscape
from dred.domains.minigrid.simulator import step_limit

_OBJECTS = {tiles.WALL: Wall, tiles.MOSS: Floor, tiles.LAVA: Lava, tiles.GOAL: Goal}


def _mission() -> str:
    return "get to the green goal square"


def _levels(dataset: str | Path | Levels, split: str) -> Levels:
    levels = (
        dataset
        if isinstance(dataset, Levels)
        else open_dataset(Path(dataset), CaveEscape()).read(split)
    )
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
        self.max_steps = self._limit or step_limit(*tiles.cropped(level).shape)
        self.grid = Grid(width, height)
        for (y, x), tile in np.ndenumerate(level):
            if tile == tiles.START:
                self.agent_pos = (x, y)
            elif tile != tiles.EMPTY:
                self.grid.set(x, y, _OBJECTS.get(int(tile), Wall)())
        self.agent_dir = 0 if self._fixed_start else int(self.np_random.integers(4))


class CaveEscapeVectorEnv(VectorEnv[Any, Any, Any]):
    """The same world on the Numba simulator. A finished environment resets on its next step."""

    def __init__(
        self, dataset: str | Path | Levels, num_envs: int = 1, split: str = "train", **world: Any
    ):
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.levels, self.num_envs = _levels(dataset, split), num_envs
        domain = CaveEscape(**world)
        self._simulator = domain.simulator(num_envs)
        self._view = (domain.view_size, domain.view_size, 3)
        self._ended = np.ones(num_envs, bool)
        self._ids = np.zeros(num_envs, np.int64)
        self.single_action_space = spaces.Discrete(domain.actions)
        self.single_observation_space = spaces.Dict(
            image=spaces.Box(0, 255, self._view, np.uint8), direction=spaces.Discrete(4)
        )
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._ended = np.zeros(self.num_envs, bool)
        return self._restart(np.arange(self.num_envs))

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        step = self._simulator.step(np.asarray(actions, np.int64))
        observations, info = self._restart(np.flatnonzero(self._ended))
        self._ended = step.terminated | step.truncated
        return observations, step.reward, step.terminated, step.truncated, info

    def _restart(self, slots: Array) -> tuple[dict[str, Array], dict[str, Array]]:
        if len(slots):
            levels = self.levels[self.np_random.integers(0, len(self.levels), len(slots))]
            self._simulator.reset(slots, levels, draw_seeds(self.np_random, len(slots)))
            self._ids[slots] = levels.ids
        seen = self._simulator.observe()
        image = tiles.ENCODING.take(seen[:, :-1], 0).reshape(-1, *self._view)
        info = {"level_id": self._ids.copy(), "_level_id": np.ones(self.num_envs, bool)}
        return {"direction": seen[:, -1].astype(np.int64), "image": image}, info
