"""Turning the system's errors into one line each, and going on past them."""

from collections.abc import Iterator
from contextlib import contextmanager

from dred.support.components import own_modules
from dred.support.errors import DredError


@contextmanager
def calling() -> Iterator[None]:
    """The user's own modules can be imported, and the system's errors become `DredError`s."""
    try:
        with own_modules():
            yield
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise DredError(f"{place}{error.strerror or error}") from error


class Failures:
    """Lets the work go on past one run's error, and reports them all at the end."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            with calling():
                yield
        except DredError as error:
            if str(error) not in self.messages:
                self.messages.append(str(error))

    def conclude(self) -> None:
        if self.messages:
            raise DredError("\nerror: ".join(self.messages))
