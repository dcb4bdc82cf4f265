"""The defaults that methods have in Python, as YAML files can use them."""

from dataclasses import replace

from dred.curriculum.methods import BY_NAME, GENERATORS, SIZES
from dred.support.components import TARGET, suggestion
from dred.support.errors import DredError
from dred.support.types import Config

_OPTIONS = {target: option for option, target in GENERATORS.items()}


def built_in(name: str) -> Config:
    """What `built_in: name` stands for in a YAML file: a method, or the `sizes` of them all."""
    if name == "sizes":
        return {"curriculum": dict(SIZES)}
    if name not in BY_NAME:
        raise DredError(f"unknown built_in {name}{suggestion(name, BY_NAME)}")
    method = BY_NAME[name]()
    links = {argument: f"${{curriculum.{key}}}" for argument, key in method.sized.items()}
    config, defaults = replace(method, **links).config(), []
    for key in ("explorer", "generator"):  # as options of their group, which users can swap
        if config.get(key):
            defaults.append({f"/generator@{key}": _OPTIONS[config[key].pop(TARGET)]})
    config = {key: value for key, value in config.items() if value != {}}
    return config | {"defaults": [*defaults, "_self_"]}
