"""What a curriculum expects of any levels, from its latest episodes, whatever its method."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from dred.core.levels import IdIndex, Levels
from dred.curriculum.lessons import Lessons
from dred.curriculum.parts import Parts
from dred.curriculum.predicting import Encoder, blended, by_level, fit_forest
from dred.curriculum.shares import Shares
from dred.spaces.features import Features
from dred.spaces.tasks import Tasks
from dred.support.errors import DredError
from dred.support.types import Array

_EPISODES = 2048  # older ones tell of an earlier agent
_FEWEST = 32
_DRIFT = 0.5  # the mean error that shows a changed agent, in deviations
_BATCH = 2**16
_Predict = Callable[[Array, Array], Array]
"""From levels' ids and features to their results."""


def predicted_frame(
    parts: Parts, lessons: Lessons, shares: Shares | None, items: Any
) -> pd.DataFrame:
    """`items` are what `levels=` takes, held-out rows included, or `Levels`."""
    features = copy(parts.level_features)
    if isinstance(items, Levels):
        levels = items
    else:
        if features.is_array:
            raise DredError(
                "these have no rows in the array of features: predict for levels that `sample` or "
                "`distribution` gave"
            )
        data, levels = parts.data.read(items)
        features.space = data.space
        if isinstance(data.space, Tasks):  # whose ids go by position, and not by what they hold
            lessons.rounds.settle()
            rows = data.index.find(np.unique(lessons.table.latest.ids[-_EPISODES:]))
            levels = data.space.matched(levels, data.levels[rows])
    frame = forecast(parts, lessons, shares, levels, features)
    if not len(lessons.table.latest.ids):
        raise DredError("there is nothing to predict from: report some episodes first")
    return frame.set_axis(items.index) if isinstance(items, pd.DataFrame) else frame


def forecast(
    parts: Parts, lessons: Lessons, shares: Shares | None, levels: Levels, features: Features
) -> pd.DataFrame:
    """A row for each level: its `return`, and `solved` where success is defined. NaN if unknown.

    A part of a mixture goes by its own episodes, since it may have its own scale and pace.
    """
    lessons.rounds.settle()
    table, success = lessons.table, lessons.rounds.success
    ids, returns, solved = (column[-_EPISODES:] for column in table.latest)
    names = ["return", "solved"] if success.is_known else ["return"]
    values = np.full((len(levels), len(names)), np.nan)
    rows, (made, is_made) = table.data.find(ids), table.levels(ids)
    order = np.concatenate([np.flatnonzero(rows >= 0), np.flatnonzero(is_made)])
    if success.scores_only or not (len(order) and len(levels)):
        return pd.DataFrame(values, columns=names)
    played = [part for part in (parts.data.levels[rows[rows >= 0]], made) if len(part)]
    encode = Encoder(features, Levels.concatenate(played, fill=True))
    known = np.concatenate([encode(part) for part in played])[np.argsort(order)]
    is_known = (rows >= 0) | is_made
    ids, results = ids[is_known], np.column_stack([returns, solved])[is_known, : len(names)]

    asked = np.array(shares.names_of(levels, features.space) if shares else [""] * len(levels))
    told = np.array([*shares.names, ""])[shares.find(table, ids)] if shares else ""
    for name in np.unique(asked):
        if not (own := np.full(len(ids), name == "") | (told == name)).any():
            continue
        # Failures often end first, so only whole batches of results are a fair sample.
        fewest = max(_FEWEST, int(2 * lessons.largest * own.mean()))
        predict = _of_todays_agent(ids[own], known[own], results[own], fewest)
        rows = np.flatnonzero(asked == name)
        for batch in np.array_split(rows, len(rows) // _BATCH + 1):
            values[batch] = predict(levels.ids[batch], encode(levels[batch]))
        values[rows] = values[rows].clip(results[own].min(0), results[own].max(0))
    return pd.DataFrame(values, columns=names)


def _of_todays_agent(ids: Array, features: Array, results: Array, fewest: int) -> _Predict:
    """A fit to the episodes, which are in order.

    If its errors on the last of them lean one way, the agent has changed. Then one fit is to the
    earlier ones, which may be all that is known of some levels, and another is to the change.
    """
    whole, count = _fitted(ids, features, results), len(ids)
    errors = results - whole(ids, features)
    while (count := count // 2) >= fewest:
        if (abs(errors[-count:].mean(0)) > _DRIFT * errors[-count:].std(0)).any():
            break
    else:
        return whole
    before = _fitted(ids[:-count], features[:-count], results[:-count])
    ids, features = ids[-count:], features[-count:]
    change = _of_todays_agent(ids, features, results[-count:] - before(ids, features), fewest)
    return lambda ids, features: before(ids, features) + change(ids, features)


def _fitted(ids: Array, features: Array, results: Array) -> _Predict:
    known, means = by_level(ids, features, results)
    forest = fit_forest(known, means, np.random.default_rng(0))
    distinct, visits = np.unique(ids, return_counts=True)
    index = IdIndex(distinct)

    def predict(ids: Array, features: Array) -> Array:
        own = index.find(ids)
        counts = (visits[own] * (own >= 0))[:, None]
        return blended(forest(features), means[own], counts, forest.trust)

    return predict
