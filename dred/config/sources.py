"""Folders of YAML files, read as people write them."""

import re
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from dred.config.methods import built_in
from dred.support.errors import DredError, first_line
from dred.support.files import read_text
from dred.support.types import Config

_HEADER = re.compile(r"^[ \t]*#[ \t]*@package[ \t]+(\S+)", re.MULTILINE | re.IGNORECASE)
_NOTES = {"method": ["tuned"], "domain": ["tuned"], "student": ["tuned", "own_preset"]}
_NO_STRUCTURES = "/dataset/parts/no_structures@_here_"


class FolderSource(ConfigSource):
    """A folder of YAML files as Hydra reads it, but for four things.

    - `built_in: NAME` stands for the values that a method has in Python.
    - `# @package` is found below other comments, and worked out where a group needs one.
    - A list of structures replaces those that a recipe inherits.
    - `tuned` and `own_preset` are no settings, but notes for the loader.
    """

    @staticmethod
    def scheme() -> str:
        return "dred"

    def file(self, name: str) -> Path:
        return Path(self.path, f"{name.removesuffix('.yaml')}.yaml")

    def available(self) -> bool:
        return self.is_group("")

    def is_config(self, config_path: str) -> bool:
        return self.file(config_path).is_file()

    def is_group(self, config_path: str) -> bool:
        return Path(self.path, config_path).is_dir()

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        paths = [*Path(self.path, config_path).iterdir()]
        groups = {path.name for path in paths if path.is_dir()}
        configs = {path.stem for path in paths if path.suffix == ".yaml" and path.is_file()}
        kinds = {ObjectType.GROUP: groups, ObjectType.CONFIG: configs, None: groups | configs}
        return sorted(kinds[results_filter])

    def load_config(self, config_path: str) -> ConfigResult:
        content, package = self._settings(config_path)
        config: Any = OmegaConf.create(content)
        if "built_in" in content:
            config = OmegaConf.merge(built_in(str(config.pop("built_in")), content), config)
        header = {"package": package or _usual_package(config_path.rpartition("/")[0], content)}
        return ConfigResult(self.provider, self.full_path(), config, header)

    def as_written(self, config_path: str) -> Config:
        """The settings that the file itself gives, and not those that it builds on."""
        content = self._settings(config_path)[0]
        return {key: value for key, value in content.items() if key not in ("defaults", "built_in")}

    def _settings(self, config_path: str) -> tuple[Config, str | None]:
        file, group = self.file(config_path), config_path.rpartition("/")[0]
        content, package = _read(file)
        for key in _NOTES.get(group, ()):
            content.pop(key, None)
        if group == "dataset":
            _settle_recipe(content, file)
        return content, package

    def has_own_preset(self, student: str) -> bool:
        file = self.file(f"student/{student}")
        return file.is_file() and bool(_read(file)[0].get("own_preset"))

    def tuned(self, config_path: str, *cases: str) -> Config:
        """What the file's `tuned` block changes in cases such as `maze/long`. A later one wins."""
        file, merged = self.file(config_path), OmegaConf.create()
        block = _read(file)[0].get("tuned") or {}
        for case in cases:
            if not isinstance(block, dict) or not isinstance(block.get(case), dict | None):
                raise DredError(f"{file}: write `tuned` as {{{case}: {{key: value}}}}")
            merged.merge_with(block.get(case) or {})
        values: Any = OmegaConf.to_container(merged)
        return dict(values)


def _read(file: Path) -> tuple[Config, str | None]:
    return deepcopy(_parsed(read_text(file), file))


@lru_cache(maxsize=256)  # Hydra asks for each file several times a composition
def _parsed(text: str, file: Path) -> tuple[Config, str | None]:
    try:
        is_mapping = isinstance(yaml.compose(text, yaml.SafeLoader), yaml.MappingNode | None)
        content: Any = OmegaConf.to_container(OmegaConf.create(text)) if is_mapping else None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise DredError(f"{file}, line {line}: {error.problem}") from error
    except (yaml.YAMLError, OmegaConfBaseException) as error:
        raise DredError(f"cannot read {file}: {first_line(error)}") from error
    if content is None:
        raise DredError(f"{file} should hold settings, as `key: value` lines")
    header = _HEADER.search(text)
    return content, header[1] if header else None


def _usual_package(group: str, content: Config) -> str | None:
    if group == "method":
        return "_global_" if "teacher" in content else "teacher"
    return "_global_" if group == "preset" or (group == "domain" and group in content) else None


def _settle_recipe(content: Config, file: Path) -> None:
    if not content.keys() & {"defaults", "_target_", "path", "dataset"}:
        raise DredError(
            f"{file} names no recipe to build on: begin it with `defaults: [cave_escape, _self_]`"
        )
    if isinstance(names := content.get("structures"), list):
        content["structures"] = {str(name): {} for name in names}
        defaults = content.setdefault("defaults", [])
        if "_self_" not in defaults:
            defaults.append("_self_")
        defaults.insert(defaults.index("_self_"), _NO_STRUCTURES)
