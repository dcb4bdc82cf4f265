"""The tasks and the methods by name. A task's package is imported only when it is played."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from typing import Any

import dred
from experiments.outside.rivals import LPACRL, CommandRange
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
    "dense_narrow": ("gate", lambda module: module.dense(module.two_slits, rollouts=200)),
    "dense_wide": ("gate", lambda module: module.dense(module.smooth_levels, rollouts=100)),
    "dense_friction": ("gate", lambda module: module.dense(module.far_slits, rollouts=147)),
    "cheetah": ("runners", lambda module: module.cheetah()),
    "hopper": ("runners", lambda module: module.hopper()),
    "pendulum": ("pendulum", lambda module: module.pendulum()),
}
MAKERS = ["dr", "alp_gmm", "lp_acrl", "vae_dred"]  # which need bounds to make levels in
METHODS = ["frontier", "uniform", "ladder", "adr", "legged_gym", "plr", "syllabus_plr", *MAKERS]


@cache
def load(name: str) -> Task:
    module, build = TASKS[name]
    return build(import_module(f"experiments.outside.{module}"))


def applies(method: str, task: Task) -> bool:
    """`ladder` and `adr` go by successes, so dense tasks have no `difficulty` and no `easy`."""
    hand_made = {
        "ladder": "difficulty" in task.train,
        "adr": bool(task.bounds and task.easy),
        "legged_gym": task.features == ["speed"],
    }
    return hand_made.get(method, bool(task.bounds) or method not in MAKERS)


def make_curriculum(method: Any, task: Task, seed: int) -> Any:
    features = task.features
    if method == "adr":
        method = dred.methods.ADR(start=task.easy)
    elif method == "ladder":
        method, features = dred.methods.Ladder(by="difficulty"), [*features, "difficulty"]
    elif method == "legged_gym":
        method = partial(CommandRange, best_return=task.world.limit)
    elif method == "lp_acrl":
        method = LPACRL
    return dred.Curriculum(
        task.space, method, task.train[features], steps=task.steps, seed=seed, features=features
    )
