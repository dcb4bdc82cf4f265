"""Each job's folder name and share of the cores."""

import os
import re

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode

from dred.core.components import checked
from dred.core.files import fingerprint
from dred.core.threads import available_cores
from dred.core.types import Config, Count
from dred.data.runs import OPERATIONAL, check_name

# Pieces of a rollout any smaller than this many threads make are not worth their overhead.
_MOST_THREADS = 8
_LONGEST_SUFFIX = 60


def thread_share(config: Config) -> int:
    """`threads` if it is set; otherwise the cores that this job has to itself."""
    if config["threads"] is not None:
        return int(checked(config["threads"], Count, "threads"))
    hydra, cores = HydraConfig.get(), available_cores()
    launcher = hydra.launcher
    if hydra.mode == RunMode.MULTIRUN:
        if "n_jobs" in launcher:
            jobs = launcher.n_jobs
            cores //= max(1, jobs if jobs > 0 else cores + 1 + jobs)
        elif "cpus_per_task" in launcher:
            cores = launcher.cpus_per_task or 1
        elif "ray" in launcher:
            cores = int(
                os.environ.get("OMP_NUM_THREADS", "1")
            )  # Ray sets it to the task's num_cpus
    return max(1, min(cores, _MOST_THREADS))


def run_name(config: Config) -> str:
    """`xpid`; by default, and after a fixed `xpid` in a sweep, a name made from the overrides."""
    hydra = HydraConfig.get()
    given = dict(override.lstrip("+").partition("=")[::2] for override in hydra.overrides.task)
    xpid = None if config["xpid"] is None else str(config["xpid"])
    if xpid is not None and (hydra.mode != RunMode.MULTIRUN or "${" in given.get("xpid", "")):
        return check_name(xpid, "xpid")
    named = {"method", "preset", "seed", *OPERATIONAL}
    others = ",".join(f"{key}={value}" for key, value in sorted(given.items()) if key not in named)
    if len(others) > _LONGEST_SUFFIX or re.search(r"[^\w.,=-]", others):
        others = fingerprint(others)[:8]
    parts = [xpid, config["method"], config["preset"], others, f"seed{config['seed']}"]
    return check_name("-".join(part for part in parts if part), "xpid")
