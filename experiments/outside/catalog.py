"""The tasks and the methods by name. A task's package is imported only when it is played."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any

import dred
from experiments.outside.task import Task

# The module of each task, and the function there that builds it.
TASKS: dict[str, tuple[str, Callable[[Any], Task]]] = {
    "puzzle": ("puzzles", lambda module: module.sliding(size=4, rollouts=150)),
    "small_cube": ("puzzles", lambda module: module.cube(size=2, learning_rate=4e-3, gamma=0.8)),
    "cube": ("puzzles", lambda module: module.cube(size=3, learning_rate=2e-3, gamma=0.9)),
    "narrow": ("gate", lambda module: module.gate(narrow=True)),
    "mountain_car": ("mountain_car", lambda module: module.mountain_car()),
    "wide": ("gate", lambda module: module.gate(narrow=False)),
    "wide_rows": ("gate", lambda module: replace(module.gate(narrow=False), bounds=None)),
    "small_puzzle": ("puzzles", lambda module: module.sliding(size=3, rollouts=120)),
    "point_maze": ("point_maze", lambda module: module.point_maze()),
}
METHODS = ["uniform", "frontier", "ladder", "adr", "dr", "plr", "vae_dred", "syllabus_plr"]


@cache
def load(name: str) -> Task:
    module, build = TASKS[name]
    return build(import_module(f"experiments.outside.{module}"))


def applies(method: str, task: Task) -> bool:
    if method == "ladder":
        return "difficulty" in task.train
    return bool(task.bounds) or method not in ("adr", "dr", "vae_dred")


def make_curriculum(method: str, task: Task, seed: int) -> Any:
    teacher: Any = method
    features = task.features
    if method == "adr":
        teacher = dred.methods.ADR(start=task.easy)
    if method == "ladder":
        teacher, features = dred.methods.Ladder(by="difficulty"), [*features, "difficulty"]
    return dred.Curriculum(
        task.space, teacher, task.train[features], steps=task.steps, seed=seed, features=features
    )
