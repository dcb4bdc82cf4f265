"""The trainer that a config stands for."""

import inspect
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path

import numpy as np

from dred.config.catalog import path_of
from dred.config.methods import method_of
from dred.config.workspace import Workspace
from dred.core.levels import Levels
from dred.core.protocols import Student, is_fixed
from dred.core.spaces import space_of
from dred.curriculum.curriculum import Curriculum
from dred.curriculum.scores import Score
from dred.data.runs import RunFolder
from dred.nn.checkpoints import load_state
from dred.support.components import TARGET, checked, flatten, locate, pick, suggestion
from dred.support.errors import DredError
from dred.support.files import checksum, fingerprint
from dred.support.types import Config, Count
from dred.training.loop import Schedule, Trainer
from dred.training.provenance import software


def make_trainer(workspace: Workspace, resuming: bool) -> Trainer:
    """A run that is `resuming` has weights of its own, and does not read `finetune_from`."""
    config = workspace.config
    schedule = pick(Schedule, config)
    curriculum = cache(partial(make_curriculum, workspace))
    if is_fixed(space_of(workspace.catalog.domain)):
        curriculum()  # which has no model to fit, and refuses at once if it would need one
    student: Student = workspace.build("student")
    if schedule.until:
        _check_stage(student, schedule.until)
    if config.get("reward"):
        from dred.instructions.training import shape_rewards

        root = path_of(config, "pretrained_root")
        shape_rewards(student, workspace.domain, config["reward"], root)
    if (source := source_checkpoint(config)) and not resuming:
        if "weights" not in (state := load_state(source)):
            raise DredError(f"finetune_from={source} is not a student's checkpoint")
        student.load_weights(state["weights"])
    held_out = _held_out(workspace) if schedule.held_out_interval else None
    return Trainer(workspace.domain, student, curriculum(), schedule, held_out)


def make_curriculum(workspace: Workspace) -> Curriculum:
    """dred's trainer can play all the data once before replay begins."""
    config = workspace.config
    method = method_of(config, stated=(), unseen_first=False)
    return Curriculum(
        workspace.domain, method, workspace.dataset, seed=config["seed"], host=workspace
    )


def process_group(workspace: Workspace) -> AbstractContextManager[bool]:
    """Yields whether this process leads. Most students have no others beside them."""
    kind = locate(str(workspace.config["student"].get(TARGET)))
    if hasattr(kind, "process_group"):
        group: AbstractContextManager[bool] = kind.process_group(workspace.device)
        return group
    return nullcontext(True)


def source_checkpoint(config: Config) -> Path | None:
    if config["finetune_from"] is None:
        return None
    source = path_of(config, "finetune_from")
    return RunFolder(source).checkpoint() if source.is_dir() else source


def provenance(workspace: Workspace) -> Config:
    """What `meta.json` says of a run's beginning. Ask once the teacher has been built."""
    return software() | {
        "began": time.time(),
        "shape": list(workspace.shape),
        "dataset_path": str(workspace.dataset.path.resolve()),
        "inputs": {
            "dataset": workspace.dataset.digest,
            "vae": workspace.vae_file and checksum(workspace.vae_file),
        },
        "code": own_code(workspace.config),
        "threads": workspace.threads,
        "device": workspace.device,
    }


def own_code(config: Config) -> dict[str, str]:
    """For each class or score in `config` that is not dred's, a hash of the file that has it."""
    found = {}
    for key, name in flatten(config).items():
        is_code = key.rpartition(".")[2] in (TARGET, "score", "parents") and "." in str(name)
        if is_code and not name.startswith("dred."):
            with suppress(DredError, OSError, TypeError):  # what was typed at a prompt has no file
                named = locate(name)
                lines, _ = inspect.findsource(named.function if isinstance(named, Score) else named)
                found[name] = fingerprint(lines)
    return found


def _check_stage(student: Student, until: str) -> None:
    if not (stages := getattr(student, "stages", ())):
        raise DredError(f"`until` names a stage, and {type(student).__name__} has none")
    if until not in stages:
        raise DredError(f"bad value until={until}{suggestion(until, stages)}")


def _held_out(workspace: Workspace) -> Levels:
    levels = workspace.catalog.levels(str(workspace.config["held_out"]), workspace.dataset)
    count = checked(workspace.config["held_out_levels"], Count, "held_out_levels")
    return levels[np.linspace(0, len(levels) - 1, min(count, len(levels))).astype(int)]
