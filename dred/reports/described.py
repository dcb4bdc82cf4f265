"""Any table of episodes as a table of levels: what describes each, and how it went on average."""

import math
import re
from keyword import iskeyword
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dred.reports.regions import FEWEST, is_number
from dred.reports.saved import is_baseline
from dred.support.errors import DredError
from dred.support.types import Array

_ID = re.compile(
    r"(.*[._ ])?(id|idx|index|uid|uuid|seed)|(?-i:.*[a-z]I[dD])|unnamed: \d+"
    r"|xpid|checkpoint|run|episode|trial",
    re.IGNORECASE,
)
_TURN = re.compile(  # ids that may number a simulator's slots, or runs or episodes, and not levels
    r"(env|worker|slot)[._ ]?(id|idx|index)|(.*[._ ])?seed|xpid|checkpoint"
    r"|(run|episode|trial)([._ ]?(id|idx|index))?",
    re.IGNORECASE,
)
_OUTCOME = re.compile(
    r"((episode|episodic|ep|total|mean|final|is|n|num|completion|response)[._ ])?"
    r"(returns?|rewards?|scores?|solved|success|correct|failed|outcome|regret|lengths?|len|steps"
    r"|timesteps|tokens|duration|done|terminated|truncated|timeout)|last_[xy]|rewards?/.*",
    re.IGNORECASE,
)
_PLAYER = re.compile(r"method|algo(rithm)?|agent|policy|model", re.IGNORECASE)
_CATEGORIES = ("string", "boolean", "categorical", "mixed", "mixed-integer")
_MOST_COLUMNS = 1000
_FEW, _LONGEST_NAME = 64, 60  # categories, and the characters of one
_STRAY = 0.02  # of the rows, as where two suites share a few levels
_FEWEST_SAMPLED, _SPARSE = 40, 20


class Described(NamedTuple):
    """A row for each level.

    Attributes:
        columns: what may define a region.
        results: each level's mean `outcome`, over its number of `episodes`.
        notes: what was left out or taken together, and why.
        unused: the table's other columns.
    """

    columns: pd.DataFrame
    outcome: str
    results: Array
    episodes: Array
    notes: list[str]
    unused: list[Any]


def described(table: pd.DataFrame) -> Described:
    if not table.columns.is_unique or isinstance(table.columns, pd.MultiIndex):
        raise DredError("results has two columns of one name, or two rows of names")
    if named := [name for name in table.index.names if name is not None and name not in table]:
        table = table.reset_index(named)
    outcome, results = _outcome(table := table[~is_baseline(table)])
    notes = []
    if (is_missing := np.isnan(results)).any():
        notes.append(f"{is_missing.sum():,} episodes with no {outcome} are left out")
        table, results = table[~is_missing], results[~is_missing]
    if several := [name for name in ("xpid", "checkpoint") if _varies(table.get(name))]:
        notes.append(f"the rows of every {' and '.join(several)} are taken together")
    names, ids = _kinds(table)
    levels = _levels(table, names, ids)
    names += [name for name in ids if _groups_levels(table[name], levels)]
    if odd := [name for name in names if not _can_be_queried(table, name)]:
        notes.append(f"DataFrame.query cannot name the columns {odd!r:.80}: rename them")
        names = [name for name in names if name not in odd]
    if loose := [name for name in names if not _is_fixed(table[name], levels)]:
        notes.append(
            f"{loose!r:.80} differ between rows that are taken as one level, so they define no "
            "region. To tell those rows apart, give them different values of level_id"
        )
    if not (names := [name for name in names if name not in loose]):
        reason = notes[-1] if odd or loose else "ids, outcomes and free text do not count"
        raise DredError(f"results has no column that tells its levels apart: {reason}")
    episodes = np.bincount(levels)
    means = np.bincount(levels, results) / episodes
    unused = [name for name in table if name not in (*names, "return", "solved", "level_id")]
    return Described(table[names].iloc[_firsts(levels)], outcome, means, episodes, notes, unused)


def _varies(column: pd.Series | None) -> bool:
    return column is not None and column.nunique() > 1


def spelled(name: Any) -> str:
    """A column's name in `DataFrame.query`."""
    text = str(name)
    return text if text.isidentifier() and not iskeyword(text) else f"`{text.replace('`', '``')}`"


def _can_be_queried(table: pd.DataFrame, name: Any) -> bool:
    """Which names it can read differs between versions of pandas."""
    try:
        return isinstance(table.iloc[:1][[name]].eval(f"{spelled(name)}.isna()"), pd.Series)
    except (SyntaxError, NameError, ValueError, AttributeError):
        return False


def _outcome(table: pd.DataFrame) -> tuple[str, Array]:
    """The return; or `solved`, if no returns differ."""
    found = {}
    for name in ("return", "solved"):
        if name in table and table[name].notna().any():
            numbers = pd.to_numeric(table[name], errors="coerce").astype(float)
            fits = np.isfinite(numbers) if name == "return" else numbers.between(0, 1)
            if len(bad := table[name][~fits].dropna()):
                words = "a finite number" if name == "return" else "a number from 0 to 1"
                raise DredError(
                    f"results has {name}={bad.tolist()[0]!r:.40}, which should be {words}"
                )
            found[name] = numbers.to_numpy()
            if numbers.max() > numbers.min():
                return name, found[name]
    if not found:
        raise DredError("results needs rows with a column return or solved")
    return next(iter(found.items()))


def _kinds(table: pd.DataFrame) -> tuple[list[Any], list[Any]]:
    """The columns of numbers and categories that vary; and those of ids and free text."""
    if len(table.columns) > _MOST_COLUMNS:
        raise DredError(f"results has over {_MOST_COLUMNS:,} columns: choose some of them")
    names, ids = list[Any](), list[Any]()
    for name, column in table.items():
        if _OUTCOME.fullmatch(str(name)) or not column.count():
            continue
        if is_number(column):
            varies = column.min() < column.max() or column.count() < len(column)
            is_text = False
        elif _holds_categories(column):
            counts = column.value_counts(dropna=False)
            varies = counts.iloc[0] < len(column)
            is_text = counts.iloc[0] < 2 * FEWEST or (counts > 0).sum() > _FEW or _is_prose(column)
        else:
            continue
        if varies:
            (ids if is_text or _ID.fullmatch(str(name)) else names).append(name)
    return names, ids


def _is_prose(column: pd.Series) -> bool:
    return bool(column.iloc[:1000].astype(object).map(str).map(len).median() > _LONGEST_NAME)


def _groups_levels(column: pd.Series, levels: Array) -> bool:
    """Whether what looked like an id is one of many categories, each with enough levels."""
    if _ID.fullmatch(str(column.name)) or _is_prose(column):
        return False
    return bool(2 * FEWEST * column.nunique() <= levels.max() + 1)


def _holds_categories(column: pd.Series) -> bool:
    """Values that a query can spell, and not lists or dates."""
    if (kind := pd.api.types.infer_dtype(column)) not in _CATEGORIES:
        return False
    values = column.cat.categories if kind == "categorical" else column.dropna()
    plain = str | int | float | np.number | np.bool_
    return kind in _CATEGORIES[:2] or all(issubclass(k, plain) for k in set(map(type, values)))


def _levels(table: pd.DataFrame, names: list[Any], ids: list[Any]) -> Array:
    """Each row's level, numbered from 0: by `level_id`, or another id, or else by its values.

    Equal rows are one level only if chance would not repeat them. In a small grid of settings,
    each row is a level of its own.
    """
    if "level_id" in table:
        return _numbered(table["level_id"])
    # A level is the same level whichever method played it.
    names = [name for name in names if not _PLAYER.fullmatch(str(name))] or names
    found, columns = [np.arange(len(table))], [table[name] for name in names]
    found += [_numbered(table[name]) for name in ids if _names_levels(table[name], columns)]
    if names:
        levels = _numbered(pd.util.hash_pandas_object(table[names], index=False))
        if _FEWEST_SAMPLED <= (distinct := int(levels.max()) + 1) < len(table):
            firsts = table[names].iloc[_firsts(levels)]
            is_sampled = any(_is_sampled(firsts[name]) for name in names)
            if is_sampled or _grid_size(firsts) > _SPARSE * distinct:
                found.append(levels)
    return min(found, key=np.max)


def _names_levels(ids: pd.Series, columns: list[pd.Series]) -> bool:
    """Whether the rows with one id are of one level, to judge by the other `columns`."""
    levels = _numbered(ids)
    if columns and all(_is_fixed(column, levels) for column in columns):
        return True
    if levels.max() + 1 < _FEWEST_SAMPLED or _groups_levels(ids, np.arange(len(ids))):
        return False
    # Among many ids, a column that never strays is no accident, and those that do are outcomes.
    # But a slot may keep its terrain through many levels, so there most columns must agree.
    kept = sum(_is_fixed(column, levels, 0) for column in columns)
    return not columns or kept > (len(columns) / 2 if _TURN.fullmatch(str(ids.name)) else 0)


def _grid_size(levels: pd.DataFrame) -> int:
    """How many levels their values could make. Branches, each with its own blanks, add up."""
    branches = _numbered(pd.util.hash_pandas_object(levels.isna(), index=False))
    if FEWEST * (branches.max() + 1) > len(levels):  # such blanks are scattered
        branches[:] = 0
    return sum(map(math.prod, levels.groupby(branches).nunique(dropna=False).to_numpy().tolist()))


def _is_sampled(column: pd.Series) -> bool:
    """Whether it has more fractions than a grid of settings would."""
    values = column.dropna().unique() if is_number(column) else ()
    return sum(float(value) % 1 > 0 for value in values) >= _FEWEST_SAMPLED


def _numbered(column: pd.Series) -> Array:
    """A row with no id is a level of its own."""
    codes, known = pd.factorize(column)
    return np.where(codes < 0, len(known) - 1 + np.cumsum(codes < 0), codes)


def _firsts(levels: Array) -> Array:
    return np.unique(levels, return_index=True)[1]


def _is_fixed(column: pd.Series, levels: Array, stray: float = _STRAY) -> bool:
    if levels.max() + 1 == len(levels):
        return True
    codes, some = pd.factorize(column)[0], np.zeros(levels.max() + 1, np.intp)
    some[levels] = codes
    return bool(np.mean(codes != some[levels]) <= stray)
