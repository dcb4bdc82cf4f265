"""Keeping only the new levels that a user's `valid` accepts, in a bounded number of tries."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from dred.core.levels import Levels
from dred.support.errors import first_line
from dred.support.messages import warn
from dred.support.types import Array, State

if TYPE_CHECKING:
    from dred.generators.tiles.model import TileModel

Draw = Callable[[Array, np.random.Generator], Array]
"""`draw(bases, rng)` makes a new level from each of `bases` [n, ...]. In `new` it may skip some."""

_PROBE, _ENOUGH = 1000, 5  # a source is barren if fewer than so many of so many levels pass
_TRIES, _TRIES_A_PARENT, _LEAST_BATCH, _MOST_CELLS = 1000, 128, 16, 2**18
_POOLED = 256


class Sieve:
    """`accepts(level)` may raise, which rejects the level. `data` are the user's levels."""

    def __init__(self, accepts: Callable[[Array], bool], data: Array):
        self._accepts, self._data = accepts, data
        self._has_raised, self._largest_batch = False, _MOST_CELLS // data[0].size + 1
        self.faults: dict[str, str] = {}
        """For each source that was tried, why it is barren, or empty text."""

    def new(self, source: str, draw: Draw, n: int, rng: np.random.Generator) -> Array:
        """`n` valid levels, each drawn from a random one of the data, which also fill any gap.

        A barren source gets one try for each, so that a run goes on at its usual speed.
        """
        kept: list[Array] = []
        tried, most = 0, n if self._is_barren(source, draw) else _TRIES * (n + _LEAST_BATCH)
        while len(kept) < n and tried < most:
            expected = (n - len(kept)) * (tried + 1) // (len(kept) + 1)
            size = min(max(expected, _LEAST_BATCH), most - tried, self._largest_batch)
            kept += islice(filter(self._passes, draw(self._some(size, rng), rng)), n - len(kept))
            tried += size
        return np.array([*kept, *self._some(n - len(kept), rng)]).reshape(n, *self._data.shape[1:])

    def children(self, source: str, draw: Draw, parents: Array, rng: np.random.Generator) -> Array:
        """A valid level from each parent, or the parent itself where none is found."""
        made, missing, tries = parents.copy(), np.ones(len(parents), bool), 0
        most = 1 if self._is_barren(source, draw) else _TRIES_A_PARENT
        while missing.any() and tries < most:
            each = max(min(tries, self._largest_batch // missing.sum()), 1)
            rows = np.tile(np.flatnonzero(missing), each)
            for row, level in zip(rows.tolist(), draw(parents[rows], rng), strict=True):
                if missing[row] and self._passes(level):
                    made[row], missing[row] = level, False
            tries += each
        return made

    def _some(self, n: int, rng: np.random.Generator) -> Array:
        return self._data[rng.integers(len(self._data), size=n)]

    def _is_barren(self, source: str, draw: Draw) -> bool:
        """Decided once, with a seed of its own, so that a resumed run decides the same."""
        if source not in self.faults:
            rng, tried, passed = np.random.default_rng(0), 0, 0
            while passed < _ENOUGH and tried < _PROBE:
                size = min(_PROBE // 20, self._largest_batch)
                found = filter(self._passes, draw(self._some(size, rng), rng))
                tried, passed = tried + size, passed + len(list(islice(found, _ENOUGH - passed)))
            fault = f"`valid` accepts {passed} of {tried:,} {source}" * (passed < _ENOUGH)
            self.faults[source] = fault
            if fault:
                warn(f"{fault}: in training, your own levels or an edit's parent stand in for them")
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
    """Hands out what `make(model, n, rng)` makes in batches, as a network is slow on few."""

    def __init__(
        self, model: TileModel, make: Callable[[TileModel, int, np.random.Generator], Levels]
    ):
        self._model, self._make, self._spare = model, make, Levels.none()

    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        if len(self._spare) < n or not len(self._spare):
            new = self._make(self._model, max(n - len(self._spare), _POOLED), rng)
            self._spare = Levels.concatenate([self._spare, new]) if len(self._spare) else new
        taken, self._spare = self._spare[:n], self._spare[n:]
        return taken.with_info(origin="vae", depth=0)

    def state_dict(self) -> State:
        return {"spare": self._spare.state_dict(), "model": self._model.state_dict()}

    def load_state_dict(self, state: State) -> None:
        stored = state["model"]
        model = self._model if stored is None else self._model.from_state(stored)
        self._model, self._spare = model, Levels(**state["spare"])
