"""What an action achieved, which is what a sentence about a grid world describes."""

from typing import Protocol, runtime_checkable

from dred.support.types import Array, State

ACTIONS = ("idle", "east", "south", "west", "north", "take", "drop", "open", "shut")
IDLE, EAST, TAKE, DROP, OPEN, SHUT = map(ACTIONS.index, ("idle", "east", *ACTIONS[5:]))


@runtime_checkable
class Acting(Protocol):
    """A domain that can tell what its agent did."""

    def actions_taken(self, before: State, after: State) -> Array:
        """[slots]: positions in `ACTIONS`, between two states. A turn or a blocked move is idle."""
