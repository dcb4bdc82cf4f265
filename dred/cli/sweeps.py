"""What a job learns from the Hydra that launched it."""

import os
from typing import cast

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import OmegaConf

from dred.config.jobs import Job, typed_keys
from dred.support.threads import MOST_THREADS, available_cores
from dred.support.types import Config


def in_sweep() -> bool:
    return HydraConfig.get().mode == RunMode.MULTIRUN


def typed_overrides() -> list[str]:
    """With their interpolations left as they were typed."""
    return cast(list[str], OmegaConf.to_container(HydraConfig.get().overrides.task))


def thread_share(config: Config) -> int:
    """`threads` if it is set; otherwise the cores that this job has to itself."""
    if config["threads"] is not None:
        return config["threads"]
    launcher, cores = HydraConfig.get().launcher, available_cores()
    if in_sweep():
        if "n_jobs" in launcher:
            jobs = launcher.n_jobs
            cores //= max(1, jobs if jobs > 0 else cores + 1 + jobs)
        elif "cpus_per_task" in launcher:
            cores = launcher.cpus_per_task or 1
        elif "ray" in launcher:  # Ray sets this to the task's num_cpus
            cores = int(os.environ.get("OMP_NUM_THREADS", "1"))
    return max(1, min(cores, MOST_THREADS))


def run_name(config: Config) -> str:
    from dred.config.naming import job_name

    typed = typed_keys(typed_overrides())
    return job_name(Job(config, typed=typed, sweep=in_sweep()))
