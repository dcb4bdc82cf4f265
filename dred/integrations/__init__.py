"""Wrappers that put a curriculum under other trainers.

`dred.integrations.sb3` is imported apart, since it needs an extra.
"""

from dred.integrations.instructions import InstructionReward
from dred.integrations.slots import make_env
from dred.integrations.vector import CurriculumVectorEnv

__all__ = ["CurriculumVectorEnv", "InstructionReward", "make_env"]
