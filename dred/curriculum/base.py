"""What every method is: settings, what it needs, and a way to build its teacher."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, ClassVar, Literal, NamedTuple, get_type_hints

import numpy as np

from dred.core.context import Context
from dred.core.protocols import LevelGenerator, Teacher
from dred.core.spaces import space_of
from dred.curriculum.scores import Score
from dred.curriculum.table import LevelTable
from dred.generators import basic
from dred.spaces.tasks import Tasks
from dred.support.components import checked, suggestion
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Config

GeneratorName = Literal["random", "simple", "edit", "symmetries", "vae", "steered"]
"""`vae` is the model of the user's levels, and `steered` a VAE that starts from the parents."""
Generator = GeneratorName | LevelGenerator | Config
"""A name, an object, or a config with a `_target_`."""

_TEACHER_HAS = ("ask", "draw", "tell", "needs", "distribution", "state_dict", "load_state_dict")


class Needs(NamedTuple):
    """What a method asks of a curriculum.

    Attributes:
        data: whether it trains on levels that the user gives.
        budget: it has a schedule over the training steps.
        reads_scores: it makes use of the scores that a trainer works out itself.
        ranks_data: each round costs a pass over the data, so more data call for longer rounds.
        episodes: fewer than so many change nothing, so a round need not be shorter.
    """

    data: Literal["required", "optional", "unused"] = "unused"
    budget: bool = False
    reads_scores: bool = False
    ranks_data: bool = False
    episodes: int = 1


@dataclass(frozen=True, kw_only=True)
class Method:
    """The base of all methods."""

    name: ClassVar[str]
    sized: ClassVar[dict[str, str]] = {}
    """The arguments that a preset of `dred train` sets, each with its key in `SIZES`."""

    def __post_init__(self) -> None:
        kind: type = type(self)
        for field in fields(self):
            if (value := getattr(self, field.name)) is not field.default:
                value = value.item() if isinstance(value, np.generic) else value
                value = checked(value, _annotations(kind)[field.name], field.name)
                object.__setattr__(self, field.name, value)

    @property
    def needs(self) -> Needs:
        return Needs()

    def called(self, name: str) -> "Method":
        """Under the name of the file that defines it."""
        named = copy(self)
        object.__setattr__(named, "name", name)
        return named

    def spelled_out(self) -> "Method":
        """The general method that this one is a choice of settings for, or else itself."""
        return self

    def with_score(self, score: str | Score) -> "Method":
        warn(f"{self.name} has no score to replace")
        return self

    def without_critic(self) -> "Method":
        """With `learnability` in place of each score of its own that needs a critic's values."""
        return self

    def build(self, context: Context, table: LevelTable) -> Teacher:
        """A new teacher, which has learned nothing."""
        raise NotImplementedError


@cache
def _annotations(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


class OwnTeacher(Method):
    """A user's teacher, or a function that makes one from a `Context`, which is called once."""

    name = ""  # the teacher's class names it

    def __init__(self, given: Teacher | Callable[[Context], Teacher]):
        self._given: Any = given

    @property
    def needs(self) -> Needs:
        return Needs(data="optional", reads_scores=True, ranks_data=True)

    def with_score(self, score: str | Score) -> Method:
        raise DredError("score= is for a method's name: a teacher comes with its own")

    def build(self, context: Context, table: LevelTable) -> Teacher:
        is_made = hasattr(self._given, "ask") and not isinstance(self._given, type)
        teacher = self._given if is_made or not callable(self._given) else self._given(context)
        if lacking := [name for name in _TEACHER_HAS if not hasattr(teacher, name)]:
            raise DredError(
                f"{type(teacher).__name__} lacks {', '.join(lacking)}: see dred.Teacher"
            )
        self._given = teacher
        return teacher


def generator_of(
    choice: Generator, context: Context, key: str = "generator", edits: int | None = None
) -> LevelGenerator:
    """`key` is its place under `teacher`, for messages."""
    if isinstance(choice, dict):
        return context.build(choice, f"teacher.{key}")
    if isinstance(choice, type):
        raise DredError(f"{choice.__name__} is a class: give an object, {choice.__name__}(...)")
    if not isinstance(choice, str):
        if isinstance(space_of(context.domain), Tasks):
            raise DredError(
                "a list of tasks can only be chosen from, so it takes no generator: describe the "
                "levels as dred.Parameters or dred.Tiles"
            )
        return choice
    makers: dict[str, Callable[[], LevelGenerator]] = {
        "random": lambda: basic.RandomLevels(context.domain),
        "simple": lambda: basic.SimpleLevels(context.domain),
        "edit": lambda: basic.Editor(context.domain, context.train_levels, edits or basic.EDITS),
        "symmetries": lambda: basic.Symmetries(context.domain, context.train_levels),
        "vae": lambda: basic.like_data(context),
        "steered": lambda: basic.like_data(context, steered=True),
    }
    if choice not in makers:
        raise DredError(f"unknown {key} {choice}{suggestion(choice, makers)}")
    return makers[choice]()
