"""An environment's values by name, such as `length`, `robot.speed` or `model.body_mass[2]`."""

import re
from collections.abc import Mapping
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np

ABSENT: Any = object()


def _parts(name: str) -> list[str]:
    return re.findall(r"[^.\[\],'\"]+", name) or [name]


def _key(owner: Any, part: str) -> int | str | None:
    """The index or key that `part` is for `owner`, or None if it is an attribute's name."""
    if re.fullmatch(r"\s*-?\d+", part) and not (isinstance(owner, Mapping) and part in owner):
        return int(part)
    return part if isinstance(owner, Mapping) else None


def _child(owner: Any, part: str) -> Any:
    key = _key(owner, part)
    return getattr(owner, part) if key is None else owner[key]


def read(env: Any, name: str) -> Any:
    """The value at `name`, or `ABSENT`."""
    try:
        return reduce(_child, _parts(name), env)
    except (AttributeError, LookupError, TypeError):
        return ABSENT


def owners(env: Any, name: str) -> list[Any]:
    """The objects that `name` passes through, from `env` on. There are none if it is absent."""
    try:
        return list(accumulate(_parts(name)[:-1], _child, initial=env))
    except (AttributeError, LookupError, TypeError):
        return []


def write(env: Any, name: str, value: Any) -> None:
    *path, last = _parts(name)
    owner = reduce(_child, path, env)
    if (key := _key(owner, last)) is None:
        setattr(owner, last, value)
    else:
        owner[key] = value


def is_switch(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def is_plain(value: Any) -> bool:
    """Whether a parameter could take its place: a number, a switch or text."""
    return isinstance(value, int | float | str | np.number | np.bool_)


def same(held: Any, value: Any) -> bool:
    """Whether `held` is `value`, to the precision of a float32."""
    if isinstance(held, np.ndarray) and held.size == 1:
        held = held.item()
    if not is_plain(held) or isinstance(held, str) or not isinstance(value, int | float):
        return held is value or (isinstance(held, str) and held == value)
    return bool(held == value or abs(held - value) <= 1e-6 * abs(value))
