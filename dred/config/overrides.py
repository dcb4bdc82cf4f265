"""Writing what users type, and Python's keywords, in Hydra's override grammar."""

import dataclasses
import inspect
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from dred.config.loader import Loader
from dred.core.protocols import Tabular
from dred.core.spaces import refuse_class_or_environment
from dred.support.errors import DredError

# Hydra would read 007 as a number and trip over a bracket or an accent in a path.
# A run's default name is made from the overrides as they are written here, so for a key of `train`
# that must never change.
_TEXT_KEYS = re.compile(
    r"xpid|(result_filename_)?prefix|\w+_(path|dir|root)|source|out|report|finetune_from"
    r"|dataset\.(name|path|source_dataset)|vae\.path"
)
_LIST_KEYS = ("datasets", "model_tar", "trust", "gif")


def split_folder(overrides: Sequence[str], folder: Any) -> tuple[Path | None, list[str]]:
    """The folder of a `--config-dir` among `overrides`, or else `folder`; and the other words."""
    words, others = iter([overrides] if isinstance(overrides, str) else overrides), []
    for word in words:
        if word.partition("=")[0] in ("--config-dir", "-cd"):
            folder = word.partition("=")[2] or next(words, None)
        else:
            others.append(word)
    return folder and Path(folder), others


def from_text(word: str, sweep: bool = False) -> str:
    key, equals, value = word.partition("=")
    if not equals:
        if not word.startswith("~"):
            raise DredError(f"{word} is not a setting: write settings as key=value")
        return word
    name, quotes = key.lstrip("+"), value[:1] in ("'", '"') and value[:1] == value[-1:]
    bracketed = value.startswith("[") and value.endswith("]")
    is_list = name in _LIST_KEYS or (name == "source" and bracketed and not Path(value).exists())
    if value == "null" or (sweep and "," in value) or not (is_list or _TEXT_KEYS.fullmatch(name)):
        if _parses(word):
            return word
        if value.startswith(("[", "{")) or not re.fullmatch(r"[+~]*[\w./@-]+", key):
            raise DredError(f"cannot read {word}: check its brackets and quotes")
    elif is_list:
        if re.search("['\"]", value) and bracketed and _parses(word):
            return word
        items = value[1:-1] if bracketed else value
        names = [items] if quotes else filter(None, map(str.strip, items.split(",")))
        return f"{key}=[{','.join(map(_path, names))}]"
    elif quotes and _parses(word):
        return word
    if name in ("log_dir", "datasets_root"):  # Hydra makes a sweep's folder from these itself
        value = os.path.expanduser(value)  # noqa: PTH111  Path would also tidy the name
    return f"{key}={_path(value)}"


def from_keyword(key: str, value: Any) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str) and re.fullmatch(r"[A-Za-z]\w*", value) and value != "null":
        return from_text(f"{key}={value}")
    if key in _LIST_KEYS and isinstance(value, str):
        value = [value]
    return f"{key}={_written(key, value)}"


def domain_overrides(domain: Any) -> tuple[str, list[str]]:
    """The config option and the overrides that make `domain` again, as a stored run must."""
    refuse_class_or_environment(domain)
    kind, name = type(domain), getattr(domain, "name", "")
    if not dataclasses.is_dataclass(domain) or name not in Loader().options("domain"):
        raise DredError(
            f"a run cannot store a {type(domain).__name__}: make it a plug-in, and pass its name"
        )
    values = {field.name: getattr(domain, field.name) for field in dataclasses.fields(domain)}
    if name == "gym":  # these are left out unless set, or other runs' default names would change
        gym: Any = domain
        is_space = isinstance(values["parameters"], Tabular)
        if any([values.pop("tiles"), values.pop("train_bounds"), is_space]):
            values |= gym.settings()
        if not isinstance(values["env"], str | None):
            raise DredError(
                "a run stores its environment by its id: register it with gymnasium.register, and "
                "give GymDomain that id"
            )
        if not values["positive_solves"]:
            del values["positive_solves"]
    values["_target_"] = f"{kind.__module__}.{kind.__name__}"
    return name, [f"++domain.{key}={_written(key, value)}" for key, value in values.items()]


def _written(key: str, value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return _quoted(os.fspath(value).replace("${", r"\${"))
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{k}:{_written(key, item)}" for k, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(_written(key, item) for item in value)}]"
    if value is None or isinstance(value, int | float):
        return "null" if value is None else str(value).lower()
    if inspect.isfunction(value) and key in ("apply", "tiles"):
        if value.__module__ == "__main__" or not value.__qualname__.isidentifier():
            raise DredError(
                f"a run stores {value.__name__} by its name: define it at the top of a module "
                "that can be imported"
            )
        return _quoted(f"{value.__module__}.{value.__name__}")
    raise DredError(f"bad value {key}: give text, a number or a list, not a {type(value).__name__}")


def _parses(override: str) -> bool:
    try:
        OverridesParser.create().parse_override(override)
    except HydraException:
        return False
    return True


def _path(text: str) -> str:
    """Without the quotes that Windows leaves on."""
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    elif "\\" in text:  # there, a closing \" arrives as a quote alone
        text = text.removesuffix('"')
    return _quoted(text)


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
