"""Released modules that have moved. Their old names still import."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_SUPPORT = "components errors files jit messages pictures random tables threads types"
_HOMES = {f"core.{name}": [f"support.{name}"] for name in _SUPPORT.split()} | {
    "core.graphs": ["grids.graphs"],
    "core.grid_edits": ["grids.edits"],
    "core.grid_stats": ["grids.stats"],
    "core.grids": ["grids.schema"],
    "core.text": ["grids.text"],
    "nn.cells": ["nn.kernels.cells"],
    "nn.fused_loss": ["nn.kernels.fused_loss"],
    "nn.simd": ["nn.kernels.simd"],
    "cli.catalog": ["config.catalog"],
    "cli.eval": ["cli.commands", "api.evaluation"],
    "cli.exporting": ["api.exporting"],
    "cli.generate": ["cli.commands", "api.generation"],
    "cli.generators": ["cli.commands", "api.sampling"],
    "cli.report": ["cli.commands", "api.reporting"],
    "cli.testing": ["api.examinee", "api.calls"],
    "cli.train": ["cli.commands"],
    "cli.transfer": ["cli.commands"],
    "cli.workspace": ["api.workspace"],
}


class _Finder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        moved = name.startswith("dred.") and name.removeprefix("dred.") in _HOMES
        return ModuleSpec(name, self) if moved else None

    def exec_module(self, module: ModuleType) -> None:
        for home in _HOMES[module.__name__.removeprefix("dred.")]:
            names = vars(import_module(f"dred.{home}"))
            vars(module).update({key: names[key] for key in names if not key.startswith("__")})


def install() -> None:
    sys.meta_path.append(_Finder())
