"""A row for each level of a curriculum, with what is known of it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dred.core.levels import IdIndex, Levels
from dred.core.spaces import LevelSpace, space_of
from dred.curriculum.forecast import forecast
from dred.curriculum.lessons import Lessons
from dred.curriculum.parts import Parts
from dred.curriculum.rounds import encodable, heading
from dred.curriculum.shares import Shares
from dred.spaces.tasks import Tasks


def level_frame(parts: Parts, lessons: Lessons, shares: Shares | None) -> pd.DataFrame:
    """The data's levels, then those that the teacher has made and may draw now."""
    data, table, rounds = parts.data, lessons.table, lessons.rounds
    offered, chances = lessons.teacher.distribution()
    levels = data.levels.with_info(origin="dataset")
    if len(made := offered[data.index.find(offered.ids) < 0]):
        measured = {k: c for k, c in data.domain.metrics(made).items() if k in levels.info}
        made = made.with_info(**measured | {"origin": made.column("origin", "generated")})
        levels = Levels.concatenate([levels, made], fill=True) if len(levels) else made
    levels = levels.distinct()
    rounds.settle()
    index = IdIndex(levels.ids)
    visits, solved, returns = (table.column(k, levels.ids) for k in ("visits", "solved", "returns"))
    played = np.where(visits > 0, visits, np.nan)
    predicted = forecast(parts, lessons, shares, levels, parts.level_features)
    own = {
        "visits": visits.astype(np.int64),
        "predicted_success": predicted.get("solved", np.nan),
        "predicted_return": predicted["return"],
        "observed_success": solved / played if rounds.success.is_known else np.nan,
        "mean_return": np.nan if rounds.success.scores_only else returns / played,
        "probability": np.bincount(index.find(offered.ids), chances, len(levels)),
        "origin": levels.info["origin"],
        "level_id": levels.ids,
    }
    columns = {
        encodable(name) if isinstance(name, str) else name: _series(column)
        for name, column in _columns(space_of(data.domain), levels).items()
    }
    named = {heading(name, own, columns): column for name, column in columns.items()}
    return pd.DataFrame(named | own).set_axis(data.find(levels))


def _series(column: Any) -> pd.Series:
    try:
        return pd.Series(column)
    except UnicodeEncodeError:  # pandas's own kind of text cannot hold a lone surrogate
        return pd.Series(column, dtype=object)


def _columns(space: Any, levels: Levels) -> dict[Any, Any]:
    """The items' own columns, or the items as one; and those that travel with the levels."""
    columns: dict[Any, Any] = {}
    if isinstance(space, LevelSpace):
        items = space.items(levels)
        if all(isinstance(item, Mapping) for item in items):
            names = dict.fromkeys(name for item in items for name in item)
            columns = {name: [item.get(name) for item in items] for name in names}
        else:
            columns = {"item": items}
    if isinstance(space, Tasks):
        return columns
    for name, column in levels.info.items():
        is_default = name == "structure" and set(column) <= {"custom", ""}
        if not (name in ("origin", "depth", "split") or is_default):
            columns.setdefault(name, column if column.ndim == 1 else list(column))
    return columns
