"""The containers that a user's tasks come in: sequences, files, DataFrames and datasets."""

import hashlib
import json
import operator
import re
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise, repeat
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.data.splits import labels_in, spread
from dred.data.tables import with_named_index
from dred.data.task_files import read_tasks
from dred.support.errors import DredError

Names = Sequence[str] | None
Labels = Mapping[str, Sequence[Any]]
_PROBED, _PROBED_FOR_SPLITS, _DEEPEST = 16, 1024, 8
_CHANGED = (
    "levels has changed since it was given, so its positions now name other tasks: shuffle or "
    "edit a copy, and let a position give the same task each time"
)
_MEDIA = "bytes: binary, path: string"  # how a dataset stores a picture, a sound or a film


class Rows:
    """Anything with a length and positions. Its items are read when they are wanted."""

    def __init__(self, tasks: Any):
        self.tasks, self._count = tasks, len(tasks)
        self._probed = spread(len(self), _PROBED)
        self._given = self._probe()

    def __len__(self) -> int:
        return self._count

    def items(self, rows: list[int]) -> list[Any]:
        """For a trainer."""
        return list(map(_native, self.as_given(rows)))

    def as_given(self, rows: list[int]) -> list[Any]:
        """The items, without what a trainer has since written in them."""
        return [self.tasks[row] for row in rows]

    def columns(self, rows: list[int], names: Names) -> Mapping[str, Any]:
        """At least those in `names`. The items of a sequence are one column with no name."""
        return {"": self.tasks[rows] if isinstance(self.tasks, np.ndarray) else self.as_given(rows)}

    def labels(self) -> Labels:
        """The columns of splits. A few items tell if there are any, as reading may be slow."""
        if fields := getattr(getattr(self.tasks, "dtype", None), "names", None):
            return labels_in({name: self.tasks[name].tolist() for name in fields})
        has_some = labels_in({"": self.as_given(self._probed)})
        return labels_in({"": self.as_given(list(range(len(self))))}) if has_some else {}

    def check(self) -> None:
        """Refuse a container in which a position now holds another task."""
        if len(self.tasks) < len(self) or self._has_moved(self._probe()):
            raise DredError(_CHANGED)

    def _has_moved(self, probe: Any) -> bool:
        return bool(probe != self._given)

    def _probe(self) -> Any:
        return hashlib.sha256(text_of(self.as_given(self._probed)).encode()).digest()


class _List(Rows):
    """The user's own objects are handed out, so each is copied before that, to know it by."""

    def __init__(self, tasks: Any):
        self.tasks, self._count, self._list = list(tasks), len(tasks), tasks
        self._copies: dict[int, tuple[Any, Any]] = {}
        """Each task that was handed out and its copy, by its `id`."""

    def items(self, rows: list[int]) -> list[Any]:
        self._check(rows)
        items = [self.tasks[row] for row in rows]
        for item in items:
            if id(item) not in self._copies and (copy := _copied(item)) is not item:
                self._copies[id(item)] = item, copy
        return items

    def as_given(self, rows: list[int]) -> list[Any]:
        tasks, copies = [self.tasks[row] for row in rows], self._copies
        return [copies[id(task)][1] if id(task) in copies else task for task in tasks]

    def labels(self) -> Labels:
        return labels_in({"": self.tasks})

    def check(self) -> None:
        self._check(np.flatnonzero(list(map(operator.is_not, self.tasks, self._list))).tolist())

    def _check(self, rows: list[int]) -> None:
        if len(self._list) < len(self) or any(
            self._list[row] is not self.tasks[row]
            and text_of([self._list[row]]) != text_of(self.as_given([row]))
            for row in rows
        ):
            raise DredError(_CHANGED)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In another process an object has another `id`."""
        vars(self).update(state, _copies={id(pair[0]): pair for pair in state["_copies"].values()})


class _File(_List):
    """A file's rows are nobody else's, so it is the copies that are handed out."""

    def items(self, rows: list[int]) -> list[Any]:
        return list(map(_copied, self.as_given(rows)))


def _is_of(feature: str, column: str) -> bool:
    return feature == column or feature.startswith(f"{column}.")


def _native(value: Any) -> Any:
    """NumPy's numbers as Python's, since `env.reset(seed=)` and `json` take no others."""
    return value.item() if isinstance(value, np.generic) and value.dtype.kind in "biuf" else value


def _copied(value: Any, depth: int = 0) -> Any:
    """Of dicts and lists, and of a task that is a plain object. No code of the user's runs."""
    kind: Any = type(value)
    if depth > _DEEPEST or kind is str:
        return value
    if kind is dict:
        return {key: _copied(item, depth + 1) for key, item in value.items()}
    if kind is list or kind is tuple:
        return kind(_copied(item, depth + 1) for item in value)
    is_plain = kind.__new__ is object.__new__ and hasattr(value, "__dict__")
    if depth or not is_plain or hasattr(kind, "__del__") or getattr(kind, "__slots__", 0):
        return value
    copy = object.__new__(kind)
    vars(copy).update(vars(value))
    return copy


class _Frame(Rows):
    def __init__(self, frame: Any):
        self._frame = with_named_index(frame).copy(deep=False)
        names = self._frame.columns
        if len(frame) and not len(names):
            raise DredError("the table has no columns")
        if not names.is_unique:
            raise DredError(f"the table has two columns called {names[names.duplicated()][0]}")
        self.arrays = {name: column.array for name, column in self._frame.items()}
        super().__init__(frame)

    def items(self, rows: list[int]) -> list[Any]:
        given = self.as_given(rows)
        return [{name: _native(cell) for name, cell in _copied(row).items()} for row in given]

    def as_given(self, rows: list[int]) -> list[Any]:
        columns = [array.take(rows).tolist() for array in self.arrays.values()]
        return [dict(zip(self.arrays, row, strict=True)) for row in zip(*columns, strict=True)]

    def columns(self, rows: list[int], names: Names) -> Mapping[str, Any]:
        taken = np.array(rows, np.int64)
        return {str(name): np.asarray(array.take(taken)) for name, array in self.arrays.items()}

    def labels(self) -> Labels:
        probed = spread(len(self), _PROBED_FOR_SPLITS)
        some = {name: array.take(probed).tolist() for name, array in self.arrays.items()}
        return labels_in({name: self.arrays[name].tolist() for name in _labelled(some)})

    def _probe(self) -> Any:
        rows = with_named_index(self.tasks.iloc[self._probed])
        cells = {name: rows[name].tolist() for name in self.arrays if name in rows}
        return {name: [text_of([cell]) for cell in column] for name, column in cells.items()}

    def _has_moved(self, probe: Any) -> bool:
        """Another order shows in most columns. An edit to one leaves the positions right."""
        varied = [name for name in probe if len(set(self._given[name])) > 1]
        return 2 * sum(probe[name] != self._given[name] for name in varied) > len(varied)


class _Dataset(Rows):
    """A Hugging Face `Dataset`, known by its stored rows: a transform may differ at each call."""

    def __init__(self, dataset: Any):
        self._count, self._stored = len(dataset), dataset.with_format("arrow")
        form = dataset.format
        self._is_transformed = form["type"] == "custom"
        shown = dataset.column_names if form["output_all_columns"] else form["columns"]
        is_table = form["type"] in ("arrow", "pandas", "polars")
        self.tasks = dataset.with_format(None, shown) if is_table else dataset
        self._media = {f.name for f in dataset.features.arrow_schema if _MEDIA in str(f.type)}
        self._names = [name for name in shown if name not in self._media]
        self._plain = self._stored.with_format(None, self._names)

    def items(self, rows: list[int]) -> list[Any]:
        return self.tasks.__getitems__(rows)  # far quicker than one by one

    def as_given(self, rows: list[int]) -> list[Any]:
        span = range(rows[0], rows[0] + len(rows)) if rows else None
        table = self._stored[span if span and rows == list(span) else rows]  # a range is one slice
        found = _records(table.column_names, table.columns)
        for row in found if self._media else ():
            row |= {name: _undecoded(row[name]) for name in self._media}
        return found

    def columns(self, rows: list[int], names: Names) -> Mapping[str, Any]:
        """Pictures have no features, so they are decoded only if a transform may need them."""
        are_stored = names and all(name.partition(".")[0] in self._names for name in names)
        if self._is_transformed and not (self._media and are_stored):
            return self.tasks[rows]
        wanted = [c for c in self._names if not names or any(_is_of(n, c) for n in names)]
        is_all = len(wanted) in (0, len(self._names))
        plain = self._plain if is_all else self._stored.with_format(None, wanted)
        return plain[rows] if self._names else {}

    def labels(self) -> Labels:
        """Without decoding, which leaves a `ClassLabel` as numbers."""
        found: dict[str, Sequence[Any]] = {}
        probed = spread(len(self), _PROBED)
        for column in _labelled(self._stored[probed].to_pydict()):
            flat = self._stored.select_columns([column]).flatten()
            for name in _labelled(flat[probed].to_pydict()):
                cells = flat.select_columns([name])[:][name].to_pylist()
                classes = dict(enumerate(getattr(flat.features[name], "names", ())))
                found |= labels_in({name: list(map(classes.get, cells)) if classes else cells})
        return found

    def check(self) -> None:
        """Its rows cannot be changed in place."""


def _records(names: list[str], columns: list[Any]) -> list[Any]:
    rows = zip(*map(_cells, columns), strict=True)
    return list(map(dict, map(zip, repeat(names), rows)))


def _cells(array: Any) -> list[Any]:
    """Arrow's `to_pylist`, which goes cell by cell, a column at a time."""
    from pyarrow import ArrowException, ChunkedArray, types

    kind = array.type
    if isinstance(array, ChunkedArray):
        with suppress(ArrowException):  # one array holds at most 2 GB
            return _cells(array.combine_chunks())
    elif not array.null_count:
        if types.is_struct(kind) and kind.num_fields:
            return _records([field.name for field in kind], array.flatten())
        if types.is_list(kind):
            items, ends = _cells(array.flatten()), array.offsets.to_numpy()
            return [items[start:stop] for start, stop in pairwise((ends - ends[0]).tolist())]
        if types.is_string(kind) or types.is_integer(kind):
            return list(array.to_numpy(zero_copy_only=False).tolist())
    return list(array.to_pylist())


def _labelled(columns: Mapping[str, Any]) -> list[str]:
    return [name for name, cells in columns.items() if labels_in({name: cells})]


def _undecoded(value: Any) -> Any:
    """A picture by its bytes, or else by its file's name, since its folder may move."""
    if isinstance(value, list):
        return list(map(_undecoded, value))
    if not isinstance(value, dict):
        return value
    if value.keys() != {"bytes", "path"}:
        return {key: _undecoded(item) for key, item in value.items()}
    if value["bytes"] is None:
        return PureWindowsPath(value["path"] or "").name
    return hashlib.sha256(value["bytes"]).hexdigest()


def _is_a(value: Any, module: str, name: str) -> bool:
    """Without importing a library that the user has not."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def rows_of(tasks: Any) -> Rows:
    if isinstance(tasks, str | PathLike):
        return _File(read_tasks(Path(tasks).expanduser()))
    if _is_a(tasks, "pandas", "DataFrame"):
        return _Frame(tasks)
    if _is_a(tasks, "datasets", "Dataset"):
        return _Dataset(tasks)
    if _is_a(tasks, "pandas", "Series"):
        tasks = tasks.array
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
    axes = getattr(tasks, "ndim", None)
    if axes == 0 or not (hasattr(tasks, "__len__") and hasattr(tasks, "__getitem__")):
        raise DredError(
            f"levels is a {type(tasks).__name__}, which has no positions: give a list, a table "
            "or a file"
        )
    holds_objects = axes == 1 and str(getattr(tasks, "dtype", None)) == "object"
    return _List(tasks) if type(tasks) in (list, tuple, deque) or holds_objects else Rows(tasks)


def text_of(items: list[Any]) -> str:
    """The same in every process. Stored states hold hashes of it: never change it."""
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
