"""What a run leaves for a report, under any trainer: its history, scores and some levels."""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BaseModel, ValidationError

from dred.core.spaces import Identified
from dred.curriculum.rounds import OWN
from dred.support.errors import DredError, first_line
from dred.support.files import check_version, checksum, read_json, read_text
from dred.support.folders import RECORD, latest

FORMAT_VERSION = 1
ABOUT = "dred_run.json"
MEASURES = ("gen_gap", "shift_gap", "jsd", "mutual_information", "cvar")
_GUARD = re.compile(r"^'(?=[-=+@\t\r])")  # what `csv_text` puts before a formula


def _without_module(name: str) -> str:
    """Gymnasium's `module:Id` only says what to import before it makes `Id`."""
    return name.rpartition(":")[2]


class SavedMoment(BaseModel):
    title: str
    pictures: list[str]
    """PNG files, in base 64."""
    texts: list[str]


class Worst(BaseModel):
    """A level as an agent left it, and a language model's turns on it: each asked, and said."""

    picture: str
    caption: str
    turns: list[tuple[str, str]]


class Feature(BaseModel):
    """Its `mean` in the reference, and how far it moved from that, in standard deviations."""

    mean: float | None
    shift: float


class About(BaseModel):
    """What `dred_run.json` holds.

    Attributes:
        space: the environment's name, or else the level space's.
        has_agent: `dred train` made the run, so a report can load its agent and score it.
        reference: a name for the data, or for the random levels that stand in for them.
        shown: by their columns in the history, the features that moved most.
        draws: the ids of a few levels, by their places among those drawn to learn on.
        measures: those that came with the scores, from `evaluate(measures=True)`.
    """

    format_version: int = FORMAT_VERSION
    method: str
    seed: int
    space: Annotated[str, AfterValidator(_without_module)]
    has_scores: bool
    has_agent: bool = False
    reference: str = "the data"
    knows_waste: bool = False
    shown: dict[str, Feature]
    moments: list[SavedMoment] = []
    draws: dict[int, int] = {}
    measures: dict[str, float] = {}


@dataclass
class StoredRun:
    """A run as a report sees it.

    Attributes:
        scores: a row for each episode, or for each mean of several.
        levels: by `level_id`, what describes the levels, where the scores do not.
        log: the `logs.csv` of `dred train`.
        measures: a row for each of its checkpoints.
    """

    name: str
    about: About
    history: pd.DataFrame = field(default_factory=pd.DataFrame)
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    levels: pd.DataFrame | None = None
    log: pd.DataFrame = field(default_factory=pd.DataFrame)
    measures: pd.DataFrame = field(default_factory=pd.DataFrame)
    worst: list[Worst] = field(default_factory=list)


def space_name(domain: Any) -> str:
    """Runs are compared with those that have the same."""
    known = domain.identity() if isinstance(domain, Identified) else {}
    return _without_module(str(known.get("env") or known.get("space") or domain.name))


def as_frame(given: Any, name: str) -> pd.DataFrame:
    """A dict of single values is one row."""
    try:
        is_one_row = isinstance(given, dict) and not any(map(np.ndim, given.values()))
        if isinstance(given, pd.DataFrame):  # with its `attrs`
            return given
        return pd.DataFrame([given] if is_one_row else given)
    except (TypeError, ValueError) as error:
        raise DredError(f"{name} should be a table, and is a {type(given).__name__}") from error


def checked_scores(scores: pd.DataFrame, source: object) -> pd.DataFrame:
    """With `solved`, `return` and `steps` as numbers, as far as it has them."""
    if not scores.columns.is_unique:
        raise DredError(f"{source} has two columns of one name")
    named = [name for name in scores.index.names if name is not None and name not in scores]
    scores = (scores.reset_index(named) if named else scores).reset_index(drop=True)
    if "solved" in scores and scores["solved"].isna().all():  # nothing says what a success is
        scores = scores.drop(columns="solved")
    if not len(scores) or not {"solved", "return"} & set(scores):
        raise DredError(f"{source} needs rows with a column solved or return, or both")
    wanted = {
        "solved": (0, 1, "a number from 0 to 1"),
        "return": (-np.inf, np.inf, "a finite number"),
        "steps": (0, np.inf, "a number from 0"),
    }
    for name, (least, most, words) in wanted.items():
        if name in scores:
            numbers = pd.to_numeric(scores[name], errors="coerce").astype(float)
            fits = numbers.between(least, most) & np.isfinite(numbers)
            if name == "solved" and "return" in scores:
                fits |= scores[name].isna()
            if not fits.all():
                value = scores[name][~fits].tolist()[0]
                raise DredError(f"{source} has {name}={value!r:.40}, which should be {words}")
            scores[name] = numbers
    agents = scores[~is_baseline(scores)].filter(["xpid", "checkpoint"])
    if not len(agents.index):
        raise DredError(f"{source} has only the baselines' rows")
    if "steps" not in scores and (agents.nunique() > 1).any():
        raise DredError(f"{source} has several agents' rows: save each apart, or add their steps")
    return scores


def is_baseline(scores: pd.DataFrame) -> pd.Series:
    """The rows that `dred.evaluate` adds with `baselines=True`."""
    marks = scores.reindex(columns=["xpid", "checkpoint"]).astype(object)
    return marks["xpid"].notna() & marks["checkpoint"].isin(["baseline"])


def is_saved(folder: Path) -> bool:
    return latest(folder, ABOUT).exists()


def read_saved(folder: Path) -> StoredRun:
    about = read_about(folder)
    run = StoredRun(folder.name or folder.resolve().name, about, read_history(folder))
    if about.measures:
        run.measures = pd.DataFrame([about.measures]).assign(checkpoint="model")
    if about.has_scores:
        path, texts = _file(folder, "scores.csv"), ["dataset", "split", "structure"]
        run.scores = checked_scores(_table(path, dict.fromkeys(texts, str)), path)
    return run


def from_log(name: str, log: pd.DataFrame) -> StoredRun:
    """A run of `dred train` that has no history, with as much of one as its log holds."""
    metrics = log.filter(regex="^level_").rename(columns=lambda key: key.removeprefix("level_"))
    metrics = metrics.drop(columns=list(OWN), errors="ignore")
    history = log.reindex(columns=list(OWN)).join(metrics)
    history["steps"] = log["train_steps"] + log["scoring_steps"]
    history["episodes"] = history["episodes"].cumsum()
    shown = {key: Feature(mean=None, shift=0) for key in metrics}
    about = About(method="", seed=0, space="", has_scores=False, has_agent=True, shown=shown)
    return StoredRun(name, about, history)


def read_about(folder: Path) -> About:
    content = read_json(_file(folder, ABOUT))
    check_version(folder / ABOUT, content.get("format_version"), FORMAT_VERSION)
    try:
        return About.model_validate(content)
    except ValidationError as error:
        key = error.errors()[0]["loc"][0]
        raise DredError(f"{folder / ABOUT} is damaged: {key} is missing or bad") from None


def read_history(folder: Path) -> pd.DataFrame:
    history = _table(path := _file(folder, "history.csv"), float)
    if missing := [name for name in OWN if name not in history]:
        raise DredError(f"{path} is damaged: it has no column {missing[0]}")
    return history


def _file(folder: Path, name: str) -> Path:
    """Unless it leads out of the folder, or was changed since it was saved."""
    path, record = latest(folder, name), latest(folder, RECORD)
    if not path.resolve().is_relative_to(folder.resolve()):
        raise DredError(f"{path} is a link out of its run: put the file in its place")
    if record.exists() and not (path.is_file() and checksum(path) == read_json(record).get(name)):
        raise DredError(f"{folder} is not as it was saved: save the run again, in a new folder")
    return path


def _table(path: Path, kinds: Any) -> pd.DataFrame:
    text = io.StringIO(read_text(path))
    try:
        table = pd.read_csv(
            text, dtype=kinds, keep_default_na=False, na_values="", low_memory=False
        )
    except ValueError as error:
        raise DredError(f"{path} is damaged: {first_line(error)}") from error
    return table.rename(columns=lambda name: _GUARD.sub("", name)).replace(_GUARD, "", regex=True)
