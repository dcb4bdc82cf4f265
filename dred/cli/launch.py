"""Handing a command to Hydra, and turning Hydra's errors into single lines."""

import importlib.util
import os
import re
import sys
from pathlib import Path
from typing import cast
from unittest.mock import patch

import hydra
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from dred.cli.flags import translate
from dred.core.components import plugin_packages
from dred.core.errors import DredError, first_line
from dred.core.messages import say
from dred.core.types import Config

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
_MODULES = dict.fromkeys(("import", "export", "show"), "transfer") | dict.fromkeys(
    ("pretrain", "sample"), "generators"
)


class PluginConfigs(SearchPathPlugin):
    """Adds the `conf` folder of each installed plug-in to Hydra's search path."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for package in plugin_packages():
            spec = importlib.util.find_spec(package)
            for folder in (spec and spec.submodule_search_locations) or ():
                if Path(folder, "conf").is_dir():
                    search_path.append(package, f"file://{folder}/conf")


def launch(command: str, arguments: list[str]) -> None:
    failure: list[Exception] = []

    def task(config: DictConfig) -> None:
        try:
            run_job(command, config)
        except Exception as error:
            if HydraConfig.get().mode == RunMode.MULTIRUN:
                raise
            failure.append(error)  # raised below, past the line that Hydra would print about it

    Plugins.instance().register(PluginConfigs)
    entry = hydra.main(str(CONF), command, version_base="1.3")(task)
    # Hydra reads sys.argv, and prints its own errors unless this variable makes it raise them.
    argv = [f"dred {command}", *translate(command, arguments)]
    with patch.object(sys, "argv", argv), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
        try:
            entry()
            if failure:
                raise failure[0]
        except (HydraException, OmegaConfBaseException) as error:
            raise DredError(explain(error, command)) from error


def run_job(command: str, config: DictConfig) -> None:
    """One job, in this process or in a launcher's worker."""
    runtime = HydraConfig.get().runtime
    os.chdir(runtime.cwd)  # a worker may start elsewhere
    # A user's own modules sit in the current folder or with their configs.
    folders = [
        source.path for source in runtime.config_sources if source.provider == "command-line"
    ]
    sys.path.extend(folder for folder in (runtime.cwd, *folders) if folder not in sys.path)
    try:
        plain = cast(Config, OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
        module = importlib.import_module(f"dred.cli.{_MODULES.get(command, command)}")
        getattr(module, f"run_{command}")(plain)
    except DredError as error:
        if HydraConfig.get().mode != RunMode.MULTIRUN:
            raise
        job = " ".join(HydraConfig.get().overrides.task)
        say(f"job [{job}] failed: {error}")
        raise DredError(f"not every job finished; the first to fail was [{job}]: {error}") from None


def explain(error: Exception, command: str) -> str:
    message = str(error)
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key} is missing: pass {error.full_key}=..."
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        if group == "hydra/launcher":
            extra = "slurm" if "submitit" in name else "ray" if "ray" in name else "sweep"
            return (
                f"unknown launcher {name}: check its spelling, or install dred with its "
                f"[{extra}] extra"
            )
        if group in ("dataset/default", "dataset/smoke"):
            return (
                f"domain {name} has no {error.missing_cfg_file}.yaml: add it, or pass dataset=NAME"
            )
        return f"unknown {group} {name}: choose from {', '.join(error.options or ())}"
    if found := re.search(r"Could not override '([^']+)'", message):
        return (
            f"unknown setting {found[1]}: see `dred {command} --help`, or add a new key with "
            f"+{found[1]}=..."
        )
    if found := re.search(r"Ambiguous value for argument '([^']+)'", message):
        return f"{found[1]} has several values: add -m to sweep them, or write a list as [a,b]"
    cause = error.__cause__ or error.__context__
    return first_line(error) + (
        f" ({first_line(cause)})" if cause and first_line(cause) not in message else ""
    )
