"""Data-Regularised Environment Design. `docs/api.md` describes what is exported here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dred.api.evaluation import evaluate as evaluate
    from dred.api.fit_reward import fit_reward as fit_reward
    from dred.api.generation import generate as generate
    from dred.api.judge import judge as judge
    from dred.api.listing import runs as runs
    from dred.api.reporting import report as report
    from dred.api.run import Run as Run
    from dred.api.sampling import pretrain as pretrain
    from dred.api.sampling import sample as sample
    from dred.api.showing import show as show
    from dred.api.training import train as train
    from dred.api.transfer import export_dataset as export_dataset
    from dred.api.transfer import import_dataset as import_dataset
    from dred.api.weaknesses import weaknesses as weaknesses
    from dred.core.context import Context as Context
    from dred.core.contract import check_domain as check_domain
    from dred.core.episodes import Episodes as Episodes
    from dred.core.levels import Levels as Levels
    from dred.core.protocols import Domain as Domain
    from dred.core.protocols import Lesson as Lesson
    from dred.core.protocols import LevelGenerator as LevelGenerator
    from dred.core.protocols import Policy as Policy
    from dred.core.protocols import Simulator as Simulator
    from dred.core.protocols import Spaces as Spaces
    from dred.core.protocols import Step as Step
    from dred.core.protocols import Student as Student
    from dred.core.protocols import Teacher as Teacher
    from dred.curriculum import methods as methods
    from dred.curriculum.curriculum import Curriculum as Curriculum
    from dred.curriculum.scores import History as History
    from dred.curriculum.scores import score as score
    from dred.data.dataset import open_dataset as open_dataset
    from dred.domains.boids.domain import Boids as Boids
    from dred.domains.frozen_lake.domain import FrozenLake as FrozenLake
    from dred.domains.gym.domain import GymDomain as GymDomain
    from dred.domains.key_door.domain import KeyDoor as KeyDoor
    from dred.domains.maze.domain import Maze as Maze
    from dred.domains.minigrid.domain import CaveEscape as CaveEscape
    from dred.domains.text_env import TextEnv as TextEnv
    from dred.evaluation.agents import load_agent as load_agent
    from dred.evaluation.filming import trace as trace
    from dred.spaces.custom import Space as Space
    from dred.spaces.kinds import Choice as Choice
    from dred.spaces.kinds import Log as Log
    from dred.spaces.parameters import Parameters as Parameters
    from dred.spaces.tiles import Tiles as Tiles
    from dred.support.errors import DredError as DredError
    from dred.training.callbacks import Callback as Callback

__version__ = "0.1.0"

# Imported on first use, so that `dred --help` answers at once.
_HOMES = {
    "Parameters": "spaces.parameters",
    "Space": "spaces.custom",
    "Tiles": "spaces.tiles",
    "Log": "spaces.kinds",
    "Choice": "spaces.kinds",
    "KeyDoor": "domains.key_door.domain",
    "Maze": "domains.maze.domain",
    "Curriculum": "curriculum.curriculum",
    "GymDomain": "domains.gym.domain",
    "train": "api.training",
    "Run": "api.run",
    "TextEnv": "domains.text_env",
    "Callback": "training.callbacks",
    "trace": "evaluation.filming",
    "judge": "api.judge",
    "fit_reward": "api.fit_reward",
    "runs": "api.listing",
    "evaluate": "api.evaluation",
    "generate": "api.generation",
    "pretrain": "api.sampling",
    "sample": "api.sampling",
    "show": "api.showing",
    "report": "api.reporting",
    "import_dataset": "api.transfer",
    "export_dataset": "api.transfer",
    "weaknesses": "api.weaknesses",
    "Context": "core.context",
    "Lesson": "core.protocols",
    "check_domain": "core.contract",
    "Episodes": "core.episodes",
    "DredError": "support.errors",
    "Levels": "core.levels",
    "Domain": "core.protocols",
    "LevelGenerator": "core.protocols",
    "Policy": "core.protocols",
    "Simulator": "core.protocols",
    "Spaces": "core.protocols",
    "Step": "core.protocols",
    "Student": "core.protocols",
    "Teacher": "core.protocols",
    "open_dataset": "data.dataset",
    "Boids": "domains.boids.domain",
    "FrozenLake": "domains.frozen_lake.domain",
    "CaveEscape": "domains.minigrid.domain",
    "load_agent": "evaluation.agents",
    "History": "curriculum.scores",
    "score": "curriculum.scores",
}
_MODULES = {"methods": "curriculum.methods", "integrations": "integrations"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"dred.{_MODULES[name]}")
    if name not in _HOMES:
        raise AttributeError(f"module 'dred' has no attribute {name!r}")
    return getattr(import_module(f"dred.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_MODULES})
