"""What an action achieved, which is what a sentence about a grid world describes."""

from typing import Protocol, runtime_checkable

from dred.support.types import Array, State

DEEDS = ("idle", "east", "south", "west", "north", "take", "drop", "open", "shut")
IDLE, EAST, TAKE, DROP, OPEN, SHUT = map(DEEDS.index, ("idle", "east", *DEEDS[5:]))


@runtime_checkable
class Acting(Protocol):
    def deeds(self, before: State, after: State) -> Array:
        """Each slot's place in `DEEDS`, between two states. A turn or a blocked move is idle."""
