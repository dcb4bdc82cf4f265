"""Folders of YAML files, read as people write them."""

import re
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.core_plugins import structured_config_source
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigLoadError, ConfigResult
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from dred.config.built_in import built_in
from dred.support.errors import DredError, first_line
from dred.support.files import read_text
from dred.support.types import Config

_HEADER = re.compile(r"^[ \t]*#[ \t]*@package[ \t]+(\S+)", re.MULTILINE | re.IGNORECASE)
_TUNING = re.compile(r"tuning/(?:methods/(.+/.+)/(.+)|([^/]+)/([^/]+))")
_NO_STRUCTURES = "/dataset/parts/no_structures@_here_"


class FolderSource(FileConfigSource):
    """Hydra's file source, but for four things.

    - `built_in: NAME` stands for the values that a method has in Python.
    - `# @package` is found below other comments, and worked out where a group needs one.
    - A list of structures replaces those that a recipe inherits.
    - The `tuned` block of a domain's or a method's file stands for files under `tuning/`.
    """

    @staticmethod
    def scheme() -> str:
        return "dred"

    def file(self, name: str) -> Path:
        return Path(self.path, f"{name.removesuffix('.yaml')}.yaml")

    def is_config(self, config_path: str) -> bool:
        return self.file(config_path).is_file() or self._tuned(config_path) is not None

    def is_group(self, config_path: str) -> bool:
        return config_path in ("tuning", "tuning/methods") or super().is_group(config_path)

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return super().list(config_path, results_filter) if super().is_group(config_path) else []

    def load_config(self, config_path: str) -> ConfigResult:
        file, group = self.file(config_path), config_path.rpartition("/")[0]
        if file.is_file():
            content, package = _read(file)
            if group in ("method", "domain"):
                content.pop("tuned", None)
            if group == "student":
                content.pop("own_preset", None)
            if group == "dataset":
                _settle_recipe(content, file)
            package = package or _usual_package(group, content)
        else:
            content, package = self._tuned(config_path) or {}, "_global_"
        place = f"{self.scheme()}://{self.path}"
        return ConfigResult(self.provider, place, OmegaConf.create(content), {"package": package})

    def _tuned(self, config_path: str) -> Config | None:
        if not (found := _TUNING.fullmatch(config_path.removesuffix(".yaml"))):
            return None
        place, method, domain, preset = found.groups()
        file = self.file(f"method/{method}" if method else f"domain/{domain}")
        return (_read(file)[0].get("tuned") or {}).get(place or preset) if file.is_file() else None

    def has_own_preset(self, student: str) -> bool:
        """Whether a student's file asks for the preset of its name, with `own_preset: true`."""
        file = self.file(f"student/{student}")
        return file.is_file() and bool(_read(file)[0].get("own_preset"))


class StructuredConfigSource(structured_config_source.StructuredConfigSource):
    """Hydra's own schemas, without those of a program that calls dred. Hydra checks this name."""

    def is_group(self, config_path: str) -> bool:
        return config_path.partition("/")[0] in ("", "hydra") and super().is_group(config_path)

    def is_config(self, config_path: str) -> bool:
        return config_path.startswith("hydra/") and super().is_config(config_path)

    def load_config(self, config_path: str) -> ConfigResult:
        if not config_path.startswith("hydra/"):
            raise ConfigLoadError(config_path)
        return super().load_config(config_path)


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
    if "built_in" in content:
        merged = OmegaConf.merge(built_in(str(content.pop("built_in"))), content)
        content = OmegaConf.to_container(merged)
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
