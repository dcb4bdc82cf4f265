"""A run's folder name."""

import re
from dataclasses import replace

from dred.config.catalog import path_of
from dred.config.jobs import Job
from dred.data.runs import OPERATIONAL, RunFolder, check_name
from dred.support.components import flatten, suggestion
from dred.support.errors import DredError
from dred.support.files import fingerprint

_LONGEST_SUFFIX, _LONGEST_IN_SWEEP = 60, 24
_NAMED = {"method", "preset", "seed", *OPERATIONAL}


def job_name(job: Job) -> str:
    """`xpid`; by default, and after a fixed `xpid` in a sweep, a name made from the overrides.

    In a sweep a long name is cut down to a hash, unless a run is there under the long one.
    """
    xpid = job.config["xpid"]
    if xpid is not None and (not job.sweep or "${" in job.typed.get("xpid", "")):
        return check_name(str(xpid), "xpid")
    name = _made_name(job, _LONGEST_SUFFIX)
    short = _made_name(job, _LONGEST_IN_SWEEP)
    return short if not _is_stored(job, name) and (job.sweep or _is_stored(job, short)) else name


def extended_name(job: Job) -> str:
    """The stored run that the job goes on from, whose name may hold another `updates`, or none."""
    if _is_stored(job, name := job_name(job)):
        return name
    folder = path_of(job.config, "log_dir")
    runs = [RunFolder(path.parent) for path in sorted(folder.glob("*/config.yaml"))]
    found = [run for run in runs if _differs_in_budget_alone(job, run)]
    # The same command again finds the run that it has extended.
    found = [run for run in found if run.config()["updates"] == job.config["updates"]] or found
    if not found:
        others = suggestion(name, (run.name for run in runs)) if runs else ""
        hint = others if others.endswith("?") else ": check xpid and log_dir, or leave extend out"
        raise DredError(f"extend=true, but {folder} has no run {name}{hint}")
    if len(found) > 1:
        names = " or ".join(run.name for run in found)
        raise DredError(f"extend=true could mean {names}: choose one with xpid=")
    return found[0].name


def _differs_in_budget_alone(job: Job, run: RunFolder) -> bool:
    """Whether the job would have had the run's name, with one of its budgets or with none."""
    if "updates" not in job.typed:
        return False
    try:
        budgets = [*run.meta()["extended_from"], run.config()["updates"]]
    except (DredError, KeyError):  # damaged, or another trainer's: not one to go on from
        return False
    others = {key: value for key, value in job.typed.items() if key != "updates"}
    commands = [others, *(others | {"updates": str(budget)} for budget in budgets)]
    return any(job_name(replace(job, typed=typed)) == run.name for typed in commands)


def _is_stored(job: Job, name: str) -> bool:
    return RunFolder(path_of(job.config, "log_dir") / name).started


def _made_name(job: Job, longest: int) -> str:
    config, values = job.config, flatten(job.config)
    others = ",".join(f"{k}={value}" for k, value in sorted(job.typed.items()) if k not in _NAMED)
    others = re.sub(r"\$\{([\w.]+)\}", lambda found: str(values.get(found[1], found[0])), others)
    if len(others) > longest or re.search(r"[^\w.,=-]", others):
        others = fingerprint(others)[:8]
    parts = [config["xpid"], config["method"], config["preset"], others, f"seed{config['seed']}"]
    return check_name("-".join(str(part) for part in parts if part not in (None, "")), "xpid")
