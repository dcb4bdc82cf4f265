"""Keeping only the new levels that a user's `valid` accepts, in a bounded number of tries."""

from collections.abc import Callable

import numpy as np

from dred.core.levels import Levels
from dred.support.errors import first_line
from dred.support.messages import warn
from dred.support.types import Array, State

Draw = Callable[[Array, np.random.Generator], Array]
"""`draw(bases, rng)` makes a new level from each of `bases` [n, ...]."""

_PROBE, _ENOUGH = 1000, 3  # a source is barren if fewer than so many of so many levels pass
_MOST_TRIES, _LEAST_BATCH, _MOST_CELLS = 4000, 32, 2**22
_POOLED = 256


class Sieve:
    """`accepts(level)` may raise, which rejects the level. `data` are the user's levels."""

    def __init__(self, accepts: Callable[[Array], bool], data: Array):
        self._accepts, self._data = accepts, data
        self._has_raised = False
        self.faults: dict[str, str] = {}
        """For each source that was tried, why it is barren, or empty text."""

    def take(self, source: str, draw: Draw, bases: Array, rng: np.random.Generator) -> Array:
        """A valid level for each of `bases`, or the base itself where none is found.

        A barren source gets one try for each, so that a run goes on at its usual speed.
        """
        made, missing, tries = bases.copy(), np.ones(len(bases), bool), 0
        most = 1 if self._is_barren(source, draw) else _MOST_TRIES
        while missing.any() and tries < most:
            each = max(_LEAST_BATCH // len(bases), tries // 2, 1)
            each = max(min(each, most, _MOST_CELLS // bases[missing].size), 1)
            rows = np.tile(np.flatnonzero(missing), each)
            for row, level in zip(rows.tolist(), draw(bases[rows], rng), strict=True):
                if missing[row] and self._passes(level):
                    made[row], missing[row] = level, False
            tries += each
        return made

    def _is_barren(self, source: str, draw: Draw) -> bool:
        """Decided once, with a seed of its own, so that a resumed run decides the same."""
        if source not in self.faults:
            rng, tried, passed = np.random.default_rng(0), 0, 0
            while passed < _ENOUGH and tried < _PROBE:
                bases = self._data[rng.integers(len(self._data), size=_PROBE // 20)]
                for level in draw(bases, rng):
                    tried, passed = tried + 1, passed + (passed < _ENOUGH and self._passes(level))
            fault = f"`valid` accepts {passed} of {tried:,} {source}" * (passed < _ENOUGH)
            self.faults[source] = fault
            if fault:
                warn(f"{fault}: levels that you gave, or their parents, will stand in for them")
        return bool(self.faults[source])

    def _passes(self, level: Array) -> bool:
        try:
            return self._accepts(level)
        except Exception as error:
            if not self._has_raised:
                self._has_raised = True
                warn(f"{first_line(error)}. Such levels are left out")
            return False


class Pool:
    """A generator that hands out what `make` makes in batches, as a network is slow on few."""

    def __init__(self, make: Callable[[int, np.random.Generator], Levels]):
        self._make, self._spare = make, Levels.none()

    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        if len(self._spare) < n or not len(self._spare):
            new = self._make(max(n - len(self._spare), _POOLED), rng)
            self._spare = Levels.concatenate([self._spare, new]) if len(self._spare) else new
        taken, self._spare = self._spare[:n], self._spare[n:]
        return taken.with_info(origin="vae", depth=0)

    def state_dict(self) -> State:
        return self._spare.state_dict()

    def load_state_dict(self, state: State) -> None:
        self._spare = Levels(**state)
