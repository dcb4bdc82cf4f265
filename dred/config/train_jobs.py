"""Carrying out a training job: its run is begun, resumed, replaced or found finished."""

from collections.abc import Sequence

from dred.config.catalog import path_of
from dred.config.jobs import Job
from dred.config.methods import do_without_a_critic
from dred.config.naming import extended_name, job_name
from dred.config.resuming import resumed_config
from dred.config.trainers import (
    make_trainer,
    own_code,
    process_group,
    provenance,
    source_checkpoint,
)
from dred.config.workspace import Workspace
from dred.data.runs import RunFolder, essential
from dred.evaluation.origins import remember
from dred.nn.checkpoints import load_state
from dred.spaces.base import rearranges
from dred.support.components import checked, differences
from dred.support.errors import DredError
from dred.support.files import checksum, locked, refuse_input
from dred.support.messages import say, warn
from dred.support.types import Config
from dred.training.callbacks import Callback, TensorBoard, WeightsAndBiases


def find_run(job: Job) -> RunFolder:
    """The job's folder. Its name becomes the config's `xpid`."""
    config = job.config
    extend, overwrite = (checked(config[key], bool, key) for key in ("extend", "overwrite"))
    if extend and overwrite:
        raise DredError("give extend=true or overwrite=true, not both")
    config["xpid"] = extended_name(job) if extend else job_name(job)
    return RunFolder(path_of(config, "log_dir") / config["xpid"])


def carry_out(job: Job, run: RunFolder, callbacks: Sequence[Callback] = ()) -> bool:
    """Train in `run`, and say whether it had finished already."""
    config = job.config
    do_without_a_critic(config, job.stated)
    if checked(config["tensorboard"], bool, "tensorboard"):
        TensorBoard()  # says at once if it is not installed
    if checked(config["wandb"], bool, "wandb"):
        callbacks = [*callbacks, WeightsAndBiases()]
    workspace = Workspace(config, job.loader)  # checks the domain, and fills it in from a table
    is_chosen = {"held_out", "held_out_interval"} & job.stated.keys()
    if rearranges(workspace.catalog.domain) and not is_chosen:
        say("No levels are scored during training: name some with held_out=")
        config["held_out_interval"] = 0  # random levels would tell little of a user's game
    with process_group(workspace) as leads:
        return leads and _lead(job, run, callbacks)


def _lead(job: Job, run: RunFolder, callbacks: Sequence[Callback]) -> bool:
    config = job.config
    with locked(run.path, wait=False):
        if not run.started:
            run.check_config(config)
            _train(job, config, run, callbacks)
        elif checked(config["overwrite"], bool, "overwrite"):
            _replace(job, run, callbacks)
        else:
            config = resumed_config(run, job)
            _warn_of_edits(run, job.config)
            if run.finished and config["updates"] == run.config()["updates"]:
                _check_finished(Workspace(config, job.loader, is_stored=True), run)
                return True
            _train(job, config, run, callbacks)
    return False


def _train(job: Job, config: Config, run: RunFolder, callbacks: Sequence[Callback]) -> None:
    workspace = Workspace(config, job.loader, is_stored=run.started)
    if run.started and tuple(run.meta()["shape"]) == workspace.dataset.shape:
        workspace.dataset.trains_at_full_size = True
    trainer = make_trainer(workspace, resuming=run.checkpoint().exists())
    run.start(config, provenance(workspace) | {"stated": job.stated})
    remember(workspace.catalog.root, workspace.dataset)
    if (planned := run.config()["updates"]) != (updates := trainer.schedule.updates):
        run.extend(updates)
        verb = "Extending" if updates > planned else "Shortening"
        say(f"{verb} {run.path} from {planned} updates: its schedules follow the new length")
    trainer.train(run, callbacks)


def _replace(job: Job, run: RunFolder, callbacks: Sequence[Callback]) -> None:
    """Train beside the old run, which goes only once the new one has finished."""
    run.check_replaceable()
    source = source_checkpoint(job.config)
    for name in run.written():
        refuse_input(run.path / name, source)
    new = run.replacement()
    if new.started and essential(new.config()) != essential(job.config):
        new.erase()
    _train(job, job.config, new, callbacks)
    if new.finished:
        run.replace_with(new)


def _warn_of_edits(run: RunFolder, config: Config) -> None:
    then = run.meta().get("code", {})
    if edited := [name for name, now in own_code(config).items() if then.get(name, now) != now]:
        warn(
            f"the file of {' and '.join(edited)} was edited after {run.path} began, and its "
            "figures so far are from the old code: pass overwrite=true to train it anew"
        )


def _check_finished(workspace: Workspace, run: RunFolder) -> None:
    load_state(run.checkpoint())
    then, now = run.meta()["inputs"], {}
    if workspace.config["dataset"].get("path") or run.config()["dataset"].get("path"):
        now["dataset"] = workspace.dataset.digest
    if then.get("vae") and workspace.config["vae"]["path"]:
        now["vae"] = checksum(path_of(workspace.config["vae"], "path"))
    run.refuse(differences(then, then | now))
