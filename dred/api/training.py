"""Training a student."""

import platform
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import dred
from dred.api.calls import calling
from dred.api.run import Run
from dred.config.catalog import path_of
from dred.config.jobs import Job, compose
from dred.config.naming import extended_name, job_name
from dred.config.overrides import domain_overrides
from dred.config.resuming import resumed_config
from dred.config.scores import do_without_a_critic
from dred.config.workspace import Workspace
from dred.core.levels import Levels
from dred.core.protocols import Student
from dred.data.runs import RunFolder, essential
from dred.evaluation.origins import remember
from dred.instructions.training import shape_rewards
from dred.language.models import process_group
from dred.nn.checkpoints import load_state
from dred.nn.devices import tuned
from dred.support.components import checked, differences, pick
from dred.support.errors import DredError
from dred.support.extras import need
from dred.support.files import checksum, locked, refuse_input
from dred.support.messages import say
from dred.support.types import Config, Count, Stats
from dred.training.callbacks import Callback, TensorBoard, WeightsAndBiases, as_callback
from dred.training.loop import Schedule, Trainer

_REPLACEMENT = ".replacement"


class Trained(NamedTuple):
    run: Run
    was_finished: bool


def train(
    *,
    overrides: Sequence[str] = (),
    callbacks: Sequence[Callback | Callable[[Stats], bool | None]] = (),
    **settings: Any,
) -> Run:
    """Train a student, as `dred train` does. The same call again resumes the run, or opens it."""
    if not isinstance(settings.get("domain", ""), str):
        settings["domain"], fields = domain_overrides(settings["domain"])
        overrides = [*fields, *overrides]
    return train_job(compose("train", overrides, **settings), list(map(as_callback, callbacks))).run


@calling()
@tuned()
def train_job(job: Job, callbacks: Sequence[Callback] = ()) -> Trained:
    config = job.config
    extend, overwrite = (checked(config[key], bool, key) for key in ("extend", "overwrite"))
    if extend and overwrite:
        raise DredError("give extend=true or overwrite=true, not both")
    config["xpid"] = extended_name(job) if extend else job_name(job)
    do_without_a_critic(job)
    run = RunFolder(path_of(config, "log_dir") / config["xpid"])
    if checked(config["tensorboard"], bool, "tensorboard"):
        TensorBoard()  # says now if it is not installed
    if checked(config["wandb"], bool, "wandb"):
        callbacks = [*callbacks, WeightsAndBiases()]
    workspace = Workspace(config, job.loader)  # checks the domain, and fills it in from a table
    with _processes(workspace) as leads:
        was_finished = leads and _carry_out(job, run, callbacks)
    return Trained(Run(run), was_finished)


def _carry_out(job: Job, run: RunFolder, callbacks: Sequence[Callback]) -> bool:
    """Whether the run had finished already."""
    config = job.config
    with locked(run.path, wait=False):
        if not run.started:
            run.check_config(config)
            _train(job, config, run, callbacks)
        elif checked(config["overwrite"], bool, "overwrite"):
            _replace(job, run, callbacks)
        else:
            config = resumed_config(run, job)
            if run.finished and config["updates"] == run.config()["updates"]:
                _check_finished(Workspace(config, job.loader), run)
                return True
            _train(job, config, run, callbacks)
    return False


def _processes(workspace: Workspace) -> AbstractContextManager[bool]:
    """Whether this process leads. Several that were launched together share a language model."""
    if process_group.is_launched() and ".language." in workspace.config["student"]["_target_"]:
        need("llm", "a language student", "accelerate")
        return process_group.assembled(cpu=workspace.device == "cpu")
    return nullcontext(True)


def _replace(job: Job, run: RunFolder, callbacks: Sequence[Callback]) -> None:
    """Train beside the old run, which goes only once the new one has finished."""
    written, source = run.written(), _source_checkpoint(job.config)
    for name in written:
        refuse_input(run.path / name, source)
    new = RunFolder(run.path / _REPLACEMENT)
    new.name = run.name
    if new.started and essential(new.config()) != essential(job.config):
        shutil.rmtree(new.path)
    _train(job, job.config, new, callbacks)
    if new.finished:
        run.replace_with(new)


def _check_finished(workspace: Workspace, run: RunFolder) -> None:
    load_state(run.checkpoint())
    then, now = run.meta()["inputs"], {}
    if workspace.config["dataset"].get("path") or run.config()["dataset"].get("path"):
        now["dataset"] = workspace.dataset.digest
    if then.get("vae") and workspace.config["vae"]["path"]:
        now["vae"] = checksum(path_of(workspace.config["vae"], "path"))
    run.refuse(differences(then, then | now))


def _train(job: Job, config: Config, run: RunFolder, callbacks: Sequence[Callback]) -> None:
    schedule = pick(Schedule, config)
    workspace = Workspace(config, job.loader)
    student: Student = workspace.build("student")
    if schedule.until and not hasattr(student, "num_rollouts"):
        raise DredError("`until` names a stage of student=language_actor_critic, and no other's")
    if config.get("reward"):
        shape_rewards(workspace, student)
    if (source := _source_checkpoint(config)) and not run.checkpoint().exists():
        if "weights" not in (state := load_state(source)):
            raise DredError(f"finetune_from={source} is not a student's checkpoint")
        student.load_weights(state["weights"])
    held_out = _held_out(workspace) if schedule.held_out_interval else None
    trainer = Trainer(workspace.domain, student, workspace.build("teacher"), schedule, held_out)
    run.start(config, _provenance(workspace) | {"stated": job.stated})
    remember(workspace.catalog.root, workspace.dataset)
    if (planned := run.config()["updates"]) < schedule.updates:
        run.extend(schedule.updates)
        say(f"Extending {run.path} from {planned} updates: its schedules stretch to the new length")
    trainer.train(run, callbacks)


def _source_checkpoint(config: Config) -> Path | None:
    if config["finetune_from"] is None:
        return None
    source = path_of(config, "finetune_from")
    return RunFolder(source).checkpoint() if source.is_dir() else source


def _held_out(workspace: Workspace) -> Levels:
    levels = workspace.catalog.levels(str(workspace.config["held_out"]), workspace.dataset)
    count = checked(workspace.config["held_out_levels"], Count, "held_out_levels")
    return levels[np.linspace(0, len(levels) - 1, min(count, len(levels))).astype(int)]


def _provenance(workspace: Workspace) -> Config:
    packages = ("torch", "numpy", "numba", "hydra-core")
    return {
        "versions": {"dred": dred.__version__, "python": platform.python_version()}
        | {p: version(p) for p in packages},
        "commit": _commit(),
        "began": time.time(),
        "shape": list(workspace.dataset.shape),
        "dataset_path": str(workspace.dataset.path.resolve()),
        "inputs": {
            "dataset": workspace.dataset.digest,
            "vae": workspace.vae_file and checksum(workspace.vae_file),
        },
        "threads": workspace.threads,
        "device": workspace.device,
    }


def _commit() -> str | None:
    """The checkout's commit, if dred runs from one."""
    root = Path(dred.__file__).resolve().parents[1]
    if not (root / ".git").exists():
        return None
    try:
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40"]
        return subprocess.run(
            command, cwd=root, capture_output=True, text=True, check=True
        ).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
