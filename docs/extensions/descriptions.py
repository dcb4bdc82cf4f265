"""What the docstrings say of each argument, and the comments in conf/ of each setting."""

import inspect
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

from dred.curriculum.buffer import BufferSettings
from dred.curriculum.priorities import Priority
from dred.curriculum.teachers.replay import Replay

ROOT = Path(__file__).resolve().parents[2]
CONF = ROOT / "conf"
NO_SETTINGS = {"defaults", "_target_", "built_in", "tuned", "own_preset", "hydra"}
"""Keys for Hydra and for the loader, which docs/settings.md explains."""

_SECTION = re.compile(r"(?m)^(?:Args|Attributes):\n((?: {4}.*\n?)+)")
_ENTRY = re.compile(r"(?m)^ {4}(\w+(?:, \w+)*): (.*(?:\n {8}.*)*)")
_REPLAY = {
    "teacher": Replay,
    "teacher.buffer": BufferSettings,
    "teacher.buffer.priorities.NAME": Priority,
}


def entries(docstring: str | None) -> dict[str, str]:
    """Those under `Args:` and `Attributes:`, by name."""
    sections = "".join(_SECTION.findall(inspect.cleandoc(docstring or "")))
    return {
        name: " ".join(text.split())
        for names, text in _ENTRY.findall(sections)
        for name in names.split(", ")
    }


def arguments(thing: Any) -> dict[str, str | None]:
    """What each argument of a function or a class is, if that is said. A base class may say it."""
    said: dict[str, str] = {}
    for owner in getattr(thing, "__mro__", [thing]):
        said = entries(owner.__doc__) | said
    passes_on = {"__new__", "__init__"} <= vars(thing).keys()
    names = inspect.signature(thing.__init__ if passes_on else thing).parameters
    return {name: said.get(name) for name in names if name not in ("self", "cls")}


def group_of(file: Path) -> str:
    """A command's file has none."""
    return "" if file.parent == CONF else file.relative_to(CONF).parts[0]


def _prefix(file: Path) -> str:
    package = re.match(r"# @package (\w+)", file.read_text("utf-8"))
    name = package[1] if package else group_of(file)
    return "" if name in ("", "_global_") else f"{name}."


def keys_of(file: Path) -> set[str]:
    """The file's settings, with those of the files beside it that it builds on."""
    text = file.read_text("utf-8")
    bases = (file.parent / f"{name}.yaml" for name in yaml.safe_load(text).get("defaults", ()))
    own = {key for key, _ in _keys(yaml.compose(text), _prefix(file))}
    return own.union(*(keys_of(base) for base in bases if base.is_file()))


def comments(file: Path) -> dict[str, str]:
    """The file's settings that have a comment beside or above them, by the key that users type.

    A comment at the top of a file is about the file.
    """
    text = file.read_text("utf-8")
    lines, found = text.splitlines(), {}
    for key, row in _keys(yaml.compose(text), _prefix(file)):
        above = list(takewhile(lambda line: line.lstrip().startswith("#"), lines[:row][::-1]))
        if beside := lines[row].partition("  # ")[2]:
            found[key] = beside
        elif 0 < len(above) < row:
            found[key] = "\n".join(line.partition("# ")[2] for line in above[::-1])
    return found


def _keys(mapping: yaml.MappingNode, prefix: str) -> Iterator[tuple[str, int]]:
    for key, value in mapping.value:
        if key.value not in NO_SETTINGS:
            yield prefix + key.value, key.start_mark.line
            if isinstance(value, yaml.MappingNode) and not value.flow_style:
                yield from _keys(value, f"{prefix}{key.value}.")


def replay_settings() -> dict[str, str]:
    """The keys of the replay methods, which no file spells out."""
    not_typed = ("edits", "chosen")  # `method_of` refuses the first, and works out the second
    return {
        f"{prefix}.{name}": text
        for prefix, kind in _REPLAY.items()
        for name, text in arguments(kind).items()
        if text and name not in not_typed
    }
