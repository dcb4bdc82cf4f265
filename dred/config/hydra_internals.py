"""All that dred takes from Hydra's private code. A Hydra that differs in any of it is refused.

Hydra's public ways in, `hydra.main` and `hydra.compose`, share one global loader with a program
that calls dred, and take no other.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import hydra
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.default_element import ResultDefault
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.plugins.config_source import ConfigLoadError, ConfigResult
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from dred.support.errors import DredError, first_line
from dred.support.types import Config

# What is called or overridden, with the arguments that it begins with.
_USED = {
    "utils:create_config_search_path": "search_path_dir",
    "utils:get_args_parser": "",
    "core_plugins.structured_config_source:StructuredConfigSource": "provider path",
    "config_loader_impl:ConfigLoaderImpl": "config_search_path",
    "config_loader_impl:ConfigLoaderImpl._compose_config_from_defaults_list": "defaults repo",
    "hydra:Hydra": "task_name config_loader",
    "hydra:Hydra.get_mode": "config_name overrides",
    "hydra:Hydra.run": "config_name task_function overrides",
    "hydra:Hydra.multirun": "config_name task_function overrides",
    "hydra:Hydra.app_help": "config_name args_parser args",
    "hydra:Hydra.show_cfg": "config_name overrides cfg_type package resolve",
    "hydra:Hydra.show_info": "info config_name overrides",
    "hydra:Hydra.shell_completion": "config_name overrides",
}


def _check() -> None:
    for name, wanted in _USED.items():
        try:
            arguments = inspect.signature(resolve_name(f"hydra._internal.{name}")).parameters
        except (ImportError, AttributeError):
            arguments = None
        found = [argument for argument in arguments or () if argument != "self"]
        if arguments is None or found[: len(wanted.split())] != wanted.split():
            raise DredError(
                f"Hydra {hydra.__version__} lacks or has changed {name.partition(':')[2]}, which "
                "dred needs: pip install 'hydra-core>=1.3.2,<1.4'"
            )


_check()

from hydra._internal.config_loader_impl import ConfigLoaderImpl  # noqa: E402
from hydra._internal.core_plugins import structured_config_source  # noqa: E402
from hydra._internal.hydra import Hydra  # noqa: E402
from hydra._internal.utils import create_config_search_path, get_args_parser  # noqa: E402

__all__ = ["Composer", "Hydra", "create_config_search_path", "get_args_parser", "job_results"]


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


class Composer(ConfigLoaderImpl):
    """Hydra's loader, with a place among the files for values that are in none of their own."""

    def __init__(self, search_path: ConfigSearchPath):
        super().__init__(search_path)
        self.get_sources()[-1] = StructuredConfigSource("schema", "structured://")

    def inserted(self, defaults: list[ResultDefault]) -> tuple[int, dict[Path, Config]]:
        """How many of `defaults` are merged first, and the values that come next, by their file."""
        raise NotImplementedError

    def _compose_config_from_defaults_list(
        self, defaults: list[ResultDefault], repo: Any
    ) -> DictConfig:
        merged = super()._compose_config_from_defaults_list
        place, values = self.inserted(defaults)
        config = merged(defaults[:place], repo)
        later = [(default.config_path, merged([default], repo)) for default in defaults[place:]]
        for file, content in (*values.items(), *later):
            try:
                config.merge_with(content)
            except OmegaConfBaseException as error:
                raise DredError(f"in {file}: {first_line(error)}") from error
        return config


class _KeepingLauncher:
    def __init__(self, results: list[JobReturn], make: Callable[..., Any], **settings: Any):
        self.results, self.launcher = results, make(**settings)

    def launch(self, jobs: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        ended: Sequence[JobReturn] = self.launcher.launch(jobs, initial_job_idx=initial_job_idx)
        self.results.extend(ended)
        return ended


@contextmanager
def job_results() -> Iterator[list[JobReturn]]:
    """The results of the jobs that a sweep launches within the block.

    A search returns none of them, and Hydra's callbacks hear of them only in the workers.
    """
    results: list[JobReturn] = []
    plugins: Any = Plugins.instance()
    plugins.instantiate_launcher = partial(_KeepingLauncher, results, plugins.instantiate_launcher)
    try:
        yield results
    finally:
        del plugins.instantiate_launcher
