"""Finding and composing config files, with no global Hydra."""

import importlib.util
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any, cast

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.utils import JobRuntime
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from dred.config.sources import FolderSource, StructuredConfigSource
from dred.support.components import flatten, plugin_packages
from dred.support.errors import DredError
from dred.support.types import Config

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
OWN = "command-line"
"""The provider of the user's own files."""

_LOCK = threading.RLock()


@contextmanager
def hydra_rules() -> Iterator[None]:
    """Hydra's rules of 1.3, whichever a calling program chose for itself."""
    with _LOCK:
        holder = version.VersionBase.instance()
        theirs = holder.version_base
        version.setbase("1.3")
        try:
            yield
        finally:
            holder.version_base = theirs


class PluginConfigs(SearchPathPlugin):
    """Adds the `conf` folder of each installed plug-in to a search path."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for package in plugin_packages():
            spec = importlib.util.find_spec(package)
            for folder in (spec and spec.submodule_search_locations) or ():
                if Path(folder, "conf").is_dir():
                    place = f"{FolderSource.scheme()}://{folder}/conf"
                    search_path.prepend(package, place, SearchPathQuery(provider="schema"))


class Loader(ConfigLoaderImpl):
    """The user's `folder`, then dred's own files in `main`, then those of plug-ins."""

    def __init__(self, folder: Path | None = None, main: Path = CONF):
        self.folder = folder and folder.expanduser().resolve()
        SourcesRegistry.instance().register(FolderSource)
        search_path = create_config_search_path(f"{FolderSource.scheme()}://{main}")
        PluginConfigs().manipulate_search_path(search_path)
        if self.folder:
            if not self.folder.is_dir():
                raise DredError(f"--config-dir {folder} is not a folder")
            for file in self.folder.glob("*.yaml"):
                if (main / file.name).exists() and self.folder != main:
                    raise DredError(f"{file} has the name of dred's {main / file.name}: rename it")
            place = f"{FolderSource.scheme()}://{self.folder}"
            search_path.prepend(OWN, place, SearchPathQuery(provider="main"))
        super().__init__(search_path)
        self._is_installed = self.folder is None and main == CONF
        self.get_sources()[-1] = StructuredConfigSource("schema", "structured://")

    def load_configuration(
        self,
        config_name: str | None,
        overrides: list[str],
        run_mode: RunMode,
        from_shell: bool = True,
        validate_sweep_overrides: bool = True,
    ) -> DictConfig:
        with hydra_rules():
            self._check_primary(config_name)
            if run_mode == RunMode.RUN:
                overrides = [part for override in overrides for part in _on_structures(override)]
                overrides += self._students_preset(overrides)
            try:
                return super().load_configuration(
                    config_name, overrides, run_mode, from_shell, validate_sweep_overrides
                )
            except RecursionError:
                raise DredError(
                    f"a file in {self.folder} has itself among its defaults: if it has a "
                    "built-in's name, rename it"
                ) from None

    def _students_preset(self, overrides: list[str]) -> list[str]:
        """Under another preset, such a student is still spared the domain's settings for PPO."""
        typed = dict(override.partition("=")[::2] for override in overrides)
        student = typed.get("student", "")
        sources = (source for source in self.get_sources() if isinstance(source, FolderSource))
        if not any(source.has_own_preset(student) for source in sources):
            return []
        return [f"tuning=${{domain}}/{student}" if "preset" in typed else f"preset={student}"]

    def _check_primary(self, name: str | None) -> None:
        found = self.folder and name and "/" not in name and self.repository.load_config(name)
        if (
            found
            and found.provider == OWN
            and not (found.defaults_list or "datasets_root" in found.config)
        ):
            raise DredError(
                f"{self.folder}/{Path(str(name)).stem}.yaml builds on no command's "
                "settings: begin it with `defaults: [train, _self_]`, or another command's name"
            )

    def compose(self, name: str, overrides: list[str]) -> DictConfig:
        """The config, with its `hydra` node."""
        with hydra_rules():
            if "name" not in JobRuntime().conf:
                JobRuntime().set("name", "dred")
            return self.load_configuration(name, overrides, RunMode.RUN, from_shell=False)

    def options(self, group: str) -> list[str]:
        if self._is_installed:
            return _installed_options(group, *plugin_packages())
        return self.get_group_options(group)

    def option(self, group: str, name: str) -> Config:
        """One option of a config group, composed alone."""
        if self._is_installed:
            return deepcopy(_installed_option(f"{group}/{name}", *plugin_packages()))
        return resolved(self.compose(f"{group}/{name}", []), complete=False)

    def own_settings(self, name: str, overrides: list[str]) -> dict[str, str]:
        """Each dotted key that the user's own files set, with the file that sets it."""
        settings: dict[str, str] = {}
        if self.folder is None:
            return settings
        with hydra_rules():
            for default in self.compute_defaults_list(name, overrides, RunMode.RUN).defaults:
                found = self.repository.load_config(str(default.config_path))
                if found and found.provider == OWN:
                    content = cast(Config, OmegaConf.to_container(found.config))
                    content.pop("defaults", None)
                    keys = flatten(content, f"{default.package}." if default.package else "")
                    file = f"{self.folder}/{default.config_path}.yaml"
                    settings |= dict.fromkeys(keys if content else (), file)
        return settings


# Installed files do not change while a program runs, and a report asks for some once for each run.
@cache
def _installed_options(group: str, *_plugins: str) -> list[str]:
    return Loader().get_group_options(group)


@cache
def _installed_option(name: str, *_plugins: str) -> Config:
    return resolved(Loader().compose(name, []), complete=False)


def resolved(config: DictConfig, complete: bool = True) -> Config:
    """Plain values, without the `hydra` node, which `${hydra:...}` refers to where it is there."""
    plain: Any = OmegaConf.to_container(config)
    if (hydra := plain.pop("hydra", None)) is not None:
        named = set(re.findall(r"\$\{hydra:(\w+)", str(plain)))
        config = OmegaConf.create(
            _relinked(plain | {"hydra": {k: hydra[k] for k in named & hydra.keys()}})
        )
    return {
        str(key): OmegaConf.to_container(value, resolve=True, throw_on_missing=complete)
        if OmegaConf.is_config(value := config[key])
        else value
        for key in config
        if key != "hydra"
    }


def _relinked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _relinked(item) for key, item in value.items()}
    return value.replace("${hydra:", "${hydra.") if isinstance(value, str) else value


def _on_structures(override: str) -> list[str]:
    """A list replaces a recipe's structures and null drops one, where Hydra would merge."""
    if found := re.fullmatch(r"dataset\.structures=\[(.*)\]", override):
        names = filter(None, (name.strip(" '\"") for name in found[1].split(",")))
        entries = ",".join(f"{name}:{{}}" for name in names)
        return ["dataset.structures=null", f"++dataset.structures={{{entries}}}"]
    found = re.fullmatch(r"(dataset\.structures\.[^.=]+)=null", override)
    return [f"~{found[1]}" if found else override]
