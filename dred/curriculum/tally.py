"""Exact counts of what happened on each level."""

import numpy as np

from dred.core.levels import IdIndex
from dred.support.types import Array, State

GENERATED = 2**15
"""A generated level's counts stay until at least this many others have been sampled or reported."""
_COLUMNS = {
    "sampled": np.uint32,
    "visits": np.uint32,
    "solved": np.uint32,
    "returns": np.float64,
    "first": np.float64,  # the outcome of its first episode
    "varied": np.bool_,  # whether another has differed from that
    "used": np.int64,  # when it was last sampled or reported
}


class Tally:
    """A row for each level in the data's `index`, and after those for generated levels."""

    def __init__(self, index: IdIndex, state: State | None = None):
        self.index, self._generated = index, dict[int, int]()
        self.columns: dict[str, Array] = {k: np.zeros(len(index), t) for k, t in _COLUMNS.items()}
        if state is not None:
            rows = self.admit(state["ids"])
            for name, column in self.columns.items():
                column[rows] = state[name]

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def find(self, ids: Array) -> Array:
        """The row of each, or -1."""
        rows = self.index.find(ids)
        rows[rows < 0] = [self._generated.get(level, -1) for level in ids[rows < 0].tolist()]
        return rows

    def admit(self, ids: Array) -> Array:
        """The row of each, which is new if it had none."""
        rows, known, first = self.index.find(ids), self._generated, len(self.index)
        rows[rows < 0] = [known.setdefault(i, first + len(known)) for i in ids[rows < 0].tolist()]
        if first + len(known) > len(self["used"]):
            more = first + 2 * len(known) - len(self["used"])
            self.columns = {name: np.pad(old, (0, more)) for name, old in self.columns.items()}
        return rows

    def count_samples(self, ids: Array, times: Array) -> Array:
        """Gives their rows."""
        rows = self.admit(ids)
        np.add.at(self["sampled"], rows, np.uint32(1))
        np.maximum.at(self["used"], rows, times)
        return rows

    def count_episodes(
        self, ids: Array, solved: Array, returns: Array, outcomes: Array, times: Array
    ) -> tuple[Array, Array]:
        """For each episode, its level's visits up to it, and whether their `outcomes` varied."""
        rows = self.admit(ids)
        order = np.argsort(rows, kind="stable")
        own, outcomes = rows[order], outcomes[order]
        starts = own.searchsorted(own)
        visits = self["visits"][own] + np.arange(len(own)) - starts + 1
        self["first"][own[visits == 1]] = outcomes[visits == 1]
        differing = np.append(0, np.cumsum(outcomes != self["first"][own]))
        varied = self["varied"][own] | (differing[1:] > differing[starts])
        self["varied"][own[varied]] = True
        np.add.at(self["visits"], rows, np.uint32(1))
        np.add.at(self["solved"], rows[solved], np.uint32(1))
        np.add.at(self["returns"], rows, returns)
        np.maximum.at(self["used"], rows, times)
        back = np.argsort(order)
        return visits[back], varied[back]

    def pruned(self) -> "Tally":
        """Without the generated levels that were used longest ago, if there are too many."""
        if len(self._generated) <= 2 * GENERATED:
            return self
        state = self.state_dict()
        generated = np.flatnonzero(self.index.find(state["ids"]) < 0)
        oldest = generated[np.argsort(state["used"][generated], kind="stable")[:-GENERATED]]
        return Tally(
            self.index, {name: np.delete(column, oldest) for name, column in state.items()}
        )

    def state_dict(self) -> State:
        """The levels that have counts, by id."""
        rows = np.flatnonzero(self["sampled"] | self["visits"])
        ids = np.concatenate([self.index.ids, np.array(list(self._generated), np.int64)])[rows]
        order = np.argsort(ids)
        return {"ids": ids[order]} | {name: c[rows[order]] for name, c in self.columns.items()}
