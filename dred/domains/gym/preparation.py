"""Giving an environment a level, and checking that the level reached it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
import gymnasium

from dred.domains.gym import physics
from dred.domains.gym.atari import load_once
from dred.domains.gym.attributes import read, same, write
from dred.domains.gym.usage import usage
from dred.spaces.kinds import Real
from dred.spaces.parameters import Parameters
from dred.support.components import locate
from dred.support.errors import DredError, first_line
from dred.support.messages import warn
from dred.support.types import Array

Env = gymnasium.Env[Any, Any]
Apply = Callable[[Env, dict[str, Any]], object]


@dataclass(eq=False)
class Preparation:
    """Called as `prepare(env, level)` before a reset. With no parameters, a level is a seed."""

    space: Parameters
    apply: str | Apply | None
    _warned: set[str] = field(default_factory=set)
    _inspected: set[type] = field(default_factory=set)

    def __getstate__(self) -> bytes:
        return bytes(cloudpickle.dumps(vars(self)))  # `apply` may be a lambda

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def __call__(self, env: Env, level: Array) -> int | None:
        """Set a level up in `env`. Gives the seed to reset it with, if the level is one."""
        if self.apply is None:  # which might change settings that only a load takes up
            load_once(env.unwrapped)
        if not self.space.kinds:
            return int(level[0])
        values, inner = self.space.values(level), env.unwrapped
        # A derived value that the user sets is theirs.
        following = {
            value: before
            for value in physics.derived(inner)
            if value.name not in values
            and (before := read(inner, value.name)) in (value.usual, value.formula(inner))
        }
        if self.apply is None:
            self.tell(inner, self._fractions(inner, values))
            _set(inner, values)
        else:
            known = set(vars(env))
            (locate(self.apply) if isinstance(self.apply, str) else self.apply)(env, values)
            self.tell(inner, _misplaced(env, known))
        for value, before in following.items():
            if read(inner, value.name) == before:
                write(inner, value.name, value.formula(inner))
        return None

    def _fractions(self, env: Any, values: dict[str, Any]) -> Iterator[str]:
        """Whole bounds for a whole attribute may be meant as a count."""
        for name, kind in self.space.kinds.items():
            is_whole = isinstance(kind, Real) and kind.low % 1 == kind.high % 1 == 0
            if is_whole and type(values[name]) is float and type(read(env, name)) is int:
                yield (
                    f"{name} was a whole number, and is given fractions: if it counts something, "
                    "name it in `integers`"
                )

    def held(self, env: Env, level: Array) -> dict[str, Any]:
        """Those of a level's values that `env` now has, under their own names."""
        values = self.space.values(level) if self.space.kinds else {}
        return {n: value for n, value in values.items() if same(read(env.unwrapped, n), value)}

    def confirm(self, env: Env, held: dict[str, Any]) -> None:
        """After a reset: what was `held` before it is in force, or else the user is told."""
        inner = env.unwrapped
        lost = {name: value for name, value in held.items() if not same(read(inner, name), value)}
        for name, value in lost.items():
            _put(inner, name, value)
        self.tell(
            inner,
            (
                f"its reset changes {name}. The level's value is put back afterwards, but the "
                "first observation and whatever else the reset made of it are not the level's"
                for name in lost
            ),
        )
        self.tell(inner, physics.caveats(inner, held))
        if self.apply is None and held and type(inner) not in self._inspected:
            self._inspected.add(type(inner))
            self.tell(inner, _idle(env, held))

    def tell(self, env: Any, problems: Iterable[str]) -> None:
        """Warn of each once."""
        for problem in problems:
            if problem not in self._warned:
                self._warned.add(problem)
                warn(f"{type(env).__name__}: {problem}")


def _misplaced(env: Env, known: set[str]) -> Iterator[str]:
    """The environment's attributes that its wrapper has gained, beyond the `known` ones."""
    inner = env.unwrapped
    for name in sorted(vars(env).keys() - known):
        if hasattr(inner, name) and not same(getattr(inner, name), vars(env)[name]):
            yield f"`apply` sets {name} on a wrapper, to no effect: set env.unwrapped.{name}"


def _set(env: Any, values: dict[str, Any]) -> None:
    for name, value in values.items():
        _put(env, name, value)
    physics.settle(env, values)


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


def _idle(env: Env, values: dict[str, Any]) -> Iterator[str]:
    """The attributes that the environment never reads, or that it made other ones of only once."""
    used = usage(env)
    following = [value for value in physics.derived(env.unwrapped) if value.name not in values]
    sources = {name for value in following for name in value.sources}
    kept = {*values, *(value.name for value in following), *physics.watched(env.unwrapped)}
    for name in values:
        if not name.isidentifier() or isinstance(getattr(type(env.unwrapped), name, 0), property):
            continue  # some other object's code has the value
        if stale := [other for other in used.stale(name) if other not in kept]:
            yield (
                f"{', '.join(stale)} will not follow {name}, being worked out from it only when "
                "the environment is made: set them all with `apply`"
            )
        elif name not in used.read | sources:
            yield f"neither its reset nor its step seems to read {name}: set it up with `apply`"
