"""The exceptions that users are meant to read."""


class DredError(Exception):
    """A mistake the user can fix. The message is one line that names the cause."""


class Paused(Exception):
    """Raised by a student that was asked to stop after a stage. Its text says where it stands."""


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote in a `DredError`."""
    lines = str(error).strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__
