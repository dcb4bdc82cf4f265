"""The one record of a curriculum's levels: which were handed out, and what happened on each."""

from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from dred.core.levels import IdIndex, Levels
from dred.curriculum.level_rows import LevelRows
from dred.curriculum.outcomes import RECENT_COLUMNS, Recent
from dred.support.errors import DredError
from dred.support.types import Array, State

AWAITED, REPORTED = 2**17, 2**13
"""A generated level is remembered until so many newer ones await their reports, or, once it has had
its own, until so many others have had theirs."""
TRIAL = np.inf
"""What a level that is only to be scored is drawn under."""
LATEST = 4096
"""So many episodes are kept one by one, with their levels."""
_SPARE_ROWS = 2048
_COLUMNS: dict[str, Any] = {
    "sampled": np.uint32,
    "visits": np.uint32,
    "solved": np.uint32,
    "returns": np.float64,
    "first": np.float64,  # the outcome of its first episode
    "varied": np.bool_,  # whether another has differed from that
    "used": np.int64,  # the levels sampled and episodes reported until its own last one
    "trials": np.int32,  # results that trials still await on it
    "drawn_under": np.float64,  # the teacher's setting when it was last drawn, if `has_setting`
    "has_setting": np.bool_,
    "recent": (np.float64, RECENT_COLUMNS),  # for teachers: see `Recent`
    "has_level": np.bool_,  # false where only the id of a generated level is known
}


class Latest(NamedTuple):
    """The latest episodes that were counted, oldest first."""

    ids: Array
    returns: Array
    solved: Array


class LevelTable:
    """A row for each level of the `data`, and after those for each remembered generated level."""

    def __init__(self, data: IdIndex):
        self.data = data
        self._columns: dict[str, Array] = {k: np.zeros(len(data), t) for k, t in _COLUMNS.items()}
        self._generated: dict[int, int] = {}
        self._levels, self._unwritten = LevelRows(), list[Levels]()
        self._limit = _SPARE_ROWS
        self.latest = Latest(np.zeros(0, np.int64), np.zeros(0), np.zeros(0, bool))

    def column(self, name: str, ids: Array) -> Array:
        """Zero for a level that has no row."""
        rows, column = self._find(ids), self._columns[name]
        found = np.zeros((len(ids), *column.shape[1:]), column.dtype)
        found[rows >= 0] = column[rows[rows >= 0]]
        return found

    def levels(self, ids: Array) -> tuple[Levels, Array]:
        """The remembered generated levels among `ids`, and the mask that says which those are."""
        is_held = self.column("has_level", ids)
        return self._levels[self._find(ids[is_held]) - len(self.data)], is_held

    def check(self, ids: Array) -> None:
        """Refuse an id that has no row."""
        if self.data.has_all(ids) or self._generated.keys() >= set(ids.tolist()):
            return
        others = ids[self.data.find(ids) < 0].tolist()
        if (level := next((i for i in others if i not in self._generated), None)) is None:
            return
        known = np.concatenate([self.data.ids, self._generated_ids()])
        if abs(level) < 2**32 and (known % 2**32 == level % 2**32).any():
            raise DredError(
                f"level id {level} was cut to 32 bits, as JAX does: keep the ids in NumPy on the "
                "host, and index them there"
            )
        raise DredError(
            f"unknown level id {level}: report the `ids` that `sample` gave lately, and load any "
            "state before sampling"
        )

    def remember(self, levels: Levels) -> None:
        """Give a row to each that has none, with a copy of the level."""
        if self.data.has_all(levels.ids):
            return
        places = np.flatnonzero(self.data.find(levels.ids) < 0)
        new = places[[level not in self._generated for level in levels.ids[places].tolist()]]
        if len(new):
            self._number(levels.ids[new])
            self._unwritten.append(
                levels[new]
            )  # writing has a fixed cost, so it waits for a reader

    def hand_out(self, ids: Array, settings: Array) -> None:
        """Note under which setting each was drawn: a teacher's own, `TRIAL`, or NaN for none."""
        rows, is_own = self._rows(ids), np.isfinite(settings)
        np.add.at(self._columns["trials"], rows[settings == TRIAL], 1)
        self._columns["drawn_under"][rows[is_own]] = settings[is_own]
        self._columns["has_setting"][rows[is_own]] = True

    def settings(self, ids: Array) -> Array:
        """What results on these levels count for."""
        rows, columns = self._find(ids), self._columns
        found, known = np.full(len(ids), np.nan), rows[rows >= 0]
        own = np.where(columns["has_setting"][known], columns["drawn_under"][known], np.nan)
        found[rows >= 0] = np.where(columns["trials"][known] > 0, TRIAL, own)
        return found

    def close_trials(self, ids: Array) -> None:
        """These are the ids of trials' results."""
        rows, trials = self._rows(ids), self._columns["trials"]
        np.subtract.at(trials, rows, 1)
        trials[rows] = np.maximum(trials[rows], 0)

    def _number(self, ids: Array) -> list[int]:
        known, first = self._generated, len(self.data)
        return [known.setdefault(level, first + len(known)) for level in ids.tolist()]

    def _generated_ids(self) -> Array:
        return np.fromiter(self._generated, np.int64, len(self._generated))

    def _find(self, ids: Array) -> Array:
        """The row of each, or -1."""
        self._write()
        rows = self.data.find(ids)
        rows[rows < 0] = list(map(self._generated.get, ids[rows < 0].tolist(), repeat(-1)))
        return rows

    def _rows(self, ids: Array) -> Array:
        """The row of each, which is new if it had none."""
        rows = self._find(ids)
        rows[rows < 0] = self._number(ids[rows < 0])
        self._write()
        return rows

    def _write(self) -> None:
        held, first = len(self._columns["used"]), len(self.data)
        if first + len(self._generated) > held:
            more = first + len(self._generated) * 3 // 2 + _SPARE_ROWS - held
            self._columns = {
                name: np.concatenate([old, np.zeros(more, _COLUMNS[name])])
                for name, old in self._columns.items()
            }
        if self._unwritten:
            levels = Levels.concatenate(self._unwritten, fill=True).distinct()
            rows = np.array(self._number(levels.ids), np.int64)
            self._levels.put(rows - first, levels)
            self._columns["has_level"][rows], self._unwritten = True, []

    def count_samples(self, ids: Array, times: Array) -> None:
        rows = self._rows(ids)
        np.add.at(self._columns["sampled"], rows, np.uint32(1))
        np.maximum.at(self._columns["used"], rows, times)

    def count_episodes(
        self, ids: Array, solved: Array, returns: Array, outcomes: Array, times: Array
    ) -> tuple[Array, Array]:
        """For each episode, its level's visits up to it, and whether their `outcomes` varied."""
        rows, columns = self._rows(ids), self._columns
        order = np.argsort(rows, kind="stable")
        own, outcomes = rows[order], outcomes[order]
        starts = own.searchsorted(own)
        visits = columns["visits"][own] + np.arange(len(own)) - starts + 1
        columns["first"][own[visits == 1]] = outcomes[visits == 1]
        differing = np.append(0, np.cumsum(outcomes != columns["first"][own]))
        varied = columns["varied"][own] | (differing[1:] > differing[starts])
        columns["varied"][own[varied]] = True
        np.add.at(columns["visits"], rows, np.uint32(1))
        np.add.at(columns["solved"], rows[solved], np.uint32(1))
        np.add.at(columns["returns"], rows, returns)
        np.maximum.at(columns["used"], rows, times)
        pairs = zip(self.latest, (ids, returns, solved), strict=True)
        self.latest = Latest(*(np.concatenate(pair)[-LATEST:] for pair in pairs))
        back = np.argsort(order)
        return visits[back], varied[back]

    def recent(self, ids: Array) -> Recent:
        return Recent(ids, self.column("recent", ids))

    def keep(self, recent: Recent) -> None:
        rows = self._rows(recent.ids)
        self._columns["recent"][rows] = recent.values

    @property
    def is_full(self) -> bool:
        return len(self._generated) > self._limit

    def forget(self, kept: Array, awaited: int, reported: int) -> None:
        """Drop the generated levels that were used longest ago, though none `kept` or `latest`.

        So many stay of those that await a report, and so many of the others.
        """
        self._write()
        ids, first = self._generated_ids(), len(self.data)
        own = {name: column[first : first + len(ids)] for name, column in self._columns.items()}
        newest = np.lexsort((ids, -own["used"]))
        is_awaited = (own["sampled"] > own["visits"])[newest]
        stays = np.isin(ids, np.concatenate([kept, self.latest.ids]))
        stays[newest[is_awaited][:awaited]] = stays[newest[~is_awaited][:reported]] = True
        rows, count = np.flatnonzero(stays), int(stays.sum())
        held = np.flatnonzero(own["has_level"][rows])
        self._levels.put(held, self._levels[rows[held]])
        for column in own.values():
            column[:count], column[count:] = column[rows], 0
        self._generated = dict(zip(ids[rows].tolist(), range(first, first + count), strict=True))
        self._limit = count + count // 4 + _SPARE_ROWS

    def state_dict(self) -> State:
        """The rows that hold anything, by id."""
        self._write()
        columns, first = self._columns, len(self.data)
        is_used = (columns["sampled"] | columns["visits"])[:first] > 0
        of_data = np.flatnonzero(is_used | columns["recent"][:first].any(1))
        ids = np.sort(np.concatenate([self.data.ids[of_data], self._generated_ids()]))
        rows = self._find(ids)
        return {name: column[rows] for name, column in columns.items() if name != "has_level"} | {
            "ids": ids,
            "levels": self.levels(ids)[0].state_dict(),
            "limit": self._limit,
            "latest": self.latest._asdict(),
        }

    def load_state_dict(self, state: State) -> None:
        """Into a new table, whose data may have grown by levels that were generated before."""
        self.remember(Levels(**state["levels"]))
        rows, self._limit = self._rows(state["ids"]), state["limit"]
        self.latest = Latest(**state["latest"])
        for name in _COLUMNS.keys() - {"has_level"}:
            self._columns[name][rows] = state[name]
