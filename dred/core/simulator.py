"""A base for simulators whose state is a few array attributes."""

from typing import ClassVar

from dred.support.types import State


class ArraySimulator:
    STATE: ClassVar[tuple[str, ...]]
    """The names of those attributes. Each has the slots as its first axis."""

    def state_dict(self) -> State:
        return {name: getattr(self, name).copy() for name in self.STATE}

    def peek(self) -> State:
        """The state without a copy, good until the next step."""
        return {name: getattr(self, name) for name in self.STATE}

    def load_state_dict(self, state: State) -> None:
        for name in self.STATE:
            setattr(self, name, state[name].copy())
