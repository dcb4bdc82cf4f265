"""Giving an environment a level, and checking that the level reached it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
import gymnasium

from dred.core.levels import Levels
from dred.domains.gym import physics, trials
from dred.domains.gym.atari import load_once
from dred.domains.gym.attributes import read, same, write
from dred.spaces.kinds import Real
from dred.spaces.parameters import Parameters
from dred.support.components import locate
from dred.support.errors import DredError, first_line
from dred.support.messages import warn
from dred.support.types import Array

Env = gymnasium.Env[Any, Any]
Info = dict[str, Any]
Start = tuple[Any, Info]
Apply = Callable[[Env, dict[str, Any]], object]


@dataclass(eq=False)
class Preparation:
    """Called as `prepare(env, level)` before a reset. With no parameters, a level is a seed.

    Attributes:
        untried: makes an environment in which to try the parameters out, until that is done.
        own: the environment's values of the branches' parameters, for levels that lack them.
    """

    space: Parameters
    apply: str | Apply | None
    untried: Callable[[], Env] | None = None
    own: dict[str, Any] = field(default_factory=dict)
    _warned: set[str] = field(default_factory=set)

    def __getstate__(self) -> bytes:
        self._try_parameters()  # here, and not once in each worker
        return bytes(cloudpickle.dumps(vars(self)))  # `apply` may be a lambda

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def __call__(self, env: Env, level: Array, item: Info | None = None) -> int | None:
        """Set a level up in `env`. Gives the seed to reset it with, if the level is one.

        `item` has its values by name, if they are known.
        """
        if self.apply is None:  # which might change settings that only a load takes up
            load_once(env.unwrapped)
        if not self.space.kinds:
            return int(level[0])
        self._try_parameters()
        self.tell(env.unwrapped, self._give(env, item or self.space.values(level)))
        return None

    def _try_parameters(self) -> None:
        make, self.untried = self.untried, None
        if make is not None and self.space.is_whole:
            self._warn(trials.problems(make, self._start, self.space, self.apply is None))

    def _start(self, env: Env, values: dict[str, Any], seed: int) -> Start:
        """As `reset`, but without a word."""
        self._give(env, values)
        return _reset_keeping(env, values, seed, None)[0]

    def _give(self, env: Env, values: dict[str, Any]) -> list[str]:
        """Set the values up, and give what there is to warn of."""
        inner, values = env.unwrapped, self.own | values  # or the last level's values would stay
        # A derived value that the user sets is theirs.
        following = {
            value: before
            for value in physics.derived(inner)
            if value.name not in values
            and (before := read(inner, value.name)) in (value.usual, value.formula(inner))
        }
        if self.apply is None:
            problems = list(self._fractions(inner, values))
            _set(inner, values)
        else:
            known = set(vars(env))
            (locate(self.apply) if isinstance(self.apply, str) else self.apply)(env, values)
            problems = list(_misplaced(env, known))
        for value, before in following.items():
            if read(inner, value.name) == before:
                write(inner, value.name, value.formula(inner))
        return problems

    def _fractions(self, env: Any, values: dict[str, Any]) -> Iterator[str]:
        """Whole bounds for a whole attribute may be meant as a count."""
        for name, kind, *_ in self.space.layout:
            is_whole = isinstance(kind, Real) and kind.low % 1 == kind.high % 1 == 0
            if is_whole and type(values.get(name)) is float and type(read(env, name)) is int:
                yield (
                    f"{name} was a whole number, and is given fractions: if it counts something, "
                    "name it in `integers`"
                )

    def reset(self, env: Env, level: Levels, seed: int | None, options: Info | None) -> Start:
        """Start `level` in `env`. Its values are in force afterwards, or else the user is told."""
        values: Info = {}
        if self.space.kinds:  # a curriculum's level knows its space, which may have grown since
            values = self.space.values(level.data[0]) if level.space is None else level.items[0]
        own = self(env, level.data[0], values)
        start, lost = _reset_keeping(env, values, seed if own is None else own, options)
        self.tell(
            env.unwrapped,
            (
                f"its reset changes {name}. The level's value is put back afterwards, but the "
                "first observation and whatever else the reset made of it are not the level's"
                for name in lost
            ),
        )
        self.tell(env.unwrapped, physics.caveats(env.unwrapped, values))
        return start

    def tell(self, env: Any, problems: Iterable[str]) -> None:
        self._warn(f"{type(env).__name__}: {problem}" for problem in problems)

    def _warn(self, messages: Iterable[str]) -> None:
        """Of each once."""
        for message in messages:
            if message not in self._warned:
                self._warned.add(message)
                warn(message)


def _held(env: Env, values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if same(read(env.unwrapped, name), value)}


def _reset_keeping(
    env: Env, values: dict[str, Any], seed: int | None, options: Info | None
) -> tuple[Start, list[str]]:
    """Reset, and set again those of `values` that this has changed. Gives their names too."""
    held = _held(env, values)
    start = env.reset(seed=seed, options=options)
    still = _held(env, held)
    lost = {name: value for name, value in held.items() if name not in still}
    _set(env.unwrapped, lost)
    return start, list(lost)


def _misplaced(env: Env, known: set[str]) -> Iterator[str]:
    """The environment's attributes that its wrapper has gained, beyond the `known` ones."""
    inner = env.unwrapped
    for name in sorted(vars(env).keys() - known):
        if hasattr(inner, name) and not same(getattr(inner, name), vars(env)[name]):
            yield f"`apply` sets {name} on a wrapper, to no effect: set env.unwrapped.{name}"


def _set(env: Any, values: dict[str, Any]) -> None:
    with physics.following(env, values):
        for name, value in values.items():
            _put(env, name, value)


def _put(env: Any, name: str, value: Any) -> None:
    try:
        write(env, name, value)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        problem = first_line(error)
    else:
        if same(held := read(env, name), value):
            return
        problem = f"it holds {held!r:.40} afterwards"
    raise DredError(f"cannot set {name}={value!r} in {type(env).__name__} ({problem}): use `apply`")
