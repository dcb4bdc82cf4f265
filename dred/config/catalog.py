"""The folders, datasets and runs that a config names."""

from pathlib import Path

from dred.data.runs import RunFolder, find_runs
from dred.support.components import checked
from dred.support.types import Config


def path_of(config: Config, key: str) -> Path:
    return checked(config[key], Path, key)


def chosen_runs(config: Config) -> list[RunFolder]:
    xpid, prefix = (None if config[key] is None else str(config[key]) for key in ("xpid", "prefix"))
    return find_runs(path_of(config, "base_path"), xpid, prefix)
