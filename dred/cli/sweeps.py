"""Running a sweep, and what a job learns from the Hydra that launched it."""

import os
from collections.abc import Callable
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from dred.config.hydra_internals import Hydra, job_results
from dred.support.errors import DredError, first_line
from dred.support.threads import MOST_THREADS, available_cores
from dred.support.types import Config

_PLUGIN_DEFAULTS: dict[tuple[str, str], Config] = {
    # A job gives its validation return, and one that fails does not end the search.
    ("sweeper", "optuna"): {"direction": "maximize", "max_failure_rate": 1.0},
    # A run saves at its time limit and resumes, so it is safe to requeue.
    ("launcher", "submitit_slurm"): {"max_num_timeout": 20},
}


def set_plugin_defaults() -> None:
    """Change the plug-ins' own schemas, so that a user's files and overrides still come on top."""
    Plugins.instance()  # which has them store their schemas
    stored = ConfigStore.instance().repo["hydra"]
    for (group, name), defaults in _PLUGIN_DEFAULTS.items():
        if schema := stored[group].get(f"{name}.yaml"):
            schema.node.merge_with({k: value for k, value in defaults.items() if k in schema.node})


def sweep(hydra: Hydra, name: str, task: Callable[[DictConfig], Any], overrides: list[str]) -> None:
    """Run every job, and then raise the error of the first that failed."""
    stopped = None
    with job_results() as results:
        try:
            hydra.multirun(name, task, [*overrides, "hydra.mode=MULTIRUN"])
        except (ValueError, RuntimeError) as error:  # Optuna's, as for a study with no result
            if isinstance(error, OmegaConfBaseException):
                raise
            stopped = error
    for result in results:
        _ = result.return_value  # raises the job's error
    if stopped:
        raise DredError(f"the sweep stopped: {first_line(stopped)}") from stopped


def check_objective(config: Config) -> None:
    """Refuse to train for a search that would get no score."""
    if "optuna" in HydraConfig.get().sweeper._target_ and not config.get("held_out_interval"):
        raise DredError("a search needs validation returns: set held_out_interval above 0")


def thread_share() -> int:
    """The cores that a sweep's job has to itself."""
    launcher, cores = HydraConfig.get().launcher, available_cores()
    if "n_jobs" in launcher:
        jobs = launcher.n_jobs
        cores //= max(1, jobs if jobs > 0 else cores + 1 + jobs)
    elif "cpus_per_task" in launcher:
        cores = launcher.cpus_per_task or 1
    elif "ray" in launcher:  # Ray sets this to the task's num_cpus
        cores = int(os.environ.get("OMP_NUM_THREADS", "1"))
    return max(1, min(cores, MOST_THREADS))
