"""Bringing a stored config up to date.

A key added inside a component needs no step here, if the constructor's default is what runs did
before it. Nor does a changed default, since a run keeps its stored values. A step is for a key or
a class that was renamed, or whose meaning changed.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dred.support.files import check_version, read_text
from dred.support.types import Config, State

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


def upgraded_vae_metadata(about: Config, source: Path) -> Config:
    """The first files had no checksum of their own. A shipped one has it in a file beside it."""
    if about["format_version"] > 1:
        return about
    beside = source.with_suffix(".sha256")
    return {"faults": [], "sha256": read_text(beside).strip() if beside.is_file() else None} | about


def upgraded_vae_weights(weights: State, about: Config) -> State:
    """In format 1, a mixture may be filled up to `most_gaussians` with zeros."""
    is_mixture = about["recipe"]["model"]["_target_"] == "dred.generators.vae.mixture.TableMixture"
    if about["format_version"] > 1 or not is_mixture or "groups" in weights:
        return weights
    used = weights["weights"] > 0
    return weights | {name: weights[name][used] for name in ("weights", "means", "roots")}
