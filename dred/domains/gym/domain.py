"""The domain of a Gymnasium environment."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, ClassVar

import gymnasium
import numpy as np
import pandas as pd

from dred.core.levels import Levels
from dred.core.protocols import Spaces
from dred.domains.gym.drawing import Camera, draw_parameters
from dred.domains.gym.simulator import Env, GymSimulator, LevelEnv
from dred.domains.gym.spaces import Space, Translation
from dred.spaces.columns import LABELS, Columns
from dred.spaces.vectors import nudged
from dred.support.components import locate, suggestion
from dred.support.errors import DredError, first_line
from dred.support.extras import need
from dred.support.messages import warn
from dred.support.types import Array, Config, Count, State

Range = tuple[float, float]
_LONGEST = 10_000  # steps, for an environment that is registered with no limit
_REGISTERED_BY = {
    "MiniGrid-": "minigrid",
    "BabyAI-": "minigrid",
    "ALE/": "ale_py",
    "dred/Montezuma": "dred.domains.gym.montezuma",
}


@dataclass(frozen=True, eq=False)
class GymDomain:
    """A level is one float64 for each of `parameters`, or else one reset seed.

    Attributes:
        env: a Gymnasium id, or a function that makes the environment.
        parameters: names, with their lowest and highest values. A table of levels fills in what
            is left out.
        solved_at: the least return that solves a level. By default the environment's `is_success`
            decides, or else its reward threshold, or else a return above 0.
        apply: `apply(env, values)` sets a level up before its reset, given a dict by name. By
            default each value is set as that attribute of the unwrapped environment.
        integers: the parameters that are whole numbers.
    """

    name: ClassVar[str] = "gym"
    most_slots: ClassVar[int] = 128

    env: str | Callable[..., Env] | None
    parameters: dict[str, Range | None] | list[str] | None = None
    solved_at: float | None = None
    apply: str | Callable[[Env, dict[str, float]], object] | None = None
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    max_steps: Count | None = None
    integers: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.env is None:
            raise DredError("domain.env is missing: pass one, as in domain.env=CartPole-v1")
        for name, limits in self._ranges.items():
            numbers = np.asarray(limits or (0, 0))
            if (
                numbers.shape != (2,)
                or numbers.dtype.kind not in "iuf"
                or not 0 <= numbers[1] - numbers[0] < np.inf
            ):
                raise DredError(f"bad value {name}={limits}: give its lowest and its highest value")
            if self.apply is None and self._attribute(name) is None:
                options = [key for key in vars(self._sample.unwrapped) if self._attribute(key)]
                hint = suggestion(name, options) if options else ": set it with `apply`"
                raise DredError(f"{self._title} has no number called {name}{hint}")
        if self.apply is None and "masscart" in self.names and self._attribute("total_mass"):
            warn(
                "CartPole reads total_mass, and never masscart: vary that, or set both with `apply`"
            )

    @staticmethod
    def imports(config: Config) -> list[str]:
        """The modules that a stored config would have it import."""
        module = str(config.get("env")).rpartition(":")[0]
        named = [] if module in ("", *_REGISTERED_BY.values()) else [module]
        return [*named, str(config["apply"]).rpartition(".")[0]] if config.get("apply") else named

    @cached_property
    def _ranges(self) -> dict[str, Range | None]:
        given = self.parameters or {}
        return dict(given) if isinstance(given, dict) else dict.fromkeys(given)

    @property
    def names(self) -> list[str]:
        return list(self._ranges)

    @property
    def _title(self) -> str:
        return self.env if isinstance(self.env, str) else type(self._sample.unwrapped).__name__

    def __getstate__(self) -> State:
        """Without its environments, so that it can go to a worker process."""
        return {
            key: value for key, value in vars(self).items() if key not in ("_sample", "_camera")
        }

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
        """The environment, ready to be given levels. Use it in place of `gymnasium.make`."""
        return LevelEnv(self._bare(**options), self.prepare)

    @cached_property
    def _sample(self) -> Env:
        return self._bare()

    def _attribute(self, name: str) -> type | None:
        """The type of the unwrapped environment's number at a dotted name."""
        value: Any = self._sample.unwrapped
        for part in name.split("."):
            value = getattr(value, part, None)
        return (
            type(value) if isinstance(value, int | float | np.number) and name[0] != "_" else None
        )

    def prepare(self, env: Env, level: Array) -> int | None:
        """Set a level up in `env`. Gives the seed to reset it with, if the level is one."""
        if not self.names:
            return int(level[0])
        values = {
            name: round(value) if name in self.integers else value
            for name, value in zip(self.names, level.tolist(), strict=True)
        }
        if self.apply is not None:
            (locate(self.apply) if isinstance(self.apply, str) else self.apply)(env, values)
            return None
        for name, value in values.items():
            *owners, attribute = name.split(".")
            setattr(reduce(getattr, owners, env.unwrapped), attribute, value)
        return None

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

    def from_gym(self, actions: Any) -> Array:
        return self.translation.from_gym(actions)

    @cached_property
    def threshold(self) -> float | None:
        spec = self._sample.spec
        return spec.reward_threshold if self.solved_at is None and spec else self.solved_at

    def judge(self, returns: Array, verdicts: Sequence[Any]) -> Array:
        """Which episodes are solved. `verdicts` are the environment's own, or None."""
        by_return = returns > 0 if self.threshold is None else returns >= self.threshold
        if self.solved_at is not None:
            return by_return
        return np.array(
            [
                own if verdict is None else verdict
                for own, verdict in zip(by_return, verdicts, strict=True)
            ],
            bool,
        )

    def sized(self, shape: tuple[int, ...]) -> GymDomain:
        if shape != (len(self.names) or 1,):
            raise DredError(
                f"these levels have shape {shape}, and the domain's parameters are "
                f"{', '.join(self.names) or 'none'}"
            )
        return self

    def simulator(self, slots: int) -> GymSimulator:
        blank = np.zeros(len(self.names)) if self.names else np.zeros(1, np.int64)
        return GymSimulator(self.make, self.translation, self.judge, blank, slots)

    @property
    def bounds(self) -> Array:
        if not self.names:
            raise DredError(
                f"the levels of {self._title} are seeds, which cannot be edited or generated: "
                "choose plr, robust_plr, sfl, uniform or dr, or give it parameters"
            )
        if missing := [name for name, limits in self._ranges.items() if limits is None]:
            raise DredError(f"{missing[0]} has no bounds: give them, or a table of levels")
        return np.array(list(self._ranges.values()), np.float64).T

    def legal(self, vectors: Array) -> Array:
        """Within the bounds, and whole where they must be."""
        whole = np.isin(self.names, self.integers)
        return np.clip(np.where(whole, np.rint(vectors), vectors), *self.bounds) + 0.0

    def random_levels(self, n: int, rng: np.random.Generator) -> Levels:
        if not self.names:
            return Levels.of(rng.integers(0, 2**31, (n, 1)))
        (low, high), half = self.bounds, np.isin(self.names, self.integers) / 2
        return Levels.of(self.legal(rng.uniform(low - half, high + half, (n, len(low)))))

    def simple_levels(self, n: int, rng: np.random.Generator) -> Levels:
        """Near the environment's own values, or the middle of the bounds."""
        centre = self.bounds.mean(0)
        if self.apply is None:
            centre = np.array(
                [reduce(getattr, name.split("."), self._sample.unwrapped) for name in self.names]
            )
        return self.mutate(Levels.of(np.tile(self.legal(centre), (n, 1))), len(centre), rng)

    def mutate(self, parents: Levels, edits: int, rng: np.random.Generator) -> Levels:
        return Levels.of(self.legal(nudged(parents.data, self.bounds, edits, rng)))

    def metrics(self, levels: Levels) -> dict[str, Array]:
        """The parameters. Nothing tells whether a level can be solved, so all count."""
        columns = dict(zip(self.names, levels.data.T, strict=False))
        return columns | {"solvable": np.ones(len(levels), bool)}

    def render(self, level: Array, trail: Sequence[State] = ()) -> Array:
        card = draw_parameters(self.names, level, list(self._ranges.values()))
        return self._camera.picture(trail[-1], card) if trail else card

    @cached_property
    def _camera(self) -> Camera:
        return Camera(self.make, self.translation)

    def adopt(self, table: Any, extend: bool = False) -> GymDomain:
        columns, ranges = Columns(table, self.names or ["seed"]), dict(self._ranges)
        used = {*LABELS, *(columns.find(name) for name in self.names)}
        others = [name for name in columns.names if name not in used]
        others = [name for name in others if self._attribute(name) or not columns.is_text(name)]
        if not ranges and columns.find("seed"):
            return self
        if extend or not ranges:
            own = {key.lower(): key for key in vars(self._sample.unwrapped)}
            ranges |= {
                n if self._attribute(n) or self.apply else own.get(n.lower(), n): None
                for n in others
            }
        checked, integers = replace(self, parameters=ranges), list(self.integers)
        for name, limits in ranges.items():
            values = columns.numbers(name)
            if limits is None:
                ranges[name] = (float(values.min()), float(values.max()))
                is_count = self.apply or checked._attribute(name) is int
                integers += [name] * bool(is_count and not (values % 1).any())
            elif (outside := (values < limits[0]) | (values > limits[1])).any():
                raise DredError(
                    f"{columns.place(int(outside.argmax()))}: {name} is {values[outside][0]:g}, "
                    f"outside {limits[0]:g} to {limits[1]:g}"
                )
        return replace(self, parameters=ranges, integers=tuple(integers))

    def settings(self) -> State:
        ranges = {
            name: limits and list(map(float, limits)) for name, limits in self._ranges.items()
        }
        return {"parameters": ranges, "integers": list(self.integers)}

    def read_levels(self, table: Any) -> Levels:
        """Other columns travel with the levels, as text."""
        names = self.names or ["seed"]
        columns = Columns(table, names)
        data = np.stack([columns.numbers(name, whole=not self.names) for name in names], 1)
        used = {columns.find(name) for name in names} | {"level", "level_id", "origin", "depth"}
        info = {name: columns.text(name) for name in columns.names if name not in used}
        if unset := [name for name in info if name not in LABELS and not columns.is_text(name)]:
            warn(
                f"{columns.source}: {', '.join(unset)} will not be set, as `parameters` lacks them"
            )
        return Levels.of(data).with_info(
            **info | ({"split": columns.splits()} if "split" in info else {})
        )

    def to_frame(self, levels: Levels) -> pd.DataFrame:
        frame = pd.DataFrame(levels.data, columns=self.names or ["seed"])
        frame = frame.astype({name: int for name in self.integers if not (frame[name] % 1).any()})
        is_split = "test" in levels.column("split", "train")
        return frame.assign(split=levels.info["split"]) if is_split else frame
