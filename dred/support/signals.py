"""Holding signals back until work has been saved."""

import signal
import threading
from collections.abc import Iterable
from typing import Any

# Slurm warns of a time limit or of pre-emption with one of the user signals.
_NAMES = ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2")
_ENDING = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
_ALARMS = [signal.SIGALRM] if hasattr(signal, "SIGALRM") else []


class HeldSignals:
    """Notes signals until `deliver`, or until the block ends. The same one twice acts at once.

    A signal is then given to the handler that was there before, so that a launcher can requeue its
    job or go on. One that had no handler ends the program, with status 128 plus its number.
    """

    def __init__(self, numbers: Iterable[int] = _ENDING) -> None:
        self._numbers = numbers
        self.received: list[int] = []
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> "HeldSignals":
        if threading.current_thread() is threading.main_thread():
            for number in self._numbers:
                if signal.getsignal(number) is not None:  # else set outside Python
                    self._previous[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        if kind is None:
            self.deliver()

    def _note(self, number: int, _frame: object) -> None:
        if number in self.received:
            self.deliver()
        else:
            self.received.append(number)

    def deliver(self) -> None:
        while self.received:
            number = self.received.pop(0)
            if not callable(self._previous[number]):
                raise SystemExit(128 + number)
            self._previous[number](number, None)


def uninterrupted() -> HeldSignals:
    """Holds back each signal whose handler may raise in the midst of a change, as Ctrl-C's does."""
    return HeldSignals([n for n in (*_ENDING, *_ALARMS) if callable(signal.getsignal(n))])
