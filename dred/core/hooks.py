"""Optional members that dred looks for. Having the member is enough: nothing is subclassed.

`isinstance` of a protocol takes microseconds, so ask once, outside a loop over steps.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, runtime_checkable

from dred.core.protocols import Recording, Simulator
from dred.support.types import Array, Config, State


@runtime_checkable
class Limited(Protocol):
    """A domain whose environments are costly to hold."""

    @property
    def most_slots(self) -> int | None:
        """The largest simulator to ask it for."""


@runtime_checkable
class Constrained(Protocol):
    """A `Bounded` space with rules besides its bounds, such as whole numbers."""

    def legal(self, vectors: Array) -> Array:
        """The nearest levels to `vectors` [n, parameters]."""


@runtime_checkable
class Importing(Protocol):
    """A domain class whose config can name code. A stored run needs `trust` to import it."""

    @staticmethod
    def imports(config: Config) -> list[str]:
        """The modules that `config` would have it import."""


@runtime_checkable
class Peekable(Protocol):
    """A simulator that can show its state without copying it."""

    def peek(self) -> State:
        """Good until the next step, and not to be changed."""


@runtime_checkable
class Shrinkable(Protocol):
    """A simulator that drops slots itself, where loading rows of its state would be slow."""

    def keep(self, slots: Array) -> None: ...


@runtime_checkable
class Costly(Protocol):
    """A policy that, if `costly`, is never asked about an episode that has ended."""

    @property
    def costly(self) -> bool: ...


@runtime_checkable
class Looking(Protocol):
    """A policy that needs more of its simulator than observations, such as action masks."""

    def look_at(self, simulator: Simulator) -> None:
        """Called before the first step of each batch."""


@runtime_checkable
class Transcribing(Protocol):
    """A policy that acts by answering questions."""

    def transcript(self, memory: Array) -> list[tuple[str, str]]:
        """The questions and answers in one row's memory."""


@runtime_checkable
class Reading(Protocol):
    """A student class whose config can name folders. A stored run needs `trust` to read them."""

    @staticmethod
    def reads(config: Config) -> list[str]:
        """The folders that `config` would have it read."""


@runtime_checkable
class Staged(Recording, Protocol):
    """A student that can stop in the middle of an update."""

    @property
    def stages(self) -> tuple[str, ...]:
        """The names that `until` may take."""


@runtime_checkable
class Distributed(Protocol):
    """A student class that shares its work among processes that were launched together."""

    @staticmethod
    def process_group(device: str) -> AbstractContextManager[bool]:
        """Entered around training. Yields whether this process leads, and so writes the run."""


@runtime_checkable
class DomainBound(Protocol):
    """A recipe that depends on the domain's settings."""

    @property
    def domain_keys(self) -> Sequence[str]:
        """The entries of `describe` that the domain decides."""


def state_reader(simulator: Simulator) -> Callable[[], State]:
    """The cheapest way to read the simulator's state."""
    return simulator.peek if isinstance(simulator, Peekable) else simulator.state_dict
