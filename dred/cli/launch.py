"""Handing a command to Hydra."""

import atexit
import gc
import os
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import cast

from hydra import version
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from dred.cli import commands
from dred.cli.flags import translate
from dred.cli.sweeps import check_objective, set_plugin_defaults, sweep, thread_share
from dred.config.hydra_internals import Hydra, get_args_parser
from dred.config.jobs import Job, explaining, settle
from dred.config.loader import CONF, OWN, Loader
from dred.support.components import own_modules
from dred.support.errors import DredError, first_line
from dred.support.host import reuse_buffers
from dred.support.messages import say

_RUN_NETWORKS = ("train", "eval", "report", "pretrain", "sample", "fit_reward", "judge")


def launch(command: str, arguments: list[str]) -> None:
    parser = get_args_parser()
    parser.prog = f"dred {command}"
    given = parser.parse_args(translate(command, arguments))
    main = Path(given.config_path).expanduser().resolve() if given.config_path else CONF
    loader = Loader(given.config_dir and Path(given.config_dir), main)
    hydra, name = Hydra(command, loader), given.config_name or command
    version.setbase("1.3")  # this program is dred's own
    atexit.register(gc.freeze)  # or Python takes a second to search torch's modules for garbage
    gc.set_threshold(50_000)  # and at its usual 700, it would search them often as they load
    set_plugin_defaults()
    with explaining(command, loader):
        if given.help or given.hydra_help:
            hydra.app_help(name, parser, given)
        elif given.cfg:
            hydra.show_cfg(name, given.overrides, given.cfg, given.package, given.resolve)
        elif given.info:
            hydra.show_info(given.info, name, given.overrides)
        elif given.resolve or given.experimental_rerun:
            raise DredError("--resolve needs --cfg job, and a run is repeated by its own command")
        else:
            _run(hydra, loader, command, name, given)


def _run(hydra: Hydra, loader: Loader, command: str, name: str, given: Namespace) -> None:
    own_hydra = given.config_name or given.config_dir or any("hydra" in o for o in given.overrides)
    if not (given.multirun or own_hydra):  # nothing asks for Hydra's runner, which is slow
        job = settle(command, loader.compose(name, given.overrides), loader, given.overrides)
        _carry_out(command, job)
        return
    if given.multirun or hydra.get_mode(name, given.overrides) == RunMode.MULTIRUN:
        sweep(hydra, name, partial(_sweeps_job, command), given.overrides)
        return
    failure: list[Exception] = []

    def quietly(config: DictConfig) -> None:
        try:
            _carry_out(command, _launched(command, config))
        except Exception as error:
            failure.append(error)  # raised below, past the line that Hydra would print about it

    hydra.run(name, quietly, given.overrides)
    if failure:
        raise failure[0]


def _carry_out(command: str, job: Job) -> float | None:
    if command in _RUN_NETWORKS:
        reuse_buffers()
    with own_modules():
        score: float | None = getattr(commands, f"run_{command}")(job)
    return score


def _typed() -> list[str]:
    """The running job's overrides, with their interpolations left as they were typed."""
    return cast(list[str], OmegaConf.to_container(HydraConfig.get().overrides.task))


def _launched(command: str, config: DictConfig) -> Job:
    """The job that Hydra has begun, in this process or in a launcher's worker."""
    hydra = HydraConfig.get()
    os.chdir(hydra.runtime.cwd)  # a worker may start elsewhere
    folders = {source.provider: Path(source.path) for source in hydra.runtime.config_sources}
    loader, in_sweep = Loader(folders.get(OWN), folders["main"]), hydra.mode == RunMode.MULTIRUN
    with explaining(command, loader):
        return settle(command, config, loader, _typed(), hydra.job.config_name, in_sweep)


def _sweeps_job(command: str, config: DictConfig) -> float | None:
    """Training gives its validation score. A failure is told at once, as the others go on."""
    line = " ".join(_typed())
    try:
        job = _launched(command, config)
        if job.config["threads"] is None:
            job.config["threads"] = thread_share()
        check_objective(job.config)
        return _carry_out(command, job)
    except DredError as error:
        say(f"job [{line}] failed: {error}")
        raise DredError(
            f"not every job finished; the first to fail was [{line}]: {error}"
        ) from None
    except Exception as error:
        say(f"job [{line}] failed: {first_line(error)}")
        raise


def complete(arguments: list[str], names: list[str]) -> None:
    """Hydra's shell completion, which knows nothing of commands: `dred -sc install=bash`."""
    _, *words = os.environ.get("COMP_LINE", "dred").split(" ", 2)
    querying = any(argument.startswith("query=") for argument in arguments)
    if querying and (len(words) < 2 or words[0] not in names):
        print(" ".join(name for name in names if name.startswith("".join(words[:1]))))
        return
    command, line = words if querying else ("train", "")
    version.setbase("1.3")
    os.environ["COMP_LINE"] = f"dred {line}"  # which is where Hydra reads it
    try:
        Hydra(command, Loader()).shell_completion(command, arguments)
    except ValueError as error:
        raise DredError('for tab completion: eval "$(dred -sc install=bash)"') from error
