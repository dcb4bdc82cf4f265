"""Levels that are a user's own items: a list, a table, or a file of rows."""

import hashlib
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from dred.core.levels import Levels
from dred.data.splits import splits_of
from dred.support.errors import DredError
from dred.support.types import Array, State

_HASHED_AT_ONCE = 4096


class _Rows(Protocol):
    def __len__(self) -> int: ...

    def items(self, rows: list[int]) -> list[Any]: ...

    def columns(self, rows: list[int]) -> Mapping[str, Any]:
        """By name. The items of a plain sequence are one column with no name."""

    def splits(self) -> Sequence[Any] | None:
        """A table's column `split`."""


class _Sequence:
    def __init__(self, tasks: Any):
        self.tasks = tasks

    def __len__(self) -> int:
        return len(self.tasks)

    def items(self, rows: list[int]) -> list[Any]:
        try:
            return [self.tasks[row] for row in rows]
        except IndexError:
            if max(rows) < len(self):
                raise
            raise DredError(
                f"there is no task {max(rows):,} among {len(self):,}: the list has shrunk, or the "
                "teacher was made for another"
            ) from None

    def columns(self, rows: list[int]) -> Mapping[str, Any]:
        return {"": self.tasks[rows] if isinstance(self.tasks, np.ndarray) else self.items(rows)}

    def splits(self) -> Sequence[Any] | None:
        if not (isinstance(self.tasks, list | tuple) and isinstance(self.tasks[0], Mapping)):
            return None
        rows = [task if isinstance(task, dict | Mapping) else {} for task in self.tasks]
        name = _split_among(set(chain.from_iterable(rows)))
        return None if name is None else [row.get(name) for row in rows]


class _File(_Sequence):
    """A file's rows. They are handed out as copies, so a trainer may write in them."""

    def items(self, rows: list[int]) -> list[Any]:
        return list(map(_copied, super().items(rows)))

    def columns(self, rows: list[int]) -> Mapping[str, Any]:
        return {"": super().items(rows)}


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return list(map(_copied, value)) if isinstance(value, list) else value


class _Frame(_Sequence):
    """A DataFrame. An index that has a name is a column like the others."""

    def __init__(self, frame: Any):
        named = [name for name in frame.index.names if name is not None and name not in frame]
        self.tasks = frame.reset_index(named) if named else frame
        if len(frame) and not len(self.tasks.columns):
            raise DredError("the table has no columns")
        if not self.tasks.columns.is_unique:
            names = self.tasks.columns
            raise DredError(f"the table has two columns called {names[names.duplicated()][0]}")
        self.arrays = {name: column.array for name, column in self.tasks.items()}

    def items(self, rows: list[int]) -> list[Any]:
        columns = [array.take(rows).tolist() for array in self.arrays.values()]
        return [dict(zip(self.arrays, row, strict=True)) for row in zip(*columns, strict=True)]

    def columns(self, rows: list[int]) -> Mapping[str, Any]:
        taken = np.array(rows, np.int64)
        return {str(name): np.asarray(array.take(taken)) for name, array in self.arrays.items()}

    def splits(self) -> Sequence[Any] | None:
        name = _split_among(self.arrays)
        return None if name is None else self.arrays[name].tolist()


class _Dataset(_Sequence):
    """A Hugging Face `Dataset`, which reads many rows at once far faster than one by one."""

    def items(self, rows: list[int]) -> list[Any]:
        return self.tasks.__getitems__(rows)

    def columns(self, rows: list[int]) -> Mapping[str, Any]:
        return self.tasks[rows]

    def splits(self) -> Sequence[Any] | None:
        name = _split_among(self.tasks.column_names)
        return None if name is None else self.tasks.with_format(None)[name][:]


def _split_among(names: Iterable[Any]) -> str | None:
    """In lower case, if that is there, or in any other."""
    alike = [name for name in names if isinstance(name, str) and name.strip().lower() == "split"]
    return max(alike, default=None)


def _is_a(value: Any, module: str, name: str) -> bool:
    """Without importing a library that the user has not."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _rows_of(tasks: Any) -> _Rows:
    if isinstance(tasks, str | PathLike):
        from dred.data.task_files import read_tasks

        return _File(read_tasks(Path(tasks).expanduser()))
    if _is_a(tasks, "pandas", "DataFrame"):
        return _Frame(tasks)
    if _is_a(tasks, "datasets", "Dataset"):
        return _Dataset(tasks)
    if _is_a(tasks, "pandas", "Series"):
        return _Sequence(tasks.array)
    if isinstance(tasks, Levels):
        raise DredError(
            "these Levels need their domain: give it first, as in Curriculum(domain, ...)"
        )
    if isinstance(tasks, Mapping):
        raise DredError(
            "levels is a mapping: give one of its values, or pandas.DataFrame(levels) for a table"
        )
    if hasattr(tasks, "to_pandas") and hasattr(tasks, "columns"):  # Arrow's or Polars's
        raise DredError("levels is a table of a kind that dred does not read: give .to_pandas()")
    is_scalar = getattr(tasks, "ndim", None) == 0
    if is_scalar or not (hasattr(tasks, "__len__") and hasattr(tasks, "__getitem__")):
        raise DredError(
            f"levels is a {type(tasks).__name__}, which has no positions: give a list, a table "
            "or a file"
        )
    return _Sequence(tasks)


class Tasks:
    """A level is [1] int64, an item's position. The items stay where they are, uncopied.

    Nothing is known of them but their order, so none can be drawn, edited or generated.
    """

    name = "a list of tasks"

    def __init__(self, parts: Sequence[_Rows] = ()):
        self._parts = parts
        self._starts = np.cumsum([0, *map(len, parts)])
        self._fingerprints: dict[int, str] = {}

    def __len__(self) -> int:
        return int(self._starts[-1])

    def extended(self, tasks: Any) -> tuple["Tasks", Levels]:
        """These tasks and then `tasks`, and the levels of the new ones, with any `split`."""
        part, start = _rows_of(tasks), len(self)
        levels = Levels.of(np.arange(start, start + len(part)))
        if not len(part):
            return self, levels
        if (labels := part.splits()) is not None:
            levels = levels.with_info(split=splits_of(labels, "task {}".format))
        return Tasks([*self._parts, part]), levels

    def _split(self, levels: Levels) -> list[tuple[_Rows, list[int], Array]]:
        """Each part, with the rows of it that are wanted and their places among `levels`."""
        positions = levels.data.reshape(len(levels))
        owners = self._starts.searchsorted(positions, "right") - 1
        found = []
        for owner in sorted(set(owners.tolist())):
            places = np.flatnonzero(owners == owner)
            rows = positions[places] - self._starts[owner]
            found.append((self._parts[owner], rows.tolist(), places))
        return found

    def items(self, levels: Levels) -> list[Any]:
        if len(self._parts) == 1 and len(levels):
            return self._parts[0].items(levels.data[:, 0].tolist())
        found: list[Any] = [None] * len(levels)
        for part, rows, places in self._split(levels):
            for place, item in zip(places.tolist(), part.items(rows), strict=True):
                found[place] = item
        return found

    def features(self, levels: Levels, names: Sequence[str] | None = None) -> dict[str, Any]:
        """A table's columns, or the items themselves under no name. `Features` reads them."""
        if len(self._parts) == 1 and len(levels):
            return dict(self._parts[0].columns(levels.data[:, 0].tolist()))
        return {"": self.items(levels)}

    def metrics(self, levels: Levels) -> dict[str, Array]:
        return {"solvable": np.ones(len(levels), bool)}

    def identity(self) -> State:
        return {"space": "tasks"}

    def fingerprint(self, count: int) -> str:
        """A hash of the first `count` items, the same in every process and for any container."""
        if count not in self._fingerprints:
            digest = hashlib.sha256()
            for start in range(0, count, _HASHED_AT_ONCE):
                items = self.items(Levels.of(np.arange(start, min(start + _HASHED_AT_ONCE, count))))
                digest.update(_text_of(items).encode())
            self._fingerprints[count] = digest.hexdigest()
        return self._fingerprints[count]

    def has_fingerprint(self, count: int, fingerprint: str) -> bool:
        """Whether a stored `fingerprint` is that of the first `count` tasks."""
        return fingerprint == self.fingerprint(count)


def _text_of(items: list[Any]) -> str:
    try:
        return json.dumps(items, sort_keys=True, default=_described)
    except (TypeError, ValueError, RecursionError):  # keys that JSON lacks, or a cycle
        return ascii([_without_address(item) for item in items])


def _described(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(map(_without_address, value))
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "tobytes"):  # a picture
        return hashlib.sha256(value.tobytes()).hexdigest()
    if type(value).__repr__ is object.__repr__ and hasattr(value, "__dict__"):  # type: ignore[comparison-overlap]
        return [type(value).__name__, vars(value)]
    return _without_address(value)


def _without_address(value: Any) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
