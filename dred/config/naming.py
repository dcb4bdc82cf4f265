"""A run's folder name."""

import re

from dred.config.jobs import Job
from dred.data.runs import OPERATIONAL, check_name
from dred.support.components import flatten
from dred.support.files import fingerprint

_LONGEST_SUFFIX = 60


def job_name(job: Job) -> str:
    """`xpid`; by default, and after a fixed `xpid` in a sweep, a name made from the overrides."""
    config = job.config
    xpid = None if config["xpid"] is None else str(config["xpid"])
    if xpid is not None and (not job.sweep or "${" in job.typed.get("xpid", "")):
        return check_name(xpid, "xpid")
    named = {"method", "preset", "seed", "tuning", *OPERATIONAL}
    others = ",".join(f"{k}={value}" for k, value in sorted(job.typed.items()) if k not in named)
    values = flatten(config)
    others = re.sub(r"\$\{([\w.]+)\}", lambda found: str(values.get(found[1], found[0])), others)
    if len(others) > _LONGEST_SUFFIX or re.search(r"[^\w.,=-]", others):
        others = fingerprint(others)[:8]
    parts = [xpid, config["method"], config["preset"], others, f"seed{config['seed']}"]
    return check_name("-".join(part for part in parts if part), "xpid")
