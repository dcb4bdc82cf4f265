"""Finding and composing config files, with no global Hydra."""

import importlib.util
import re
import threading
from collections.abc import Container, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

from hydra import version
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.default_element import ResultDefault
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from dred.config.hydra_internals import Composer, create_config_search_path
from dred.config.sources import FolderSource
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


class Loader(Composer):
    """The user's `folder`, then dred's own files in `main`, then those of plug-ins."""

    def __init__(self, folder: Path | None = None, main: Path = CONF):
        self.folder = folder and folder.expanduser().resolve()
        Plugins.instance().register(FolderSource)
        scheme = f"{FolderSource.scheme()}://"
        search_path = create_config_search_path(f"{scheme}{main}")
        for package, conf in _plugin_folders():
            search_path.prepend(package, f"{scheme}{conf}", SearchPathQuery(provider="schema"))
        if self.folder:
            if not self.folder.is_dir():
                raise DredError(f"--config-dir {folder} is not a folder")
            for file in self.folder.glob("*.yaml"):
                if (main / file.name).exists() and self.folder != main:
                    raise DredError(f"{file} has the name of dred's {main / file.name}: rename it")
            search_path.prepend(OWN, f"{scheme}{self.folder}", SearchPathQuery(provider="main"))
        super().__init__(search_path)
        self._is_installed = self.folder is None and main == CONF
        self._sources = [s for s in self.get_sources() if isinstance(s, FolderSource)]
        self._own = self._sources[0] if self.folder else None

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
                if run_mode == RunMode.RUN:
                    overrides += self._domains_method(config_name, overrides)
                return super().load_configuration(
                    config_name, overrides, run_mode, from_shell, validate_sweep_overrides
                )
            except RecursionError:
                raise DredError(
                    f"a file in {self.folder} has itself among its defaults: if it has a "
                    "built-in's name, rename it"
                ) from None

    def _students_preset(self, overrides: list[str]) -> list[str]:
        typed = dict(override.partition("=")[::2] for override in overrides)
        brings_one = "preset" not in typed and self._has_own_preset(typed.get("student", ""))
        return [f"preset={typed['student']}"] if brings_one else []

    def _domains_method(self, name: str | None, overrides: list[str]) -> list[str]:
        """A user's own environment is trained by `frontier`, unless they choose a method."""
        found = self.compute_defaults_list(name, overrides, RunMode.RUN)
        paths = {default.config_path for default in found.defaults}
        is_open = "method" not in found.overrides.override_choices
        return ["method=frontier"] if is_open and {"domain/gym", "method/vae_dred"} <= paths else []

    def _has_own_preset(self, student: str) -> bool:
        return any(source.has_own_preset(student) for source in self._sources)

    def inserted(self, defaults: list[ResultDefault]) -> tuple[int, dict[Path, Config]]:
        """The `tuned` values come after the preset, and so before a user's primary config."""
        if not (tuned := self._tuned(defaults)):
            return len(defaults), {}
        last = max(
            place
            for place, default in enumerate(defaults)
            if any(
                str(path).startswith("preset/") for path in (default.config_path, default.parent)
            )
        )
        return last + 1, tuned

    def _tuned(self, defaults: list[ResultDefault]) -> dict[Path, Config]:
        """What the student, the domain and the method change for a training run, by their files."""
        paths = [str(d.config_path) for d in defaults if d.parent in ("train", "train.yaml")]
        chosen = dict(path.partition("/")[::2] for path in reversed(paths))  # not an appended one
        if not chosen.keys() >= {"domain", "method", "preset"}:
            return {}
        domain, preset, student = chosen["domain"], chosen["preset"], chosen.get("student", "")
        found = {}
        for group in ("student", "domain", "method"):
            path = f"{group}/{chosen.get(group, '')}"
            # Under another preset, such a student is still spared the domain's settings for PPO.
            case = student if group == "domain" and self._has_own_preset(student) else preset
            for source in (source for source in self._sources if source.is_config(path)):
                if values := source.tuned(path, case, f"{domain}/{case}"):
                    if group == "student" and source is not self._own:
                        values = _without(values, self._written(defaults))
                    found[source.file(path)] = values
                    break
        return found

    def _check_primary(self, name: str | None) -> None:
        if not (self._own and name and "/" not in name and self._own.is_config(name)):
            return
        if not {"defaults", "datasets_root"} & set(self._own.load_config(name).config):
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
        if self._own is None:
            return {}
        with hydra_rules():
            defaults = self.compute_defaults_list(name, overrides, RunMode.RUN).defaults
        settings = self._written(defaults)
        for file, values in self._tuned(defaults).items():
            if file.parent.parent == self.folder:
                settings |= dict.fromkeys(flatten(values), str(file))
        return settings

    def _written(self, defaults: list[ResultDefault]) -> dict[str, str]:
        """`own_settings`, without those in `tuned` blocks."""
        settings: dict[str, str] = {}
        for default in defaults:
            if self._own and self._own.is_config(path := str(default.config_path)):
                content = self._own.as_written(path)
                keys = flatten(content, f"{default.package}." if default.package else "")
                settings |= dict.fromkeys(keys if content else (), str(self._own.file(path)))
        return settings


def _without(values: Config, keys: Container[str], prefix: str = "") -> Config:
    return {
        key: _without(value, keys, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in values.items()
        if f"{prefix}{key}" not in keys
    }


def _plugin_folders() -> Iterator[tuple[str, Path]]:
    for package in plugin_packages():
        spec = importlib.util.find_spec(package)
        for folder in (spec and spec.submodule_search_locations) or ():
            if (conf := Path(folder, "conf")).is_dir():
                yield package, conf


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
