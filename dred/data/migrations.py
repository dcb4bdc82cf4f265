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

_MOVED = {
    "teachers.adversarial.AdversarialTeacher": "curriculum.teachers.adversarial.AdversarialTeacher",
    "teachers.alp_gmm.ALPGMMTeacher": "curriculum.teachers.alp_gmm.ALPGMMTeacher",
    "teachers.buffer.ReplayBuffer": "curriculum.buffer.ReplayBuffer",
    "teachers.random.LearnabilityTeacher": "curriculum.teachers.sfl.LearnabilityTeacher",
    "teachers.random.RandomTeacher": "curriculum.teachers.random.RandomTeacher",
    "teachers.replay.ReplayTeacher": "curriculum.teachers.replay.ReplayTeacher",
    "teachers.sfl.LearnabilityTeacher": "curriculum.teachers.sfl.LearnabilityTeacher",
    "students.language.actor_critic.LanguageActorCritic": (
        "language.students.actor_critic.LanguageActorCritic"
    ),
    "students.language.base.PromptingStudent": "language.students.base.PromptingStudent",
    "students.language.grpo.GRPOStudent": "language.students.grpo.GRPOStudent",
}
"""The classes that stored configs name, and where they are now. Both are within `dred`."""


def retargeted(config: Any) -> Any:
    """`config` with today's name for each class that has moved."""
    if not isinstance(config, dict):
        return config
    found = {key: retargeted(value) for key, value in config.items()}
    for old, new in _MOVED.items():
        if found.get("_target_") == f"dred.{old}":
            found["_target_"] = f"dred.{new}"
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
