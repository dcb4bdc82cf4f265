"""Fitting a judge to a user's table, and judging a table with one."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dred.instructions.clips import NOTHING, Clips, read_clips, split_by_game, without
from dred.instructions.judge import ABOUT, JudgeSettings, Kind, Members, load_judge
from dred.support.components import pick
from dred.support.errors import DredError, first_line
from dred.support.files import refuse_existing, write_text
from dred.support.folders import publishing
from dred.support.messages import say
from dred.support.tables import csv_text
from dred.support.types import Config, Count, Fraction, Natural, Seed

_JUDGED = ("instruction", "actions")
# Neither a code such as 007, nor a whole number that a float would round.
_PLAIN_NUMBER = re.compile(r"([-+]?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d{1,2})?)?", re.ASCII)


@dataclass(frozen=True)
class _Settings:
    data: Path
    out: Path
    model: Kind
    members: Members
    encoder: str
    actions: Count | None
    no_op: Natural | None
    validation_games: Fraction
    test_games: Fraction
    seed: Seed
    save_repo: str | None
    overwrite: bool


def fit_table(config: Config) -> pd.DataFrame:
    """Write the judge that a config like `conf/fit_reward.yaml` asks for; return its measures."""
    from dred.instructions.fitting import Fitting, fit, measure, pairs

    asked, settings = pick(_Settings, config), pick(Fitting, config)
    refuse_existing(asked.out / ABOUT, asked.overwrite)
    clips = read_clips(asked.data, ("game", "clip", *_JUDGED))[1]
    if (seen := int(clips.actions.max()) + 1) > (kinds := asked.actions or seen):
        raise DredError(f"{asked.data} has action {seen - 1}, which is not below actions={kinds}")
    clips = Clips(clips.sentences, without(clips.actions, asked.no_op), clips.games, clips.clips)
    if (idle := clips.actions[:, 0] == NOTHING).any():
        say(f"{idle.sum():,} rows hold only action {asked.no_op}, the no-op, and are not used")
    rng = np.random.default_rng(asked.seed)
    train, *held = split_by_game(clips[~idle], (asked.validation_games, asked.test_games), rng)
    splits, parts = [[train, held[0]]], dict(zip(("validation", "test"), held, strict=True))
    if asked.members > 1:
        del parts["validation"]  # later members learn from these games
        rest = clips[~idle & ~np.isin(clips.games, parts["test"].games)]
        share = len(set(held[0].games)) / len(set(rest.games))
        splits += [split_by_game(rest, [share], rng) for _ in range(asked.members - 1)]
    about = JudgeSettings(
        kind=asked.model,
        encoder=asked.encoder,
        actions=kinds,
        no_op=asked.no_op,
        members=asked.members,
    )
    judge = fit(about, splits, settings, asked.seed)
    rows, examples = [], []
    for name, part in parts.items():
        shown, fits = pairs(part, rng)
        counts = {"split": name, "games": len(set(part.games)), "pairs": len(shown)}
        rows.append(counts | measure(judge, shown, fits))
        texts = [" ".join(map(str, row[row != NOTHING])) for row in shown.actions]
        columns = {"game": shown.games, "instruction": shown.sentences, "actions": texts}
        examples.append(pd.DataFrame({"split": name, **columns, "fits": fits.astype(int)}))
    with publishing(asked.out, lambda _: False) as new:
        judge.save(new)
        write_text(new / "measures.csv", csv_text(pd.DataFrame(rows)))
        write_text(new / "examples.csv", csv_text(pd.concat(examples)))
    if asked.save_repo:
        _upload(asked.out, asked.save_repo)
    return pd.DataFrame(rows)


def _upload(folder: Path, repo: str) -> None:
    """The judge alone, in a private repository: its examples quote the data."""
    from huggingface_hub import HfApi

    try:
        made = HfApi().create_repo(repo, private=True, exist_ok=True)
        HfApi().upload_folder(repo_id=made.repo_id, folder_path=folder, allow_patterns="judge.*")
    except Exception as error:  # the hub's and its HTTP client's have no common base
        raise DredError(f"{folder} is saved, but was not uploaded: {first_line(error)}") from error


def judge_table(data: Path, model: Path, out: Path | None) -> pd.DataFrame:
    """The rows of `data` with their `relatedness`. In `out`, numbers keep their spelling."""
    frame, clips = read_clips(data, _JUDGED)
    if "relatedness" in frame.columns.str.lower():
        raise DredError(f"{data} has a column relatedness already: rename it, so that it is kept")
    chances = load_judge(model).chances(list(clips.sentences), clips.actions)
    frame["relatedness"] = (1 - chances[:, 0].astype(float)).clip(0, 1).round(6)
    if out:
        write_text(out, csv_text(frame))
    for place, name in enumerate(frame.columns[:-1]):
        cells = frame.iloc[:, place]
        if name.lower() not in _JUDGED and any(cells) and all(map(_PLAIN_NUMBER.fullmatch, cells)):
            frame.isetitem(place, cells.replace("", "nan").astype(_number_type(cells)))
    return frame


def _number_type(cells: "pd.Series[str]") -> type:
    return int if all(cell.lstrip("+-").isdigit() for cell in cells) else float
