"""A command's settings as plain values, with a note of what the user said."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from dred.config.loader import Loader, resolved
from dred.config.overrides import from_keyword, from_text, split_folder
from dred.support.components import find_modules_in, flatten, suggestion
from dred.support.errors import DredError, first_line
from dred.support.extras import install
from dred.support.messages import warn
from dred.support.types import Config

# Sections that no constructor checks, besides the top level.
_PLAIN_SECTIONS = ("curriculum", "vae")
_FOR_OUR_GRIDS = ("staged", "small_graph")
_OF_A_VAE = {f"vae.training.{key}" for key in ("epochs", "batch_size", "lr", "anneal_lr")}
_OPTIONAL = ("version", "vae", "reward", "reported_suites", "hydra")


@dataclass(frozen=True)
class Job:
    """One run of a command.

    Attributes:
        typed: the overrides, by key.
        stated: each dotted key that the user set, by an override or in a file of their own. A
            config group has the option chosen, and any other key None.
        sweep: whether it is one of several.
    """

    config: Config
    loader: Loader = field(default_factory=Loader)
    typed: dict[str, str] = field(default_factory=dict)
    stated: dict[str, str | None] = field(default_factory=dict)
    sweep: bool = False


def compose(command: str, overrides: Sequence[str] = (), **keywords: Any) -> Job:
    """The job of a Python call. `config_dir` is the command line's `--config-dir`."""
    folder, words = split_folder(overrides, keywords.pop("config_dir", None))
    loader = Loader(folder)
    typed = [*(from_keyword(key, value) for key, value in keywords.items()), *map(from_text, words)]
    with explaining(command, loader):
        return settle(command, loader.compose(command, typed), loader, typed)


def typed_keys(overrides: list[str]) -> dict[str, str]:
    return dict(override.lstrip("+").partition("=")[::2] for override in overrides)


def settle(
    command: str,
    config: DictConfig,
    loader: Loader,
    overrides: list[str],
    primary: str | None = None,
    sweep: bool = False,
) -> Job:
    """The job of a composed config, unless the user set something that nothing reads."""
    typed = typed_keys(overrides)
    own = loader.own_settings(primary or command, overrides)
    added = [override.lstrip("+").partition("=")[0] for override in overrides if override[0] == "+"]
    if model := _model_of_own_grids(config, {*typed, *own}):
        config.vae = loader.compose(primary or command, [f"vae={model}", *overrides]).vae
    plain = resolved(config)
    plain.pop("version", None)
    if added or own:
        _refuse_unread(command, config, plain, dict.fromkeys(added, "") | own, loader)
    _warn_of_inherited(plain, own)
    stated: dict[str, str | None] = dict.fromkeys(own)
    for key, value in typed.items():
        group, _, package = key.lstrip("~").partition("@")
        stated[package or group] = value if loader.options(group) else None
    find_modules_in(*filter(None, (Path.cwd(), loader.folder)))
    return Job(plain, loader, typed, stated, sweep)


def _model_of_own_grids(config: DictConfig, said: set[str]) -> str | None:
    """The option of `vae` for a user's own levels, where the domain's was made for dred's.

    `tiles` is no VAE, so whoever steers one, or sets how one is trained, gets `grid`.
    """
    setting = partial(OmegaConf.select, config, throw_on_resolution_failure=False)
    has_keys = str(setting("domain._target_")).endswith(".KeyDoor")  # whose default is `grid`
    is_for_ours = setting("vae.name") in (("grid",) if has_keys else _FOR_OUR_GRIDS)
    is_chosen = any(re.match(r"vae($|\.model|\.name|\.backend)", key) for key in said)
    if is_chosen or not (is_for_ours and setting("dataset.path")):
        return None
    return "grid" if setting("teacher.generator.steered") or said & _OF_A_VAE else "tiles"


def _refuse_unread(
    command: str, config: DictConfig, plain: Config, keys: dict[str, str], loader: Loader
) -> None:
    defaults: Any = OmegaConf.to_container(Loader().compose(command, []))
    known = {*defaults, *_OPTIONAL}
    known |= {f"{name}.{key}" for name in _PLAIN_SECTIONS for key in defaults.get(name, ())}
    text = OmegaConf.to_yaml(config)
    for key, file in keys.items():
        parts = key.split(".")
        root = ".".join(parts[: 1 + (parts[0] in _PLAIN_SECTIONS)])
        is_used = re.search(rf"\$\{{([\w.]+:)?{re.escape(root)}\b", text)
        if not (root in known or is_used or loader.options(key.partition("@")[0])):
            place = f"{file}: " if file else ""
            raise DredError(f"{place}unknown setting {key}{_instead(key, plain, command)}")


def _instead(key: str, config: Config, command: str) -> str:
    keys = [other for other in flatten(config) if other != key and not other.startswith("hydra.")]
    if alike := [other for other in keys if other.endswith(f".{key.rpartition('.')[2]}")]:
        return f": did you mean {' or '.join(sorted(alike)[:3])}?"
    close = suggestion(key, keys)
    manual = "help(dred.Curriculum)" if command == "curriculum" else f"dred {command} --help"
    return close if close.endswith("?") else f": see `{manual}`"


def _warn_of_inherited(config: Config, own: dict[str, str]) -> None:
    files = {
        k.split(".")[2]: file for k, file in own.items() if k.startswith("dataset.structures.")
    }
    structures = config["dataset"]["structures"] if files else {}
    if inherited := [name for name in structures if name not in files]:
        warn(
            f"{next(iter(files.values()))} also inherits the structures {', '.join(inherited)}: "
            "write `structures` as a list to have only your own"
        )


@contextmanager
def explaining(command: str, loader: Loader | None = None) -> Iterator[None]:
    """Turn Hydra's errors into single lines."""
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise DredError(explain(error, command, loader)) from error


def explain(error: Exception, command: str, loader: Loader | None = None) -> str:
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
        if group == "hydra/sweeper":
            return f"unknown sweeper {name}: check its spelling, or for optuna {install('optuna')}"
        if group == "dataset/language":
            return f"domain {name} has no levels for a language student: pass dataset=NAME"
        if group in ("dataset/default", "dataset/smoke"):
            return (
                f"domain {name} has no {error.missing_cfg_file}.yaml: add it, or pass dataset=NAME"
            )
        if error.options:
            gym = f", or for a Gymnasium id domain=gym domain.env={name}" * (group == "domain")
            return f"unknown {group} {name}: choose from {', '.join(error.options)}{gym}"
        return f"there is no config file {error.missing_cfg_file}.yaml"
    if found := re.search(r"Could not override '([^']+)'", message):
        known: Any = OmegaConf.to_container((loader or Loader()).compose(command, []))
        adding = " (a new key needs a + before it)" * ("." in found[1])
        return f"unknown setting {found[1]}{_instead(found[1], known, command)}{adding}"
    if found := re.search(r"Ambiguous value for argument '([^']+)'", message):
        return f"{found[1]} has several values: add -m to sweep them, or write a list as [a,b]"
    cause = error.__cause__ or error.__context__
    return first_line(error) + (
        f" ({first_line(cause)})" if cause and first_line(cause) not in message else ""
    )
