"""Data-Regularised Environment Design. `docs/api.md` describes what is exported here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dred.core.episodes import Episodes
    from dred.core.errors import DredError
    from dred.core.levels import Levels
    from dred.data.dataset import open_dataset
    from dred.domains.minigrid.domain import CaveEscape
    from dred.teachers.scores import History, score

__version__ = "0.1.0"
__all__ = ["CaveEscape", "DredError", "Episodes", "History", "Levels", "open_dataset", "score"]

# Imported on first use, so that `dred --help` answers at once.
_HOMES = {
    "CaveEscape": "domains.minigrid.domain",
    "DredError": "core.errors",
    "Episodes": "core.episodes",
    "History": "teachers.scores",
    "Levels": "core.levels",
    "open_dataset": "data.dataset",
    "score": "teachers.scores",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dred' has no attribute {name!r}")
    return getattr(import_module(f"dred.{_HOMES[name]}"), name)
