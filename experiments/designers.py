"""A run's designer beside its first weights, both against the run's final students."""

from typing import Any

import numpy as np

import dred
from dred.config.trainers import make_curriculum
from dred.config.workspace import Workspace
from dred.curriculum.teachers.adversarial import designer_rewards
from dred.data.migrations import migrate_checkpoint
from dred.data.runs import RunFolder
from dred.nn.checkpoints import load_state

LEVELS = 1000


def designer_rows(run: dred.Run) -> list[dict[str, object]]:
    workspace = Workspace(run.config | {"threads": 1})
    state = load_state(RunFolder(run.path).checkpoint())
    student, curriculum = workspace.build("student"), make_curriculum(workspace)
    fresh: Any = make_curriculum(workspace).teacher
    teacher: Any = curriculum.teacher
    student.load_state_dict(state["student"])
    curriculum.load_state_dict(migrate_checkpoint(state)["teacher"])
    rows = []
    for name, designer in (("untrained", fresh.designer), ("trained", teacher.designer)):
        levels = designer.generate(LEVELS, np.random.default_rng(0))
        metrics, trials = workspace.domain.metrics(levels), levels.repeat(teacher.episodes)
        played = student.score(trials, ())
        row = {"method": run.config["method"], "designer": name, "seed": run.config["seed"]}
        row |= {"solved": played.solved.mean(), "solvable": metrics["solvable"].mean()}
        row["shortest_path"] = np.maximum(metrics["shortest_path"], 0).mean()
        if teacher.antagonist is not None:
            returns = (played.returns, teacher.antagonist.score(trials, ()).returns)
            row["regret"] = designer_rewards(*(r.reshape(LEVELS, -1) for r in returns)).mean()
        rows.append(row)
    return rows
