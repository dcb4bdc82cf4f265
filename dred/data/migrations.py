"""Bringing a stored config up to date.

A key added inside a component needs no step here, if the constructor's default is what runs did
before it. Nor does a changed default, since a run keeps its stored values. A step is for a key or
a class that was renamed, or whose meaning changed.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dred.support.files import check_version
from dred.support.types import Config


def _retarget(config: Any, names: dict[str, str]) -> Any:
    if not isinstance(config, dict):
        return config
    return {
        key: names.get(str(value), value) if key == "_target_" else _retarget(value, names)
        for key, value in config.items()
    }


def _to_2(config: Config) -> Config:
    moved = {"dred.teachers.random.LearnabilityTeacher": "dred.teachers.sfl.LearnabilityTeacher"}
    return _retarget(config, moved)


_STEPS: list[Callable[[Config], Config]] = [_to_2]
CONFIG_VERSION = len(_STEPS) + 1


def migrate(config: Config, source: Path) -> Config:
    """Today's form of a config, without its `version`. One that has none is of version 1."""
    version = config.get("version", 1)
    check_version(source, version, CONFIG_VERSION)
    config = {key: value for key, value in config.items() if key != "version"}
    for step in _STEPS[max(version, 1) - 1 :]:
        config = step(config)
    return config
