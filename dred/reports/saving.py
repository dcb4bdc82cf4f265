"""Writing a curriculum's history, and its user's scores, as the files of a run."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dred.reports.saved import (
    ABOUT,
    MEASURES,
    About,
    Feature,
    SavedMoment,
    as_frame,
    checked_scores,
    is_saved,
    read_about,
    read_history,
    space_name,
)
from dred.reports.watching import Watched
from dred.support.errors import DredError
from dred.support.files import write_text
from dred.support.folders import publishing
from dred.support.pictures import png_text
from dred.support.tables import csv_text


def save_run(
    folder: Path, watched: Watched, scores: Any, method: str, seed: int, resumed_at: float
) -> None:
    """`resumed_at` counts the episodes of the state that the curriculum loaded, or is infinite."""
    if not (isinstance(method, str) and method.strip() and method.isprintable()):
        raise DredError(f"bad value label={method!r:.40}: give the method a name on one line")
    if watched.is_empty:
        raise DredError("there is nothing to save yet: sample some levels, and report on them")
    if scores is not None:
        scores = checked_scores(as_frame(scores, "scores"), "scores")
        if "steps" in watched.reference and "steps" in scores and "level_steps" not in scores:
            raise DredError(
                "the levels have a column steps, which in scores is the time of training: give "
                "theirs as level_steps"
            )
        if "steps" in scores and _are_lengths(scores):
            raise DredError(
                "in scores, steps is the time of training, and only its last rows count. These "
                "look like the lengths of episodes: call the column length"
            )
    if folder.exists() and not folder.is_dir():
        raise DredError(f"{folder} is a file: give a folder for this run")
    if is_saved(folder):
        old = read_about(folder)
        if (old.method, old.seed) != (method, seed) or old.has_agent:
            raise DredError(
                f"{folder} holds {old.method} with seed {old.seed}"
                f"{', from dred train' * old.has_agent}: choose another folder"
            )
        if not _is_same_run(old, read_history(folder), watched, resumed_at):
            raise DredError(
                f"{folder} holds another run of {method} with seed {seed}, which was longer or "
                "had other levels or results: choose another folder, or delete that one"
            )
        if scores is None and old.has_scores:
            raise DredError(f"{folder} holds scores, which this would delete: give scores= again")
    with publishing(folder, lambda _: False) as new:
        for name, text in run_files(watched, method, seed, scores).items():
            write_text(new / name, text)


def run_files(
    watched: Watched,
    method: str,
    seed: int,
    scores: pd.DataFrame | None = None,
    has_agent: bool = False,
) -> dict[str, str]:
    """The text of each file, in the order of writing."""
    moments = [
        SavedMoment(title=title, pictures=list(map(png_text, pictures)), texts=texts)
        for title, pictures, texts in watched.moments()
    ]
    about = About(
        method=method,
        seed=seed,
        space=space_name(watched.data.domain),
        has_scores=scores is not None,
        has_agent=has_agent,
        reference=watched.reference_name,
        knows_waste=watched.knows_waste,
        shown=_shown(watched),
        moments=moments,
        draws=_draws(watched),
        measures={} if scores is None else _measures(scores),
    )
    files = {"history.csv": csv_text(pd.DataFrame(watched.record.columns()))}
    files |= {} if scores is None else {"scores.csv": csv_text(scores)}
    return files | {ABOUT: about.model_dump_json(indent=2) + "\n"}


def _are_lengths(scores: pd.DataFrame) -> bool:
    """Moments of evaluation lie apart, have about as many rows, or are in order in each suite."""
    counts = scores["steps"].value_counts().sort_index()
    suites = scores["steps"].groupby(scores.get("dataset", np.zeros(len(scores))), dropna=False)
    are_dense = (np.diff(counts.index) == 1).any()
    return bool(are_dense and counts.nunique() > 2 and not suites.is_monotonic_increasing.all())


def _measures(scores: pd.DataFrame) -> dict[str, float]:
    """Those that `evaluate` attached, if they are of one agent."""
    given = scores.attrs.get("measures")
    own = given[0] if isinstance(given, list) and len(given) == 1 else {}
    return {name: own[name] for name in MEASURES if name in own and np.isfinite(own[name])}


def _draws(watched: Watched, before: float = np.inf) -> dict[int, int]:
    """Those at 0 and at powers of two, which a longer run of the same curriculum keeps longest."""
    numbers, times = watched.drawn.info["number"], watched.drawn.info["episodes"]
    kept = (numbers & (numbers - 1) == 0) & (times < before)
    return dict(zip(numbers[kept].tolist(), watched.drawn.ids[kept].tolist(), strict=True))


def _is_same_run(old: About, history: pd.DataFrame, watched: Watched, until: float) -> bool:
    """Whether this run has drawn the levels of the old one, and had its returns.

    A run that was resumed may go another way after the `until` episodes of its state.
    """
    if watched.record.episodes < min(until, history["episodes"].max()):
        return False
    draws = _draws(watched, until)
    if any(draws.get(place, level) != level for place, level in old.draws.items()):
        return False
    now = pd.DataFrame(watched.record.columns())
    both = pd.concat([_earned(history), _earned(now)], axis=1, join="inner")
    first, second = both[both.index <= until].to_numpy().T
    rounding = 1e-9 * np.abs(first).max(initial=0)
    return old.space == space_name(watched.data.domain) and np.allclose(first, second, 0, rounding)


def _earned(history: pd.DataFrame) -> pd.Series:
    """The sum of the returns, by the number of episodes until then."""
    history = history.drop_duplicates("episodes").set_index("episodes")
    return (history["mean_return"].fillna(0) * np.diff(history.index, prepend=0)).cumsum()


def _shown(watched: Watched) -> dict[str, Feature]:
    record, found = watched.record, {}
    for name in watched.shown:
        usual, shift = pd.Series(watched.reference.get(name, np.nan)), watched.shift(name)
        if known := record.categories.get(name):
            means = {known[text]: (usual == text).mean() for text in watched.categories(name)}
        else:
            means = {name: usual.mean()}
        for key, mean in means.items():
            mean = float(mean) if np.isfinite(mean) else None
            found[record.heading(key)] = Feature(mean=mean, shift=shift)
    return found
