"""Fitting a judge of instructions, and judging a table with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dred.api.calls import calling
from dred.config.catalog import path_of
from dred.config.jobs import Job, compose
from dred.instructions.clips import NOTHING, Clips, read_clips, split_by_game, without
from dred.instructions.judge import ABOUT, About, Kind, Members, load_judge
from dred.nn.devices import tuned
from dred.support.components import checked, pick
from dred.support.errors import DredError, first_line
from dred.support.files import refuse_existing, refuse_input, write_text
from dred.support.folders import publishing
from dred.support.messages import say
from dred.support.tables import csv_text
from dred.support.types import Count, Fraction, Natural, Seed

_COLUMNS = ("game", "clip", "instruction", "actions")


class FittedReward(NamedTuple):
    """A judge's folder, and its measures on the games that it did not learn from."""

    path: Path
    measures: pd.DataFrame


@dataclass(frozen=True)
class _Fit:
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


def fit_reward(*, overrides: Sequence[str] = (), **settings: Any) -> FittedReward:
    """Fit a judge to a table of clips, as `dred fit_reward` does."""
    return fit_reward_job(compose("fit_reward", overrides, **settings))


@calling()
@tuned()
def fit_reward_job(job: Job) -> FittedReward:
    from dred.instructions.fitting import Fitting, fit, measure, pairs

    asked, settings = pick(_Fit, job.config), pick(Fitting, job.config)
    refuse_existing(asked.out / ABOUT, asked.overwrite)
    clips = read_clips(asked.data, _COLUMNS)[1]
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
    about = About(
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
    return FittedReward(asked.out, pd.DataFrame(rows))


def _upload(folder: Path, repo: str) -> None:
    """The judge alone, in a private repository: its examples quote the data."""
    from huggingface_hub import HfApi

    try:
        made = HfApi().create_repo(repo, private=True, exist_ok=True)
        HfApi().upload_folder(repo_id=made.repo_id, folder_path=folder, allow_patterns="judge.*")
    except Exception as error:  # the hub's and its HTTP client's have no common base
        raise DredError(f"{folder} is saved, but was not uploaded: {first_line(error)}") from error


def judge(*, overrides: Sequence[str] = (), **settings: Any) -> pd.DataFrame:
    """A table's rows with their `relatedness`. It writes only to a given `out`."""
    job = compose("judge", overrides, **settings)
    return judge_job(job, write="out" in job.typed)


@calling()
@tuned()
def judge_job(job: Job, write: bool = True) -> pd.DataFrame:
    data, out = path_of(job.config, "data"), path_of(job.config, "out")
    if write:
        if out.suffix.lower() != ".csv":
            raise DredError(f"bad value out={out}: end it in .csv")
        refuse_input(out, data)
        refuse_existing(out, checked(job.config["overwrite"], bool, "overwrite"))
    frame, clips = read_clips(data, _COLUMNS[2:])
    chances = load_judge(path_of(job.config, "model")).chances(list(clips.sentences), clips.actions)
    frame["relatedness"] = (1 - chances[:, 0].astype(float)).clip(0, 1).round(6)
    if write:
        write_text(out, csv_text(frame))
    return frame
