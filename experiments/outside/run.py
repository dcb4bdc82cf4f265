"""One run, and a results file that several processes fill at once."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import torch
from filelock import FileLock, Timeout
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv
from threadpoolctl import threadpool_limits

from dred.integrations.sb3 import CurriculumVecEnv
from dred.support.files import atomic, locked
from experiments.outside.catalog import make_curriculum
from experiments.outside.learner import learner, scores, worst_tenth
from experiments.outside.task import Task, TaskEnv

SETS = ("validation", "test")


class Run(NamedTuple):
    task: str
    method: str
    seed: int


@dataclass
class Stopwatch:
    """Adds up the processor time of the functions that it wraps."""

    seconds: float = 0

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*args: Any, **kwargs: Any) -> Any:
            began = time.process_time()
            result = function(*args, **kwargs)
            self.seconds += time.process_time() - began
            return result

        return timed


def _taught(task: Task, method: Any, seed: int, watch: Stopwatch) -> tuple[VecEnv, BaseCallback]:
    slots = TaskEnv(task, seed)
    if method == "syllabus_plr":
        from experiments.outside.syllabus_plr import SyllabusPLR

        callback = SyllabusPLR(slots, watch.wrap)
        return slots, callback
    curriculum = make_curriculum(method, task, seed)
    for name in ("sample", "report", "figures"):  # the callback logs the last
        setattr(curriculum, name, watch.wrap(getattr(curriculum, name)))
    env = CurriculumVecEnv(slots, curriculum, set_levels=slots.give)
    return env, env.callback


def train(
    task: Task, method: Any, seed: int, sets: Sequence[str] = SETS, points: int = 10
) -> pd.DataFrame:
    """A row for the untrained agent, and one for each later point of the learning curve.

    `method` is a name, or anything else that `dred.Curriculum` takes. Each of the held-out `sets`
    has a column for its mean score, and one for its worst tenth's. Seconds are of processor time,
    so far.
    """
    began, teaching, scoring = time.process_time(), Stopwatch(), Stopwatch()
    env, callback = _taught(task, method, seed, teaching)
    model, score, rows = learner(task, env, seed), scoring.wrap(scores), []
    for point in range(points + 1):
        if steps := task.steps * point // points - model.num_timesteps:
            model.learn(steps, callback, reset_num_timesteps=False)
        episodes = task.final_episodes if point == points else task.episodes
        # Methods are scored on the same draws, and seeds on different ones, whose errors cancel.
        draw = seed * (points + 1) + point
        row: dict[str, float] = {"steps": model.num_timesteps}
        for name in sets:
            by_level = score(model, task, getattr(task, name), episodes, draw)
            row |= {name: by_level.mean(), f"{name}_worst": worst_tenth(by_level)}
        row["seconds"] = time.process_time() - began
        rows.append(
            row | {"curriculum_seconds": teaching.seconds, "evaluation_seconds": scoring.seconds}
        )
    return pd.DataFrame(rows)


def use_one_core() -> None:
    threadpool_limits(1)
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)


def fill(csv: Path, runs: Iterable[Run], curve: Callable[[Run], pd.DataFrame]) -> None:
    """Add the curve of each run that the file lacks and that no other process is working on."""
    claims = csv.with_name(f".{csv.name}.claims")
    claims.mkdir(parents=True, exist_ok=True)
    for run in runs:
        try:
            claim = FileLock(claims / f".{run.task}-{run.method}-{run.seed}.lock").acquire(0)
        except Timeout:
            continue
        with claim:  # the system frees it if this process dies
            if run not in _finished(csv):
                rows = curve(run).round(4)
                _append(csv, rows.assign(**run._asdict())[[*Run._fields, *rows.columns]])


def _finished(csv: Path) -> set[Run]:
    rows = pd.read_csv(csv)[list(Run._fields)].itertuples(index=False) if csv.exists() else []
    return {Run(*row) for row in rows}


def _append(csv: Path, rows: pd.DataFrame) -> None:
    with locked(csv), atomic(csv) as scratch:
        rows = pd.concat([pd.read_csv(csv), rows]) if csv.exists() else rows
        rows.sort_values([*Run._fields, "steps"]).to_csv(scratch, index=False)
