"""Matching parameters, and the columns of a table, with an environment's attributes."""

import re
from typing import Any

import numpy as np

from dred.domains.gym.attributes import ABSENT, is_plain, is_switch, read
from dred.spaces.columns import NOTES, Columns, plain
from dred.spaces.kinds import SWITCH, Choice, Kind, Real, Whole
from dred.spaces.parameters import Parameters
from dred.support.components import suggestion
from dred.support.errors import DredError

_SLICE = re.compile(r"[-\d ]*:[-\d: ]*(?=[],])|\.\.\.")


def _settable(env: Any) -> list[str]:
    names = {name for owner in (env, *type(env).__mro__) for name in vars(owner)}
    return [name for name in sorted(names) if name[0] != "_" and is_plain(read(env, name))]


def matched(env: Any, title: str, name: str, kind: Kind | None, is_integer: bool) -> Kind | None:
    """The kind of a parameter that is to be set as an attribute, checked against what is there."""
    held = read(env, name)
    if not is_plain(held) and (entry := _SLICE.sub("0", name)) != name:
        raise DredError(
            f"{name} is a slice, and a parameter is one number: name one entry, such as {entry}, "
            "or set several with `apply`"
        )
    if isinstance(held, np.ndarray | list) and len(shape := np.shape(np.array(held, object))):
        entry = ",".join(str(size - 1) for size in shape)
        raise DredError(f"{title}'s {name} is an array: name one entry, such as {name}[{entry}]")
    if not is_plain(held) and (held is ABSENT or not isinstance(kind, Choice)):
        hint = suggestion(name, options) if (options := _settable(env)) else ": set it with `apply`"
        raise DredError(f"{title} has no number called {name}{hint}")
    if is_switch(held) and not isinstance(kind, Choice) and not is_integer:
        if kind is None or (kind.low, kind.high) == (0, 1):
            return SWITCH
        if (kind.low, kind.high) not in ((0, 0), (1, 1)):
            raise DredError(f"{title}'s {name} is true or false: give it the kind bool")
    is_text = isinstance(kind, Choice) and any(isinstance(value, str) for value in kind.values)
    if kind is not None and is_plain(held) and is_text != isinstance(held, str):
        wanted = "a Choice of texts" if isinstance(held, str) else "values that are not text"
        raise DredError(f"{title}'s {name} is {held!r:.40}: give it {wanted}")
    return kind


def new_names(env: Any, columns: Columns, known: list[str], applied: bool) -> list[str]:
    """The table's further parameters. If they are `applied` by the user, any column may be one."""
    used = {*NOTES, *map(columns.find, known)}
    own = {plain(name): name for name in _settable(env)}
    names = []
    for column in (column for column in columns.names if column not in used):
        name = column if applied or is_plain(read(env, column)) else own.get(plain(column), column)
        is_remark = columns.is_prose(column) if applied else not is_plain(read(env, name))
        if not (columns.is_text(column) and is_remark):
            names.append(name)
    return names


def completed(env: Any, space: Parameters, columns: Columns, applied: bool) -> Parameters:
    """`space`, with the kinds that it lacks taken from the columns and the attributes."""
    kinds, integers = dict(space.kinds), list(space.integers)
    for name in (name for name, kind in space.kinds.items() if kind is None):
        held = ABSENT if applied else read(env, name)
        if isinstance(held, str):
            kinds[name] = columns.choice(name)
        elif held is ABSENT and not isinstance(kind := columns.kind(name), Real | Whole):
            kinds[name] = kind
        else:
            values = columns.numbers(name)
            kinds[name] = Real(float(values.min()), float(values.max()))
            is_count = (applied or type(held) is int) and not (values % 1).any()
            integers += [name] * (is_count and name not in integers)
    return space.changed(parameters=kinds, integers=integers)
