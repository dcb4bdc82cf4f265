"""Building objects from plain configs, with every value checked against its annotation."""

import difflib
import importlib
import inspect
import sys
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from dred.support.errors import DredError, first_line
from dred.support.types import Config

T = TypeVar("T")
Context = Mapping[str, Callable[[], Any]]
"""Arguments that any constructor may ask for by name. Each is made only if one does."""

TARGET = "_target_"

_module_folders: list[str] = []


def find_modules_in(*folders: Path) -> None:
    """Let `locate` find a user's own modules in `folders`, ahead of those named earlier."""
    _module_folders[:] = dict.fromkeys([*map(str, folders), *_module_folders])


@contextmanager
def own_modules() -> Iterator[None]:
    """Within the block any import finds them, though never in place of an installed module."""
    # Each block adds and removes entries of its own, so blocks in several threads may overlap.
    added = list(_module_folders)
    sys.path.extend(added)
    try:
        yield
    finally:
        for folder in added:
            if places := [i for i, entry in enumerate(sys.path) if entry == folder]:
                del sys.path[places[-1]]


def plugin_packages() -> list[str]:
    """Installed packages that declare a `dred.plugins` entry point."""
    path = dict.fromkeys(sys.path)
    changed = (
        Path(p).stat().st_mtime_ns for p in path if p.endswith("-packages") and Path(p).exists()
    )
    return _plugins((*path, *changed))


@lru_cache(maxsize=4)  # until the path changes, or something is installed
def _plugins(_state: tuple[object, ...]) -> list[str]:
    from importlib.metadata import entry_points

    return sorted({point.module for point in entry_points(group="dred.plugins")})


def locate(name: str) -> Any:
    """The object called `package.module.attribute`."""
    module, _, attribute = name.rpartition(".")
    try:
        with own_modules():
            return getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise DredError(f"cannot import {name}: {first_line(error)}") from error


def build(config: Any, key: str, context: Context | None = None) -> Any:
    """Make the objects in `config`: a mapping with a `_target_` is a call of that class.

    `key` is the config's place in the whole, for messages.
    """
    if isinstance(config, list):
        return [build(item, f"{key}.{i}", context) for i, item in enumerate(config)]
    if not isinstance(config, dict):
        return config
    values = {k: build(v, f"{key}.{k}", context) for k, v in config.items() if k != TARGET}
    if TARGET not in config:
        return values
    return call(locate(str(config[TARGET])), values, key, context)


def call(
    target: Callable[..., T], values: Config, key: str = "", context: Context | None = None
) -> T:
    """Call `target` with checked `values`, and with whatever it asks for from `context`."""
    signature = inspect.signature(target).parameters.values()
    parameters = {p.name: p for p in signature if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature)
    hints = _hints(target)
    prefix = f"{key}." if key else ""
    arguments = {}
    for name, value in values.items():
        if name not in parameters and not takes_any:
            raise DredError(f"unknown setting {prefix}{name}{suggestion(name, parameters)}")
        arguments[name] = checked(value, hints.get(name, Any), prefix + name)
    for name, parameter in parameters.items():
        if name in arguments:
            continue
        if context and name in context:
            arguments[name] = context[name]()
        elif parameter.default is parameter.empty:
            raise DredError(f"{prefix}{name} is missing: give it a value")
    with own_modules():  # a constructor may import what its arguments name
        return target(**arguments)


def _hints(target: Callable[..., Any]) -> dict[str, Any]:
    # A dataclass's `__init__` holds its bases' annotations, but not the modules that they need.
    generated = inspect.isclass(target) and "__dataclass_fields__" in vars(
        next(base for base in target.__mro__ if "__init__" in vars(base))
    )
    owner = target.__init__ if inspect.isclass(target) and not generated else target
    return typing.get_type_hints(owner, include_extras=True)


def pick(target: Callable[..., T], config: Config) -> T:
    """Call `target` with the entries of `config` that it has parameters for."""
    parameters = inspect.signature(target).parameters
    return call(target, {k: v for k, v in config.items() if k in parameters})


def checked(value: Any, annotation: Any, key: str) -> Any:
    if not isinstance(value, bool | int | float | str | list | dict | None):
        return value
    from pydantic import PydanticUserError, TypeAdapter, ValidationError  # slow to import

    try:
        adapter = TypeAdapter(annotation)
    except PydanticUserError:  # a protocol, which only `check_domain` and use can test
        if getattr(annotation, "__module__", "").startswith("dred.") and isinstance(
            annotation, type
        ):
            raise DredError(
                f"bad value {key}={value!r:.40}: it should be a mapping with a {TARGET}"
            ) from None
        return value
    try:
        found = adapter.validate_python(value)
        return found.expanduser() if isinstance(found, Path) else found
    except ValidationError as error:
        problem = error.errors()[0]
        place = [str(part) for part in problem["loc"] if "[" not in str(part)]
        place = [part for part in place if not part.startswith("constrained-")]
        reason = problem["msg"].replace("Input should", "it should")
        shown = "" if isinstance(problem["input"], dict) else f"={problem['input']!r}"
        raise DredError(f"bad value {'.'.join([key, *place])}{shown}: {reason}") from None


def check_stored(config: Any, home: str, source: object) -> None:
    """Refuse a stored config that names anything but a class of `home` or of a plug-in."""
    if isinstance(config, dict):
        if TARGET in config:
            name = str(config[TARGET])
            allowed = tuple(f"{package}." for package in (home, *plugin_packages()))
            target = None
            with suppress(DredError):
                target = locate(name) if name.startswith(allowed) else None
            if not (inspect.isclass(target) and f"{target.__module__}.".startswith(allowed)):
                raise DredError(
                    f"{source} names {name}, which is neither dred's own nor a registered "
                    "plug-in's: install the plug-in that provides it"
                )
        config = list(config.values())
    if isinstance(config, list):
        for item in config:
            check_stored(item, home, source)


def flatten(config: Any, prefix: str = "") -> Config:
    """A nested config as dotted keys."""
    if not isinstance(config, dict) or not config:
        return {prefix[:-1]: config} if prefix else {}
    return {k: v for name, c in config.items() for k, v in flatten(c, f"{prefix}{name}.").items()}


def changed_keys(old: Config, new: Config) -> list[str]:
    before, after = flatten(old), flatten(new)
    return [key for key in before | after if before.get(key) != after.get(key)]


def differences(old: Config, new: Config, keys: list[str] | None = None) -> str:
    """The keys whose values differ, or else `keys`, as a phrase; empty if there are none."""
    before, after = flatten(old), flatten(new)
    keys = changed_keys(old, new) if keys is None else keys
    shown = [f"{key} ({before.get(key)!s:.40} there, {after.get(key)!s:.40} here)" for key in keys]
    return ", ".join(shown[:4] + keys[4:])


def suggestion(name: str, options: Iterable[str]) -> str:
    options = sorted(options)
    close = difflib.get_close_matches(name, options, n=1)
    return f": did you mean {close[0]}?" if close else f": choose from {', '.join(options)}"
