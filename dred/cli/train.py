"""`dred train`."""

import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import numpy as np

import dred
from dred.cli.catalog import path_of
from dred.cli.sweeps import run_name
from dred.cli.workspace import Workspace
from dred.core.components import checked, pick
from dred.core.errors import DredError
from dred.core.files import checksum, locked
from dred.core.levels import Levels
from dred.core.types import Config, Count
from dred.data.runs import Run


def run_train(config: Config) -> None:
    config["xpid"] = run_name(config)
    run = Run(path_of(config, "log_dir") / config["xpid"])
    overwrite = checked(config["overwrite"], bool, "overwrite")
    with locked(run.path, wait=False):
        if not (overwrite and run.started):
            run.check_config(config)
            if run.finished:
                print(f"{run.path} is finished already")
                return
        _train(config, run, overwrite)
    print(f"Trained {run.path}")


def _train(config: Config, run: Run, overwrite: bool) -> None:
    from dred.nn.checkpoints import load_state
    from dred.training.loop import Schedule, Trainer

    schedule = pick(Schedule, config)
    workspace = Workspace(config)
    student = workspace.build("student")
    if config["finetune_from"] is not None and (overwrite or not run.checkpoint().exists()):
        source = path_of(config, "finetune_from")
        state = load_state(Run(source).checkpoint() if source.is_dir() else source)
        if "weights" not in state:
            raise DredError(f"finetune_from={source} is not a student's checkpoint")
        student.load_weights(state["weights"])
    held_out = _held_out(workspace) if schedule.held_out_interval else None
    trainer = Trainer(workspace.domain, student, workspace.build("teacher"), schedule, held_out)
    if overwrite:
        run.erase()
    run.start(config, _provenance(workspace))
    trainer.train(run)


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
