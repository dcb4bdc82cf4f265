"""Optional members that dred looks for. Having the member is enough: nothing is subclassed.

`isinstance` of a protocol takes microseconds, so ask once, outside a loop over steps.
"""

from contextlib import AbstractContextManager
from typing import Protocol, runtime_checkable

from dred.core.protocols import Recording
from dred.support.types import Array


@runtime_checkable
class Constrained(Protocol):
    """A `Bounded` space with rules besides its bounds, such as whole numbers."""

    def legal(self, vectors: Array) -> Array:
        """The nearest levels to `vectors` [n, parameters]."""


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
