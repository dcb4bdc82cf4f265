"""A curriculum under other trainers. `docs/wrappers.md` describes the wrappers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dred.integrations.instructions import InstructionReward as InstructionReward
    from dred.integrations.separate import make_env as make_env
    from dred.integrations.slots import CurriculumSlots as CurriculumSlots
    from dred.integrations.vector import CurriculumVectorEnv as CurriculumVectorEnv

# Imported on first use, so that each integration loads its own library and no other.
_HOMES = {
    "CurriculumSlots": "slots",
    "CurriculumVectorEnv": "vector",
    "InstructionReward": "instructions",
    "make_env": "separate",
}
_MODULES = ("mjlab", "ray", "sb3", "trl")
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
