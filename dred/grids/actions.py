"""What an action achieved, which is what a sentence about a grid world describes."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

from dred.support.types import Array, State

ACTIONS = ("idle", "east", "south", "west", "north", "take", "drop", "open", "shut")
IDLE, EAST, TAKE, DROP, OPEN, SHUT = map(ACTIONS.index, ("idle", "east", *ACTIONS[5:]))
DEEDS = ACTIONS  # its released name


@runtime_checkable
class Acting(Protocol):
    """A domain that can tell what its agent did. Ask for one with `as_acting`."""

    def actions_taken(self, before: State, after: State) -> Array:
        """[slots]: positions in `ACTIONS`, between two states. A turn or a blocked move is idle."""


@runtime_checkable
class _ReleasedActing(Protocol):
    def deeds(self, before: State, after: State) -> Array: ...


class _Renamed(NamedTuple):
    method: Callable[[State, State], Array]

    def actions_taken(self, before: State, after: State) -> Array:
        return self.method(before, after)


def as_acting(domain: object) -> Acting | None:
    """`domain`, if it has `actions_taken` or the same method under its released name, `deeds`."""
    # The released name comes first, since a subclass of one of our worlds may override only that.
    if isinstance(domain, _ReleasedActing):
        return _Renamed(domain.deeds)
    return domain if isinstance(domain, Acting) else None
