"""Any domain as a Gymnasium environment, or as a vector environment on its own simulator."""

from collections.abc import Callable, Sequence
from inspect import signature
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate

from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.data.dataset import open_dataset
from dred.domains.gym.view import GymView
from dred.support.components import locate
from dred.support.errors import DredError
from dred.support.random import draw_seeds
from dred.support.types import Array, State

Source = str | Path | Levels | None
Info = dict[str, Any]
_METADATA = {"render_modes": ["rgb_array"], "render_fps": 8}


def levels_of(dataset: str | Path | Levels, split: str, domain: Domain) -> Levels:
    return dataset if isinstance(dataset, Levels) else open_dataset(dataset, domain).read(split)


class _World:
    """What both kinds of environment hold: a simulator, and the levels that it is reset to."""

    def __init__(self, domain: Domain, dataset: Source, split: str, slots: int, mode: str | None):
        if mode not in (None, "rgb_array"):
            raise DredError(f"bad value render_mode={mode!r}: use 'rgb_array' or None")
        self.levels = None if dataset is None else levels_of(dataset, split, domain)
        self.domain = domain if self.levels is None else domain.sized(self.levels.shape)
        self.view, self.simulator = GymView(self.domain), self.domain.simulator(slots)
        self.ids, self.playing = np.zeros(slots, np.int64), dict[int, Array]()

    def chosen(self, level: int | Levels | None) -> Levels | None:
        if level is None or (isinstance(level, Levels) and len(level) == 1):
            return level
        if (
            isinstance(level, Levels)
            or np.size(level) != 1
            or np.ravel(level).dtype.kind not in "iu"
        ):
            raise DredError("the option 'level' should be one position, or Levels of one")
        if self.levels is None:
            raise DredError(f"this environment has no level {level}: it was given no dataset")
        if not 0 <= (position := np.ravel(level).item()) < len(self.levels):
            raise DredError(f"this environment has no level {level}")
        return self.levels[position]

    def start(self, slots: Array, rng: np.random.Generator, chosen: Levels | None = None) -> None:
        if chosen is None and self.levels is None:
            chosen = self.domain.random_levels(len(slots), rng)
        elif chosen is None:
            assert self.levels is not None
            chosen = self.levels[rng.integers(0, len(self.levels), len(slots))]
        self.simulator.reset(slots, chosen, draw_seeds(rng, len(slots)))
        self.ids[slots] = chosen.ids
        self.playing.update(zip(slots.tolist(), chosen.data, strict=True))

    def observe(self) -> Any:
        return self.view.observations(self.simulator.observe())

    def pictures(self) -> list[Array]:
        state: State = self.simulator.state_dict()
        return [
            self.domain.render(level, [{name: held[slot] for name, held in state.items()}])
            for slot, level in sorted(self.playing.items())
        ]


class DomainEnv(gymnasium.Env[Any, Any]):
    """Each reset draws a level of `dataset`, or a random one if there is none.

    `options={"level": ...}` chooses it: by position, or as `Levels` of one.
    """

    metadata = _METADATA

    def __init__(
        self,
        domain: Domain,
        dataset: Source = None,
        split: str = "train",
        render_mode: str | None = None,
    ):
        self._world, self.render_mode = _World(domain, dataset, split, 1, render_mode), render_mode
        self.domain, self.levels = self._world.domain, self._world.levels
        self.observation_space = self._world.view.observation_space
        self.action_space = self._world.view.action_space
        self._batches = batch_space(self.observation_space, 1)
        self.next_level: Levels | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        level = self._world.chosen((options or {}).get("level", self.next_level))
        self._world.start(np.arange(1), self.np_random, level)
        return self._observe(), {"level_id": int(self._world.ids[0])}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        step = self._world.simulator.step(self._world.view.actions(np.asarray(action)[None]))
        info = {"level_id": int(self._world.ids[0])}
        if step.judged:
            info["is_success"] = bool(step.solved[0])
        ends = bool(step.terminated[0]), bool(step.truncated[0])
        return self._observe(), float(step.reward[0]), *ends, info

    def _observe(self) -> Any:
        return next(iterate(self._batches, self._world.observe()))

    def render(self) -> Any:
        return self._world.pictures()[0] if self.render_mode else None


class DomainVectorEnv(VectorEnv[Any, Any, Any]):
    """Many of `DomainEnv` in one simulator.

    `options={"level": ...}` gives all of them one level for one episode. `set_levels` lasts until
    it is changed.
    """

    def __init__(
        self,
        domain: Domain,
        dataset: Source = None,
        num_envs: int = 1,
        split: str = "train",
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ):
        self._world = _World(domain, dataset, split, num_envs, render_mode)
        self._mode, self._limit = AutoresetMode(autoreset_mode), max_episode_steps or np.inf
        self.metadata = _METADATA | {"autoreset_mode": self._mode}
        self.levels, self.num_envs, self.render_mode = self._world.levels, num_envs, render_mode
        self.single_observation_space = self._world.view.observation_space
        self.single_action_space = self._world.view.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._ended, self._times = np.ones(num_envs, bool), np.zeros(num_envs, np.int64)
        self._own_streams: dict[int, np.random.Generator] = {}
        self.domain = self._world.domain
        self._upcoming: Levels | None = None

    def set_levels(self, slots: Array, levels: Levels) -> None:
        """What `slots` take at their later resets. The first call must name every slot."""
        if self._upcoming is None and len(np.unique(slots)) < self.num_envs:
            raise DredError(f"the first call of set_levels should name all {self.num_envs} slots")
        rows = np.arange(self.num_envs) + len(levels)
        rows[slots] = np.arange(len(levels))
        both = [levels] if self._upcoming is None else [levels, self._upcoming]
        self._upcoming = Levels.concatenate(both)[rows]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Any, Info]:
        """A list of seeds gives each environment a random stream of its own."""
        options = options or {}
        mask = np.asarray(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise DredError(f"reset_mask should be {self.num_envs} booleans")
        level = self._world.chosen(options.get("level"))
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise DredError(f"there are {len(seed)} seeds for {self.num_envs} environments")
            for slot in np.flatnonzero(mask).tolist():
                if (own := seed[slot]) is not None:
                    self._own_streams[slot] = seeding.np_random(int(own))[0]
        elif seed is not None:
            super().reset(seed=seed)
            self._own_streams = {}
        self._restart(np.flatnonzero(mask), level and level.repeat(int(mask.sum())))
        return self._world.observe(), self._info()

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, Info]:
        stale = self._ended
        if self._mode == AutoresetMode.DISABLED and stale.any():
            raise DredError(f"environment {stale.argmax()} has ended: reset it with a reset_mask")
        step = self._world.simulator.step(self._world.view.actions(actions))
        self._times += 1
        reward, terminated = step.reward * ~stale, step.terminated & ~stale
        truncated = (step.truncated | (self._times >= self._limit)) & ~stale
        self._ended = terminated | truncated
        extra: Info = {"is_success": step.solved & ~stale, "_is_success": ~stale & step.judged}
        if self._mode == AutoresetMode.SAME_STEP and self._ended.any():
            stale, final = self._ended.copy(), np.full(self.num_envs, None)
            for slot, seen in enumerate(iterate(self.observation_space, self._world.observe())):
                final[slot] = seen if stale[slot] else None
            extra |= {"final_obs": final, "_final_obs": stale, "_final_info": stale}
            said = {"is_success": step.solved, "_is_success": stale & step.judged}
            extra["final_info"] = self._info() | said
        self._restart(np.flatnonzero(stale))
        return self._world.observe(), reward, terminated, truncated, self._info() | extra

    def _restart(self, slots: Array, levels: Levels | None = None) -> None:
        if self._upcoming is not None and levels is None:
            levels = self._upcoming[slots]
        if self._own_streams:
            for row, slot in enumerate(slots.tolist()):
                rng = self._own_streams.get(slot, self.np_random)
                self._world.start(np.array([slot]), rng, None if levels is None else levels[row])
        elif len(slots):
            self._world.start(slots, self.np_random, levels)
        self._ended[slots], self._times[slots] = False, 0

    def _info(self) -> Info:
        return {"level_id": self._world.ids.copy(), "_level_id": np.ones(self.num_envs, bool)}

    def render(self) -> Any:
        return tuple(self._world.pictures()) if self.render_mode else None


def world_of(kind: Callable[..., Domain], settings: Info) -> Domain:
    """The domain of `kind`, from those of `settings` that are its own."""
    own = signature(kind).parameters.keys() & settings.keys()
    return kind(**{name: settings.pop(name) for name in own})


def make_env(kind: str, **settings: Any) -> DomainEnv:
    return DomainEnv(world_of(locate(kind), settings), **settings)


def make_vector_env(kind: str, **settings: Any) -> DomainVectorEnv:
    return DomainVectorEnv(world_of(locate(kind), settings), **settings)
