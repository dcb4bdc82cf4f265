"""Bringing a stored config up to date.

A key added inside a component needs no step here, if the constructor's default is what runs did
before it. Nor does a changed default, since a run keeps its stored values. A step is for a key or
a class that was renamed, or whose meaning changed.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dred._moved import current_name
from dred.support.files import check_version
from dred.support.types import Config


def retargeted(config: Any) -> Any:
    """`config` with today's name for each class that has moved."""
    if not isinstance(config, dict):
        return config
    found = {key: retargeted(value) for key, value in config.items()}
    if isinstance(name := found.get("_target_"), str):
        found["_target_"] = current_name(name)
    return found


# Versions 2 and 3 differ from those before in the homes of classes alone.
_STEPS: list[Callable[[Config], Config]] = [retargeted, retargeted]
CONFIG_VERSION = len(_STEPS) + 1


def migrate(config: Config, source: Path) -> Config:
    """Today's form of a config, without its `version`. One that has none is of version 1."""
    version = config.get("version", 1)
    check_version(source, version, CONFIG_VERSION)
    config = {key: value for key, value in config.items() if key != "version"}
    for step in _STEPS[max(version, 1) - 1 :]:
        config = step(config)
    return config
