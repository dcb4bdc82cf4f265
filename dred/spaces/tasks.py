"""Levels that are a user's own items: a list, a table, or a file of rows."""

import gc
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.data.splits import split_column
from dred.spaces.task_rows import Names, Rows, rows_of, text_of
from dred.support.errors import DredError
from dred.support.types import Array, State

_HASHED_AT_ONCE = 4096
_Reader = Callable[[Rows, list[int]], list[Any]]


class Tasks:
    """A level is [1] int64, an item's position. The items stay where they are, uncopied.

    Nothing is known of them but their order, so none can be drawn, edited or generated.
    """

    name = "a list of tasks"

    def __init__(self, parts: Sequence[Rows] = ()):
        self._parts = parts
        self._starts = np.cumsum([0, *map(len, parts)])
        self._fingerprints: dict[int, str] = {}

    def __len__(self) -> int:
        return int(self._starts[-1])

    def extended(self, tasks: Any) -> tuple["Tasks", Levels]:
        """These tasks and then `tasks`, and the levels of the new ones, with any `split`."""
        part, start = rows_of(tasks), len(self)
        levels = Levels.of(np.arange(start, start + len(part)))
        if not len(part):
            return self, levels
        if labels := part.labels():
            source = tasks if isinstance(tasks, str | PathLike) else "levels"
            splits = split_column(labels, len(part), lambda row: f"{source}, row {row + 1}")
            levels = levels.with_info(split=splits)
        return Tasks([*self._parts, part]), levels

    def _positions(self, levels: Levels) -> list[int]:
        positions = levels.data.ravel().tolist()
        if max(positions, default=-1) >= len(self):
            raise DredError(
                f"there is no task {max(positions):,} among {len(self):,}: the teacher was made "
                "for another list"
            )
        return positions

    def _gathered(self, positions: list[int], read: _Reader) -> list[Any]:
        """What `read` gives for each position, asking each part once."""
        if len(self._parts) == 1 and positions:
            return read(self._parts[0], positions)
        found: list[Any] = [None] * len(positions)
        owners = self._starts.searchsorted(positions, "right") - 1
        for owner in sorted(set(owners.tolist())):
            places = np.flatnonzero(owners == owner).tolist()
            rows = [positions[place] - int(self._starts[owner]) for place in places]
            for place, item in zip(places, read(self._parts[owner], rows), strict=True):
                found[place] = item
        return found

    def items(self, levels: Levels) -> list[Any]:
        return self._gathered(self._positions(levels), lambda part, rows: part.items(rows))

    def as_given(self, positions: list[int]) -> list[Any]:
        return self._gathered(positions, lambda part, rows: part.as_given(rows))

    def matched(self, levels: Levels, among: Levels) -> Levels:
        """`levels`, but for each whose item equals that of one `among` others: then that one."""
        known, asked = ([text_of([item]) for item in self.items(some)] for some in (among, levels))
        positions = dict(zip(known, self._positions(among), strict=True))
        return Levels.of(np.fromiter(map(positions.get, asked, self._positions(levels)), np.int64))

    def features(self, levels: Levels, names: Names = None) -> dict[str, Any]:
        """A table's columns, or the items themselves under no name. `Features` reads them.

        Columns that are not in `names` may be left out.
        """

        def records(part: Rows, rows: list[int]) -> list[Any]:
            columns = part.columns(rows, names)
            if list(columns) == [""]:
                return list(columns[""])
            return [{name: cells[n] for name, cells in columns.items()} for n in range(len(rows))]

        if len(self._parts) == 1 and len(levels):
            return dict(self._parts[0].columns(self._positions(levels), names))
        return {"": self._gathered(self._positions(levels), records)}

    def metrics(self, levels: Levels) -> dict[str, Array]:
        return {"solvable": np.ones(len(levels), bool)}

    def identity(self) -> State:
        return {"space": "tasks"}

    def fingerprint(self, count: int) -> str:
        """A hash of the first `count` tasks as they were given, the same for any container.

        It is refused if the user's positions are no longer the curriculum's.
        """
        for part in self._parts:
            part.check()
        if count not in self._fingerprints:
            self._fingerprints[count] = self.hashed(count, self.as_given)
        return self._fingerprints[count]

    @staticmethod
    def hashed(count: int, read: Callable[[list[int]], list[Any]]) -> str:
        digest = hashlib.sha256()
        for start in range(0, count, _HASHED_AT_ONCE):
            positions = list(range(start, min(start + _HASHED_AT_ONCE, count)))
            with _collector_paused():
                digest.update(text_of(read(positions)).encode())
        return digest.hexdigest()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A batch's rows are freed as soon as they are read, so to search them for garbage is waste."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
