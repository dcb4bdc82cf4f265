"""Notes, warnings and progress bars. They go to standard error; results go to standard output."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_FIRST_SECONDS, _QUIET_SECONDS = 5, 15


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int, str], None]]:
    """Yield `show(done, note)`. Off a terminal it prints a plain line now and then."""
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        TextColumn,
        TimeRemainingColumn,
    )

    console = Console(stderr=True)
    if not console.is_terminal:
        last = time.monotonic() + _FIRST_SECONDS - _QUIET_SECONDS
        first: tuple[int, float] | None = None

        def show(done: int, note: str) -> None:
            nonlocal last, first
            first = first if first and first[0] else (done, time.monotonic())
            if time.monotonic() - last > _QUIET_SECONDS:
                last, left = time.monotonic(), ""
                if done > first[0]:
                    seconds = (total - done) * (last - first[1]) / (done - first[0])
                    left = f"({timedelta(seconds=round(seconds))} left) "
                say(f"{title} {done}/{total} {left}{note}".rstrip())

        yield show
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[note]}", markup=False),
    )
    with Progress(*columns, console=console, refresh_per_second=2) as bar:
        task = bar.add_task(title, total=total, note="")
        yield lambda done, note: bar.update(task, completed=done, note=note)
