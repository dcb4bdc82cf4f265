"""The domain of a Gymnasium environment."""

from __future__ import annotations

import importlib
import json
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import cloudpickle
import gymnasium
import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Spaces
from dred.core.success import verdicts
from dred.data.tile_levels import TEXT_SUFFIXES
from dred.domains.gym.attributes import read
from dred.domains.gym.drawing import Camera, draw_parameters
from dred.domains.gym.matching import completed, matched, new_names
from dred.domains.gym.preparation import Apply, Env, Preparation
from dred.domains.gym.simulator import GymSimulator, LevelEnv
from dred.domains.gym.spaces import Space, Translation
from dred.domains.gym.tiles import TilePreparation, as_tiles
from dred.spaces.columns import Columns
from dred.spaces.kinds import mapped
from dred.spaces.parameters import Parameters
from dred.spaces.seeds import Seeds
from dred.spaces.tiles import Tiles
from dred.support.errors import DredError, first_line
from dred.support.extras import need
from dred.support.types import Array, Config, Count, State

_LONGEST = 10_000  # steps, for an environment that is registered with no limit
_LEAST_POSITIVE = float(np.finfo(np.float32).tiny)
_RUNNING = {"obs_rms": "NormalizeObservation", "return_rms": "NormalizeReward"}
"""Wrappers that keep running statistics, by an attribute that shows them."""
_REGISTERED_BY = {
    "MiniGrid-": "minigrid",
    "BabyAI-": "minigrid",
    "ALE/": "ale_py",
    "dred/Montezuma": "dred.domains.gym.montezuma",
}


@dataclass(frozen=True, eq=False)
class GymDomain:
    """A Gymnasium environment, and the `space` of its levels: `Parameters`, `Tiles` or `Seeds`.

    Attributes:
        env: a Gymnasium id, or a function that makes the environment.
        parameters: `Parameters`, or what they take: names, each with its kind. A table of levels
            fills in what is left out.
        solved_at: the least return that solves a level. By default the environment's `is_success`
            decides, or else its reward threshold. With none of these, nothing says what is solved.
        apply: `apply(env, values)` sets a level up before its reset, given a dict by name. By
            default each value is set as that attribute of the unwrapped environment.
        integers: the `(low, high)` parameters that are rounded to whole numbers.
        tiles: `Tiles`, for levels that are rows of text. Then `apply(env, rows)` gets the unwrapped
            environment, and by default the rows go in its `next_level`.
        positive_solves: for stored runs that were trained so: a return above 0 is a success if
            nothing else says what is.
        train_bounds: as in `Parameters`. A run stores it.
        env_kwargs: keyword arguments for making the environment.
        max_steps: the most steps in an episode. By default the environment's own limit.
    """

    name: ClassVar[str] = "gym"
    most_slots: ClassVar[int] = 128

    env: str | Callable[..., Env] | None
    parameters: Any = None
    solved_at: float | None = None
    apply: str | Apply | None = None
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    max_steps: Count | None = None
    integers: tuple[str, ...] = ()
    tiles: Any = None
    positive_solves: bool = False
    train_bounds: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.env is None:
            raise DredError("domain.env is missing: pass one, as in domain.env=CartPole-v1")
        if not (isinstance(self.env, str) or callable(self.env)):
            raise DredError(
                "GymDomain makes its own environments: give an id, a class or a function"
            )
        self.space  # noqa: B018  bad parameters are refused at once

    @cached_property
    def space(self) -> Parameters | Seeds | Tiles:
        given = self.parameters
        if self.tiles not in (None, False):
            if given or self.integers:
                raise DredError("a level is parameters or tiles, and both are given")
            return as_tiles(self.tiles)
        if isinstance(given, Tiles):
            raise DredError("Tiles are no parameters: give them as tiles=")
        if isinstance(given, Seeds):
            return given
        if not isinstance(given, Parameters):
            space = Parameters(given, self.integers, train_bounds=self.train_bounds)
            return self._matched(space) if space.kinds else Seeds()
        space = self._matched(given.changed(integers=[*given.integers, *self.integers]))
        return space if given.adopted is None else space.holding(given.adopted)

    def _matched(self, space: Parameters) -> Parameters:
        """`space`, checked against the attributes that it sets, with their values as usual ones."""
        if self.apply is not None or not space.kinds:
            return space
        env = self._sample.unwrapped
        kinds = mapped(
            space.kinds,
            lambda name, kind: matched(env, self._title, name, kind, name in space.integers),
        )
        usual = {name: read(env, name) for name in space.names} | space.usual
        return space.changed(parameters=kinds, usual=usual)

    def identity(self) -> State:
        self._parameters.check_integers()
        kwargs = json.dumps(self.env_kwargs, default=_described, skipkeys=True)
        return self.space.identity() | {"env": self._title, "env_kwargs": json.loads(kwargs)}

    @staticmethod
    def imports(config: Config) -> list[str]:
        """The modules that a stored config would have it import."""
        module = str(config.get("env")).rpartition(":")[0]
        named = [] if module in ("", *_REGISTERED_BY.values()) else [module]
        tiles = config.get("tiles")
        functions = [config.get("apply"), isinstance(tiles, dict) and tiles.get("valid")]
        return [*named, *(str(name).rpartition(".")[0] for name in functions if name)]

    @property
    def _parameters(self) -> Parameters:
        """The parameters alone, of which seeds and tiles have none."""
        return self.space if isinstance(self.space, Parameters) else Parameters(None, self.integers)

    @property
    def names(self) -> list[str]:
        return self._parameters.names

    @property
    def _title(self) -> str:
        return self.env if isinstance(self.env, str) else type(self._sample.unwrapped).__name__

    def __getstate__(self) -> bytes:
        """Without its environments, so that it can go to a worker process, lambdas and all."""
        kept = {key: held for key, held in vars(self).items() if key not in ("_sample", "_camera")}
        return bytes(cloudpickle.dumps(kept))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def _bare(self, **options: Any) -> Env:
        assert self.env is not None
        if not isinstance(self.env, str):
            env = self.env(**self.env_kwargs, **options)
        else:
            try:
                for prefix, module in _REGISTERED_BY.items():
                    if self.env.startswith(prefix):
                        if module == "ale_py":
                            need("atari", self.env, module)
                        importlib.import_module(module)
                settings = self.env_kwargs | options | {"max_episode_steps": self.max_steps}
                env = gymnasium.make(self.env, disable_env_checker=True, **settings)
            except (gymnasium.error.Error, ImportError, TypeError) as error:
                raise DredError(f"cannot make {self.env}: {first_line(error)}") from error
        if (
            env.spec
            and env.spec.max_episode_steps
            and (isinstance(self.env, str) or not self.max_steps)
        ):
            return env
        return gymnasium.wrappers.TimeLimit(env, self.max_steps or _LONGEST)

    def make(self, **options: Any) -> LevelEnv:
        """The environment, ready to be given levels. Use it in place of `gymnasium.make`.

        Args:
            options: keyword arguments for the environment, such as `render_mode`.
        """
        return LevelEnv(self._bare(**options), self.prepare)

    @cached_property
    def _sample(self) -> Env:
        return self._bare()

    @cached_property
    def prepare(self) -> Preparation:
        self._parameters.check_integers()
        kind = TilePreparation if isinstance(self.space, Tiles) else Preparation
        of_branches = self.names[len(self._parameters.kinds) :] if self.apply is None else []
        own = {name: read(self._sample.unwrapped, name) for name in of_branches}
        return kind(self._parameters, self.apply, self._bare, own)

    @cached_property
    def translation(self) -> Translation:
        return Translation(self._sample.observation_space, self._sample.action_space, self._title)

    @property
    def spaces(self) -> Spaces:
        return self.translation.spaces

    def gym_spaces(self) -> tuple[Space, Space]:
        return self.translation.observations, self.translation.actions

    def gym_observations(self, rows: Array) -> Any:
        return self.translation.from_rows(rows)

    @cached_property
    def threshold(self) -> float | None:
        """The least return that solves a level, if there is one."""
        if self.solved_at is not None:
            return self.solved_at
        spec = self._sample.spec
        if spec and spec.reward_threshold is not None:
            return spec.reward_threshold
        return _LEAST_POSITIVE if self.positive_solves else None

    def judge(self, returns: Array, flags: Array) -> Array:
        """1, 0 or NaN for each episode. `flags` are the environment's own, in the same form."""
        return verdicts(returns, flags, self.solved_at, self.threshold)

    def sized(self, shape: tuple[int, ...]) -> GymDomain:
        width = len(self._parameters.layout) or 1
        if len(shape) != 2 if isinstance(self.space, Tiles) else shape != (width,):
            raise DredError(
                f"these levels have shape {shape}, and the domain's parameters are "
                f"{', '.join(self.names) or 'none'}"
            )
        return self

    def simulator(self, slots: int) -> GymSimulator:
        for name, wrapper in _RUNNING.items():
            if self._sample.has_wrapper_attr(name):
                problem = (
                    f"{wrapper} starts its statistics anew in each environment, so evaluation "
                    "differs from training: leave it out of the domain's env, and let the trainer "
                    "normalise"
                )
                self.prepare.tell(self._sample.unwrapped, [problem])
        width = len(self._parameters.layout)
        blank: Array = np.zeros(width) if width else np.zeros(1, np.int64)
        if isinstance(self.space, Tiles):
            blank = np.zeros((1, 1), np.int32)
        return GymSimulator(self.make, self.translation, self.judge, blank, slots)

    def random_levels(self, n: int, rng: np.random.Generator) -> Levels:
        return self.space.random_levels(n, rng)

    def metrics(self, levels: Levels) -> dict[str, Array]:
        return self.space.metrics(levels)

    def render(self, level: Array, trail: Sequence[State] = ()) -> Array:
        if isinstance(self.space, Tiles):
            card = self.space.render(level)
        else:
            card = draw_parameters(self._parameters, level)
        return self._camera.picture(trail[-1], card) if trail else card

    @cached_property
    def _camera(self) -> Camera:
        return Camera(self.make, self.translation)

    def adopt(self, table: Any, extend: bool = False) -> GymDomain:
        """This domain, with what it was not told taken from the table. `extend` adds columns."""
        if isinstance(self.space, Tiles):
            return self.with_space(self.space.adopt(table))
        try:
            return self._adopt_rows(table, extend)
        except DredError as error:
            if self.names or not str(table).lower().endswith(TEXT_SUFFIXES):
                raise
            raise DredError(
                f"{error} (for a tile game's levels, give the domain tiles=)"
            ) from error

    def _adopt_rows(self, table: Any, extend: bool) -> GymDomain:
        columns, known = Columns(table, self.names or ["seed"]), self._parameters
        env, applied = self._sample.unwrapped, self.apply is not None
        kinds = dict(known.kinds)
        if (kinds and extend) or not (kinds or columns.find("seed")):
            kinds |= dict.fromkeys(new_names(env, columns, self.names, applied))
        if not kinds:
            known.check_integers()
            return self.with_space(Seeds().adopt(columns))
        named = self._matched(known.changed(parameters=kinds))
        return self.with_space(completed(env, named, columns, applied).adopt(columns))

    def with_space(self, space: Parameters | Seeds | Tiles) -> GymDomain:
        """This domain, with its space as a user's levels have filled it in."""
        if not isinstance(space, Tiles):
            return replace(self, parameters=space, integers=(), train_bounds=None)
        game = replace(self, tiles=space)
        game.try_out(space.adopted or Levels.none())
        return game

    def try_out(self, levels: Levels) -> None:
        """Check that a tile game takes these levels."""
        if isinstance(self.prepare, TilePreparation) and len(levels):
            with closing(self._bare()) as own:
                self.prepare.try_out(own, levels)

    def settings(self) -> State:
        if isinstance(self.space, Tiles):
            return {"tiles": self.space.settings()}
        return self._parameters.settings()

    def read_levels(self, table: Any) -> Levels:
        return self.space.read_levels(table)

    def to_frame(self, levels: Levels) -> Any:
        return self.space.to_frame(levels)


def _described(value: Any) -> Any:
    """A plain value that is the same in every process, as a `repr` with an address is not."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
