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
from dred.spaces.features import Features
from dred.spaces.tasks import Tasks
from dred.support.errors import DredError
from dred.support.types import Array

_EPISODES = 2048  # older ones tell of an earlier agent
_FEWEST = 64
_DRIFT = 0.5  # the latest quarter's mean error that shows a changed agent, in deviations
_BATCH = 2**16
_Predict = Callable[[Array, Array], Array]
"""From levels' ids and features to their results."""


def predicted_frame(parts: Parts, lessons: Lessons, items: Any) -> pd.DataFrame:
    """`items` are what `levels=` takes, held-out rows included, or `Levels`."""
    features = copy(parts.level_features)
    if not isinstance(items, Levels):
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
    frame = forecast(parts, lessons, items if isinstance(items, Levels) else levels, features)
    if not len(lessons.table.latest.ids):
        raise DredError("there is nothing to predict from: report some episodes first")
    return frame.set_axis(items.index) if isinstance(items, pd.DataFrame) else frame


def forecast(parts: Parts, lessons: Lessons, levels: Levels, features: Features) -> pd.DataFrame:
    """A row for each level: its `return`, and `solved` where success is defined. NaN if unknown."""
    lessons.rounds.settle()
    table, success = lessons.table, lessons.rounds.success
    ids, returns, solved = (column[-_EPISODES:] for column in table.latest)
    names = ["return", "solved"] if success.is_known else ["return"]
    rows, (made, is_made) = table.data.find(ids), table.levels(ids)
    order = np.concatenate([np.flatnonzero(rows >= 0), np.flatnonzero(is_made)])
    if success.scores_only or not (len(order) and len(levels)):
        return pd.DataFrame(np.nan, range(len(levels)), names)
    played = [part for part in (parts.data.levels[rows[rows >= 0]], made) if len(part)]
    encode = Encoder(features, Levels.concatenate(played, fill=True))
    in_turn = np.argsort(order)
    known = np.concatenate([encode(part) for part in played])[in_turn]
    ids, results = ids[order[in_turn]], np.column_stack([returns, solved])[order[in_turn]]
    predict = _of_todays_agent(ids, known, results[:, : len(names)])
    batches = (levels[start : start + _BATCH] for start in range(0, len(levels), _BATCH))
    values = np.concatenate([predict(batch.ids, encode(batch)) for batch in batches])
    return pd.DataFrame(values, columns=names)


def _of_todays_agent(ids: Array, features: Array, results: Array) -> _Predict:
    """From episodes in their order. The older half goes, for as long as the latest defy the fit."""
    while True:
        predict = _fitted(ids, features, results)
        errors = (results - predict(ids, features))[:, 0]
        if len(ids) <= _FEWEST or abs(errors[-len(ids) // 4 :].mean()) <= _DRIFT * errors.std():
            return predict
        ids, features, results = (rows[len(rows) // 2 :] for rows in (ids, features, results))


def _fitted(ids: Array, features: Array, results: Array) -> _Predict:
    known, means = by_level(ids, features, results)
    forest = fit_forest(known, means, np.random.default_rng(0))
    distinct, visits = np.unique(ids, return_counts=True)

    def predict(ids: Array, features: Array) -> Array:
        own = IdIndex(distinct).find(ids)
        counts = (visits[own] * (own >= 0))[:, None]
        values = blended(forest(features), means[own], counts, forest.trust)
        return values.clip(results.min(0), results.max(0))

    return predict
