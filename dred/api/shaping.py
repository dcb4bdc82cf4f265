"""Adding a config's `reward` to what a student learns from."""

from dred.config.catalog import path_of
from dred.config.workspace import Workspace
from dred.core.protocols import Student


def shape_rewards(workspace: Workspace, student: Student) -> None:
    from dred.instructions import training

    config = workspace.config
    root = path_of(config, "pretrained_root")
    training.shape_rewards(student, workspace.domain, config["reward"], root)
