"""What every call of the API does around its work."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dred.config.loader import Loader
from dred.core.protocols import Domain
from dred.support.errors import DredError


@contextmanager
def calling() -> Iterator[None]:
    """The system's errors become `DredError`s."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise DredError(f"{place}{error.strerror or error}") from error


def split_domain(domain: Domain | str | None) -> tuple[dict[str, Any], Domain | None]:
    """The keyword that brings a domain's suites and defaults, and the object if one was given."""
    if domain is None or isinstance(domain, str):
        return {"domain": domain} if domain else {}, None
    known = domain.name in Loader().options("domain")
    return {"domain": domain.name if known else "parts/unlisted"}, domain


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
