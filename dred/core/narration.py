"""Worlds told in words, for language models and for people."""

from typing import Literal, NamedTuple, Protocol, runtime_checkable

from dred.support.types import Array

View = Literal["grid", "coordinates", "words"]
NO_MOVE = 100
"""The action that spends a turn and does nothing, in every `Narrated` domain."""


class Narration(NamedTuple):
    """What a player is told once.

    Attributes:
        rules: the aim, the symbols, the moves and the rewards.
        brief: the same in one short line, for a small model.
        moves: a word for each action.
        turns: how many an episode has, if all have the same.
    """

    rules: str
    brief: str
    moves: tuple[str, ...]
    turns: int | None = None


@runtime_checkable
class Narrated(Protocol):
    """A domain of one agent whose observations can be put into words."""

    @property
    def narration(self) -> Narration: ...

    def describe(self, observations: Array, view: View) -> list[str]:
        """Each observation as a `grid`, as that with `coordinates`, or in `words`."""
