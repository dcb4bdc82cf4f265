"""Which config a run that was begun before goes on with."""

import re
from typing import Any

from dred.config.jobs import Job
from dred.data.migrations import domain_as_stored
from dred.data.runs import OPERATIONAL, RunFolder, essential
from dred.nn.checkpoints import load_state
from dred.support.components import (
    TARGET,
    changed_keys,
    check_stored,
    checked,
    differences,
    flatten,
)
from dred.support.errors import DredError
from dred.support.messages import say
from dred.support.types import Config, Count

_IDENTITY = ("method", "preset", "seed", f"domain.{TARGET}", f"student.{TARGET}", "dataset.name")
# The levels and weights at these are compared by their hashes, wherever they now are.
_LOCATIONS = (("dataset", "path"), ("vae", "path"))


def resumed_config(run: RunFolder, job: Job) -> Config:
    """The run's stored config, unless the job contradicts it.

    Only what the user has said, then or now, can contradict. Any other difference comes from a key
    or a default of dred's that has changed since, and there the run keeps what it has.
    """
    stored = run.config()
    then, default = stored.get("method"), job.config["method"]
    if then not in (None, default) and "method" not in job.stated:
        raise DredError(
            f"{run.path} holds a run of {then}, and the default here is {default}: give "
            f"method={then} to go on with it, or choose another xpid"
        )
    new = job.config | {"domain": domain_as_stored(job.config["domain"], stored["domain"])}
    if stored.get("reward") is None and new.get("reward"):
        run.refuse("its reward")
    stored = new | stored | {key: new[key] for key in OPERATIONAL & new.keys()}
    for section, key in _LOCATIONS:
        if key in new.get(section, ()) and isinstance(stored[section], dict):
            stored[section] = stored[section] | {key: new[section][key]}
    said = _said(run.meta()["stated"], job.stated)
    if not any(key.startswith("suites") for key in said):
        stored["suites"] = new.get("suites", {})
    changed, values = changed_keys(essential(stored), essential(new)), flatten(stored)
    refused = [
        key
        for key in changed
        if any(f"{key}.".startswith(f"{other}.") for other in said)
        or (key.startswith("domain.parameters.") and key not in values)
        or not _is_harmless(key, values.get(key), run)
    ]
    if refused == ["updates"]:
        _check_new_budget(run, stored, new)
        stored, refused = stored | {"updates": new["updates"]}, []
        changed.remove("updates")
    run.refuse(differences(stored, new, refused))
    if kept := [key for key in changed if key in values and not run.finished]:
        say(f"{run.path} keeps its stored {differences(stored, new, kept)}")
    return stored


def _check_new_budget(run: RunFolder, stored: Config, new: Config) -> None:
    """`extend=true` allows any, down to the updates that are done."""
    updates = checked(new["updates"], Count, "updates")
    problem = f"{run.path} holds a run that differs in {differences(stored, new, ['updates'])}"
    if updates < stored["updates"] and updates < (done := _updates_done(run)):
        raise DredError(
            f"{problem}, and {done} are done: give at least that many with extend=true, choose "
            "another xpid, or pass overwrite=true"
        )
    if not checked(new.get("extend", False), bool, "extend"):
        raise DredError(f"{problem}: pass extend=true to go on from it, or choose another xpid")


def _updates_done(run: RunFolder) -> int:
    state = load_state(run.checkpoint()) if run.checkpoint().exists() else {}
    return int(state.get("counters", {}).get("updates", 0))


def _said(then: dict[str, str | None] | None, now: dict[str, str | None]) -> set[str]:
    """The keys to compare. A group is among them only if it is known to have another option."""
    keys = {key for key, option in ((then or {}) | now).items() if option is None}
    groups = () if then is None else (k for k in then | now if then.get(k) != now.get(k))
    return {*_IDENTITY, *keys, *groups}


def _is_harmless(key: str, value: Any, run: RunFolder) -> bool:
    """Whether a stored value names no file, and no code but dred's or a plug-in's."""
    if key.endswith(TARGET) and value is not None:
        check_stored({TARGET: value}, "dred", run.path)
        return True
    if isinstance(value, list):
        return all(_is_harmless(key, item, run) for item in value)
    return not isinstance(value, dict | str) or not value or bool(re.fullmatch(r"\w+", str(value)))
