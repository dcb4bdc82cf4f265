"""What is known of a level before it is played, as named columns."""

import hashlib
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from decimal import Decimal
from enum import Enum
from numbers import Number
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Bounded
from dred.core.spaces import LevelSpace, space_of
from dred.data.splits import spread
from dred.spaces.custom import Space
from dred.spaces.tasks import Tasks
from dred.spaces.text import text_features
from dred.support.components import suggestion
from dred.support.errors import DredError
from dred.support.types import Array

Chosen = Sequence[str] | Array | Callable[[Any], Any] | None
MOST_COLUMNS = 4096
_STUDIED, _MOST_CATEGORIES, _DEEPEST = 1024, 64, 3
_NAMES_A_ROW = re.compile(r"(.*[._ ])?(id|idx|index|uid|uuid|split)|unnamed: \d+", re.IGNORECASE)


class Features:
    """Called with levels, gives named [n] columns: numbers, switches, or categories as text.

    Args:
        chosen: names of columns, an array with a row for each task, or a function of an item. By
            default a table's numbers, switches and categories, and cheap features of any text.
        levels: those to train on. They must have the chosen names, and they decide which columns
            hold categories and which free text.
    """

    orders: Mapping[str, list[str]] = {}
    """The categories of each column that the user has put in order."""

    def __init__(self, domain: Any, chosen: Chosen = None, levels: Levels | None = None):
        self.space = space_of(domain)
        self._names: list[str] | None = None
        self._function: Callable[[Any], Any] | None = None
        self._rows: dict[str, Any] | None = None
        if callable(chosen):
            self._function = chosen
        elif (names := _names_in(chosen)) is not None:
            self._names = names
        elif chosen is not None:
            if not isinstance(self.space, Tasks):
                raise DredError(
                    "new levels would have no row of features: give names or a function"
                )
            self._rows = _table(chosen, len(self.space))
        self._prose = set[str]() if levels is None else self._study(levels)

    def extended(self, domain: Any, levels: Levels, rows: Any = None) -> "Features":
        """The features of a `domain` that has grown. These stay as they are.

        Args:
            levels: all that are now trained on, the earlier ones included.
            rows: the features of the added tasks, if features are an array.
        """
        grown = Features(domain, self._function or self._names)
        known = len(self.space) if isinstance(self.space, Tasks) else 0
        count = len(grown.space) - known if isinstance(grown.space, Tasks) else len(levels)
        if (rows is None) != (self._rows is None) and (count or rows is not None):
            raise DredError("add takes features= if, and only if, the curriculum's are an array")
        grown._rows, grown.orders = self._rows, self.orders
        if self._rows is not None and rows is not None:
            more = _table(rows, count)
            if list(more) != list(self._rows):
                raise DredError(f"features has {len(more)} columns, and had {len(self._rows)}")
            grown._rows = {name: np.append(old, more[name]) for name, old in self._rows.items()}
        if known:  # a few new tasks would be lost in a sample of all
            grown._study(levels[levels.data[:, 0] >= known])
        grown._prose = grown._study(levels)
        return grown

    @property
    def is_array(self) -> bool:
        return self._rows is not None

    @property
    def is_function(self) -> bool:
        return self._function is not None

    def identity(self, count: int) -> Any:
        """Plain JSON that differs when `features=` does. Of an array, the first `count` rows."""
        if self._rows is None:
            return "a function" if self._function else self._names and sorted(self._names)
        digest = hashlib.sha256()
        for name, column in self._rows.items():
            digest.update(name.encode())
            if column.dtype.kind not in "biuf":
                digest.update(repr(column[:count].tolist()).encode())
            elif "#" not in name:  # an encoder's own numbers differ a little between devices
                digest.update(column[:count].astype("<f8").tobytes())
        return f"an array {digest.hexdigest()[:16]}"

    def _study(self, levels: Levels) -> set[str]:
        """The columns of free text. Names that the levels lack are refused."""
        if isinstance(self.space, Space):
            levels = self.space.examples(levels)
        may_have_prose = isinstance(self.space, Tasks | Space) or self._function is not None
        if not (len(levels) and (may_have_prose or self._names)):
            return set()
        sample = levels[np.array(spread(len(levels), _STUDIED))]
        columns = self._columns(sample)
        for name in self._names or ():
            if not any(_is_within(other, name) for other, _ in columns):
                names = [*levels.info, *(key for key, _ in Features(self.space)._columns(sample))]
                hint = suggestion(name, names) if any(names) else ": the items have no columns"
                raise DredError(f"the levels have no feature {name}{hint}")
        most = min(_MOST_CATEGORIES, len(sample) / 2)
        texts = (pair for pair in columns if may_have_prose and pair[1].dtype == object)
        return {name for name, column in texts if len(set(column)) > most}

    def __call__(self, levels: Levels) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for name, column in self._columns(levels):
            if column.dtype == object and name in self._prose:
                parts = text_features(column.tolist())
                found |= {_joined(name, key): part for key, part in parts.items()}
            else:
                found[name or "value"] = column
        if len(found) > MOST_COLUMNS:
            raise DredError(f"the levels have over {MOST_COLUMNS:,} features: choose by features=")
        return found

    def _columns(self, levels: Levels) -> list[tuple[str, Array]]:
        if not len(levels):
            return []
        if self._rows is not None:
            return list(_flat("", {k: c[levels.data[:, 0]] for k, c in self._rows.items()}))
        space = self.space if isinstance(self.space, LevelSpace) else None
        if self._function is not None:
            return list(_flat("", {"": list(map(self._function, levels.bound(space).items))}))
        if isinstance(space, Tasks):
            own = space.features(levels, self._names)
        else:
            own = space.features(levels) if space else self._of_world(levels)
        if self._names is None:
            return [pair for pair in _flat("", own) if not _NAMES_A_ROW.fullmatch(pair[0])]
        own = levels.info | own
        if "" not in own:  # leave the other columns unread
            own = {k: c for k, c in own.items() if any(_is_within(n, k) for n in self._names)}
        return [p for p in _flat("", own) if any(_is_within(p[0], n) for n in self._names)]

    def _of_world(self, levels: Levels) -> dict[str, Array]:
        vectors = {"data": levels.data} if isinstance(self.space, Bounded) else {}
        return self.space.metrics(levels) | vectors

    def __getstate__(self) -> dict[str, Any]:
        """With a lambda too."""
        import cloudpickle

        return vars(self) | {"_function": cloudpickle.dumps(self._function)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        import cloudpickle

        vars(self).update(state, _function=cloudpickle.loads(state["_function"]))


def orders_in(table: Any) -> dict[str, list[str]]:
    """Of a DataFrame's ordered categoricals."""
    kinds = dict(table.dtypes) if hasattr(table, "iloc") and table.ndim == 2 else {}
    ordered = (name for name, kind in kinds.items() if getattr(kind, "ordered", False))
    return {str(name): list(map(str, kinds[name].categories)) for name in ordered}


def _names_in(chosen: Any) -> list[str] | None:
    """One name, or several, also as a set or as `frame.columns`."""
    if isinstance(chosen, str):
        return [chosen]
    is_column = getattr(chosen, "ndim", None) == 1 and not hasattr(chosen, "iloc")
    if (is_column or isinstance(chosen, Sequence | Set)) and all(
        isinstance(c, str) for c in chosen
    ):
        return sorted(chosen) if isinstance(chosen, Set) else list(map(str, chosen))
    return None


def _table(rows: Any, count: int) -> dict[str, Any]:
    if hasattr(rows, "columns"):
        columns = {str(name): np.asarray(rows[name]) for name in rows.columns}
    else:
        try:
            array = np.asarray(rows.cpu().detach() if hasattr(rows, "detach") else rows)
            array = array if array.dtype.kind in "biuf" else array.astype(np.float32)
        except (TypeError, ValueError):
            raise DredError("features should be names, an array of numbers or a function") from None
        array = array.reshape(len(array), -1) if array.ndim and array.size else np.zeros((0, 1))
        columns = {f"feature {number}": column for number, column in enumerate(array.T)}
    if (found := len(next(iter(columns.values()), ()))) != count:
        raise DredError(f"features has {found:,} rows, and there are {count:,} tasks")
    return columns


def _all(values: Any, kind: Any) -> bool:
    return all(issubclass(found, kind) for found in set(map(type, values)))


def _joined(name: str, part: object) -> str:
    return f"{name}.{part}" if name and part != "" else f"{name}{part}"


def _is_within(name: str, column: str) -> bool:
    return name == column or name.startswith(f"{column}.")


def _flat(name: str, columns: Mapping[Any, Any], depth: int = 0) -> Iterator[tuple[str, Array]]:
    for key, values in columns.items():
        yield from _read(_joined(name, key), values, depth)


def _read(name: str, values: Any, depth: int) -> Iterator[tuple[str, Array]]:
    """One column of anything, as columns of numbers or of text. What is missing is NaN or empty."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        if values.ndim == 1:
            yield name, values
        else:
            columns = values.reshape(len(values), -1).T
            yield from ((_joined(name, place), column) for place, column in enumerate(columns))
        return
    values = values.tolist() if hasattr(values, "tolist") else list(values)
    if not _all(values, str):
        values = [None if _is_missing(value) else value for value in values]
    present = [value for value in values if value is not None]
    if not present or depth > _DEEPEST:
        return
    if _all(present, Number | np.bool_):
        numbers = [np.nan if v is None else min(max(v.real, -1e300), 1e300) for v in values]
        yield name, np.array(numbers, np.float64)
    elif any(isinstance(value, str) for value in present):
        yield name, np.array(["" if v is None else str(v) for v in values], object)
    elif _all(present, Mapping):
        rows = [value if isinstance(value, Mapping) else {} for value in values]
        keys = dict.fromkeys(key for row in rows for key in row)
        yield from _flat(name, {key: [row.get(key) for row in rows] for key in keys}, depth + 1)
    elif all(map(_is_list, present)):
        yield from _read_lists(name, [[] if v is None else v for v in values], depth + 1)
    else:
        yield from _read(name, [_fields(value) for value in values], depth + 1)


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | Decimal):
        return math.isnan(value)
    return type(value).__name__ in ("NAType", "NaTType")  # pandas's, which may not be loaded


def _is_list(value: Any) -> bool:
    axes = getattr(value, "ndim", None)
    return isinstance(value, list | tuple) or (isinstance(axes, int) and axes > 0)


def _read_lists(name: str, rows: list[Any], depth: int) -> Iterator[tuple[str, Array]]:
    if any(len(row) and isinstance(row[0], Mapping) and "content" in row[0] for row in rows):
        turns = ([t.get("content") if isinstance(t, Mapping) else t for t in row] for row in rows)
        said = [" ".join(map(str, contents)) for contents in turns]
        yield name, np.array(said, object)
        return
    sizes = np.array(list(map(len, rows)))
    yield _joined(name, "size"), sizes
    try:
        array = np.asarray(rows)
    except (ValueError, TypeError, RuntimeError):  # they are ragged, or tensors out of reach
        array = np.array([None])
    if array.dtype.kind in "biuf":
        yield from _read(name, array, depth) if array[0].size <= MOST_COLUMNS // 2 else ()
    else:
        places = range(min(sizes.max(), 32))
        yield from _flat(
            name, {i: [r[i] if i < len(r) else None for r in rows] for i in places}, depth
        )


def _fields(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, type | FunctionType | ModuleType):
        return value.__name__
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "tobytes"):  # a picture, whose attributes vary with Pillow's version
        return None
    fields = getattr(value, "__dict__", {})
    return {key: item for key, item in fields.items() if not key.startswith("_")} or None
