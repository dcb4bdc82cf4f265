"""Methods as YAML has them: `built_in` names one, and the keys under `teacher` are its settings."""

from collections.abc import Collection
from dataclasses import asdict
from functools import reduce
from operator import getitem
from typing import Any

from dred.curriculum.base import Method, OwnTeacher
from dred.curriculum.buffer import BufferSettings
from dred.curriculum.methods import BY_NAME, SIZES
from dred.support.components import TARGET, call, locate, suggestion
from dred.support.errors import DredError
from dred.support.messages import say
from dred.support.types import Config

_PLACES = {
    "temperature": "buffer.priorities.primary.temperature",
    "secondary_temperature": "buffer.priorities.secondary.temperature",
    "capacity": "buffer.capacity",
}
"""Where a replay method's arguments stand once it is spelled out."""


def built_in(name: str, own: Config) -> Config:
    """What `built_in: name` stands for in a file with the settings `own`.

    That is a method's defaults, or the `sizes` that they all share.
    """
    if name == "sizes":
        return {"curriculum": dict(SIZES)}
    if name not in BY_NAME:
        raise DredError(f"unknown built_in {name}{suggestion(name, BY_NAME)}")
    method = BY_NAME[name]()
    config, defaults = _settings(method.spelled_out()), []
    for argument, size in method.sized.items():
        *sections, key = _PLACES.get(argument, argument).split(".")
        reduce(getitem, sections, config)[key] = f"${{curriculum.{size}}}"
    edits = config.pop("edits") if "buffer" in config else None
    for key in ("explorer", "generator"):  # as options of their group, which users can swap
        choice = config.pop(key, None)
        if choice and TARGET not in (own.get(key) or ()):
            defaults.append({f"/generator@{key}": "vae" if choice == "steered" else choice})
            if choice == "steered":
                config[key] = {"steered": True}
            elif choice == "edit" and edits:
                config[key] = {"edits": edits}
    return config | {"defaults": [*defaults, "_self_"]}


def _settings(method: Method) -> Config:
    kind, config = type(method), asdict(method)
    if "buffer" in config:  # these two depend on who trains, and on what the user says
        del config["buffer"]["unseen_first"], config["chosen"]
    return {TARGET: f"{kind.__module__}.{kind.__name__}", **config}


def method_of(config: Config, stated: Collection[str], unseen_first: bool) -> Method:
    """The method under `teacher`, with the name of its file.

    Args:
        stated: the keys that the user set.
        unseen_first: the default for a replay buffer.
    """
    teacher = dict(config["teacher"])
    if TARGET not in teacher:
        raise DredError(f"method {config['method']} names no teacher: give it built_in or {TARGET}")
    kind: Any = locate(str(teacher.pop(TARGET)))
    if not (isinstance(kind, type) and issubclass(kind, Method)):
        own = config["teacher"]
        return OwnTeacher(lambda context: context.build(own, "teacher")).called(config["method"])
    if isinstance(teacher.get("buffer"), dict):
        if "edits" in teacher:
            raise DredError("unknown setting teacher.edits: did you mean teacher.generator.edits?")
        buffer: Config = {"unseen_first": unseen_first} | teacher["buffer"]
        teacher["buffer"] = call(BufferSettings, buffer, "teacher.buffer")
        keys = {name: f"teacher.buffer.priorities.{name}.score" for name in buffer["priorities"]}
        teacher["chosen"] = tuple(name for name, key in keys.items() if key in stated)
    return call(kind, teacher, "teacher").called(config["method"])


def do_without_a_critic(config: Config, stated: Collection[str]) -> None:
    """Replace the scores that need one by `learnability`, unless the user chose them.

    Some of dred's students have no critic. Under a shaped reward a critic learns that reward, and
    teachers must see the task's alone.
    """
    name = str(config["student"].get(TARGET))
    has_none = name.startswith("dred.") and getattr(locate(name), "provides", None) == frozenset()
    if not (has_none or config.get("reward")):
        return
    method = method_of(config, stated, unseen_first=False)
    if (plain := method.without_critic()) != method:
        settings = _settings(plain)
        config["teacher"]["parents"] = settings["parents"]
        config["teacher"]["buffer"]["priorities"] = settings["buffer"]["priorities"]
        say(f"No critic knows the task's reward, so {method.name} scores by learnability")
