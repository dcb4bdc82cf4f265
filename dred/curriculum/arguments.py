"""Making sense of what `Curriculum` is given."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from dred.core.spaces import LevelSpace, World, refuse_class_or_environment
from dred.curriculum.base import Method, OwnTeacher
from dred.curriculum.methods import BY_NAME
from dred.support.components import checked, suggestion
from dred.support.errors import DredError

_OTHER_WORDS = {"space": "domain", "tasks": "levels", "dataset": "levels", "teacher": "method"}


def check_names(settings: Iterable[str], arguments: Iterable[str]) -> None:
    """Refuse what is meant for an argument, before it is taken for a setting of the config."""
    for key in settings:
        close = get_close_matches(key, list(arguments), 1, cutoff=0.8)
        if meant := _OTHER_WORDS.get(key) or "".join(close):
            raise DredError(f"unknown argument {key}: did you mean {meant}?")


def check_domain(domain: Any, levels: Any) -> None:
    refuse_class_or_environment(domain)
    if isinstance(domain, str):
        if Path(domain).suffix and Path(domain).is_file():
            raise DredError(f"{domain} is a file, not a domain: give it as levels=")
    elif isinstance(domain, dict):
        raise DredError("a dict is no level space: give dred.Parameters(...), or tasks as levels=")
    elif domain is None and levels is None:
        raise DredError("a curriculum needs levels=, a level space or a domain")
    elif not (domain is None or isinstance(domain, LevelSpace | World)):
        raise DredError(f"a {type(domain).__name__} is no level space: give tasks as levels=")


def names_a_config(domain: Any, method: Any, levels: Any) -> bool:
    """Whether one of them is a name that only a YAML file defines."""
    if isinstance(domain, str) or (isinstance(method, str) and method not in BY_NAME):
        return True
    return isinstance(domain, World) and is_dataset_name(levels)


def is_dataset_name(levels: Any) -> bool:
    return isinstance(levels, str) and not Path(levels).expanduser().exists()


def as_method(method: Any) -> Method:
    if isinstance(method, str):
        if method not in BY_NAME:
            raise DredError(f"unknown method {method}{suggestion(method, BY_NAME)}")
        method = BY_NAME[method]
    if isinstance(method, type) and issubclass(method, Method):
        return method()
    if isinstance(method, Method):
        return method
    if not (callable(method) or hasattr(method, "state_dict") or hasattr(method, "ask")):
        raise DredError(f"a {type(method).__name__} is no method or teacher: give tasks as levels=")
    return OwnTeacher(method)


def checked_number(value: Any, kind: Any, name: str) -> Any:
    return checked(value.item() if isinstance(value, np.generic) else value, kind, name)
