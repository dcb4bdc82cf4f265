"""Released modules that have moved. Their old names still import."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def _each(old: str, new: str, names: str) -> dict[str, str]:
    return {f"{old}.{name}": f"{new}.{name}" for name in names.split()}


_RENAMED = {
    **_each("core", "support", "components errors files jit messages pictures random tables"),
    **_each("core", "support", "threads types"),
    "core.deeds": "grids.actions",
    "core.graphs": "grids.graphs",
    "core.grid_edits": "grids.edits",
    "core.grid_stats": "grids.stats",
    "core.grids": "grids.schema",
    "core.text": "grids.text",
    **_each("nn", "nn.kernels", "cells fused_loss simd"),
    **_each("nn.language", "language.models", "endpoint losses model prefixes speaking tuner"),
    "nn.language.crew": "language.models.process_group",
    **_each("students.language", "language.students", "actor_critic base grpo imitation players"),
    **_each("students.language", "language.students", "roles stages workflows"),
    **_each("rewards", "instructions", "clips features fitting judge memo models shaping"),
    **_each("rewards", "instructions", "simulator synthetic"),
    **_each("teachers", "curriculum", "buffer priorities scores store"),
    **_each("teachers", "curriculum.teachers", "adversarial alp_gmm cycles random replay sfl"),
    "training.curriculum": "curriculum.lessons",
    "training.reports": "curriculum.reporting",
    **_each("domains.minigrid", "domains.gridworld", "drawing narration oracle parsing placement"),
    **_each("domains.minigrid", "domains.gridworld", "simulator structures tensor_rules tiles wfc"),
    "domains.gym.tables": "spaces.columns",
    "domains.gym_envs": "integrations.environments",
    "domains.gym_view": "domains.gym.view",
    "domains.minigrid.gym": "integrations.cave_escape",
    "domains.vectors": "spaces.vectors",
    "api.exporting": "reports.exporting",
    "api.origins": "evaluation.origins",
    "api.picturing": "reports.galleries",
    "api.playing": "cli.game",
    "api.report_making": "reports.making",
    "api.workspace": "config.workspace",
    "cli.catalog": "config.catalog",
    "cli.exporting": "reports.exporting",
    "cli.train": "cli.commands",
    "cli.transfer": "cli.commands",
    "cli.workspace": "config.workspace",
}
"""The old name is another name of the same module."""

_SPLIT = {
    "api.examinee": ["evaluation.evaluator", "config.evaluating", "config.catalog"],
    "api.gathering": ["reports.collecting"],
    "api.rewarding": ["api.fit_reward", "api.judge"],
    "cli.eval": ["cli.commands", "api.evaluation"],
    "cli.generate": ["cli.commands", "api.generation"],
    "cli.generators": ["cli.commands", "api.sampling"],
    "cli.report": ["cli.commands", "api.reporting"],
    "cli.testing": ["config.evaluating", "config.catalog", "support.failures"],
}
"""The old module has the names of all its heirs."""

_RENAMED_NAMES = {
    "Examinee": "evaluator_of",
    "Gathering": "Collector",
    "chosen_exam": "eval_settings",
}
"""A module of `_SPLIT` that has the new name has the old one too."""

_LEFT = {
    "teachers.random.LearnabilityTeacher": "curriculum.teachers.sfl",
    "training.curriculum.REMEMBERED": "curriculum.sampled",
}
"""Names that went to another module than the rest of theirs."""

_EMPTIED = ("nn.language", "rewards", "students.language", "teachers")


def current_name(name: str) -> str:
    """Today's name of `dred.module.attribute`."""
    module, _, attribute = name.removeprefix("dred.").rpartition(".")
    heir = _LEFT.get(f"{module}.{attribute}") or _RENAMED.get(module)
    return f"dred.{heir}.{attribute}" if heir and name.startswith("dred.") else name


class _Finder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        old = name.removeprefix("dred.")
        if old != name and (old in _RENAMED or old in _SPLIT or old in _EMPTIED):
            return ModuleSpec(name, self, is_package=old in _EMPTIED)
        return None

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.removeprefix("dred.")
        if old in _RENAMED:
            sys.modules[module.__name__] = import_module(f"dred.{_RENAMED[old]}")
        for name, heir in _LEFT.items():
            home, _, attribute = name.rpartition(".")
            if home == old:
                found = getattr(import_module(f"dred.{heir}"), attribute)
                setattr(sys.modules[module.__name__], attribute, found)
        for heir in _SPLIT.get(old, ()):
            names = vars(import_module(f"dred.{heir}"))
            vars(module).update({key: names[key] for key in names if not key.startswith("__")})
            vars(module).update({k: names[v] for k, v in _RENAMED_NAMES.items() if v in names})


def install() -> None:
    sys.meta_path.append(_Finder())
