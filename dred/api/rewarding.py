"""Fitting a judge of instructions, judging a table, and shaping a student's reward."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dred.api.calls import calling
from dred.api.workspace import Workspace
from dred.config.catalog import path_of
from dred.config.jobs import Job, compose
from dred.core.deeds import DEEDS, IDLE, Acting
from dred.core.levels import Levels
from dred.core.protocols import Domain, Student
from dred.nn.devices import tuned
from dred.rewards import synthetic
from dred.rewards.clips import NOTHING, Clips, read_clips, split_by_game, without
from dred.rewards.judge import ABOUT, About, Kind, load_judge
from dred.rewards.shaping import Rules, Shaper
from dred.rewards.simulator import ShapedSimulator
from dred.students.ppo import PPOStudent
from dred.support.components import call, checked, pick
from dred.support.errors import DredError, first_line
from dred.support.files import fingerprint, locked, refuse_existing, refuse_input, write_text
from dred.support.folders import publishing
from dred.support.messages import say
from dred.support.tables import csv_text
from dred.support.types import Count, Fraction, Natural, Seed

_COLUMNS = ("game", "clip", "instruction", "actions")
_SYNTHETIC_CLIPS, _SYNTHETIC_EPOCHS, _MOST_REMEMBERED = 6000, 16, 100_000


class FittedReward(NamedTuple):
    """A judge's folder, and its measures on the validation and the test games."""

    path: Path
    measures: pd.DataFrame


@dataclass(frozen=True)
class _Fit:
    data: Path
    out: Path
    model: Kind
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
    from dred.rewards.fitting import Fitting, fit, measure, pairs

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
    about = About(kind=asked.model, encoder=asked.encoder, actions=kinds, no_op=asked.no_op)
    judge = fit(about, train, held[0], settings, asked.seed)
    rows, examples = [], []
    for name, part in zip(("validation", "test"), held, strict=True):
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


class _Instructor:
    """A level's own `instruction` column; or the `instruction` given; or else a synthetic one."""

    def __init__(
        self, domain: Domain, instruction: str | None, wording: synthetic.Wording, shuffled: bool
    ):
        self.domain, self.instruction = domain, instruction or ""
        self.wording, self.shuffled = wording, shuffled
        self.made: dict[int, str] = {}

    def __call__(self, levels: Levels) -> list[str]:
        texts = [text or self.instruction for text in levels.column("instruction", "").tolist()]
        if all(texts):
            return texts
        if not isinstance(self.domain, Acting):
            raise DredError(
                "a level has no `instruction` column: add one, or set reward.instruction"
            )
        if len(self.made) > _MOST_REMEMBERED:
            self.made.clear()
        new = levels[[level not in self.made for level in levels.ids.tolist()]].distinct()
        if len(new):
            made = synthetic.instructions(self.domain, new, self.wording, self.shuffled)
            self.made.update(zip(new.ids.tolist(), made, strict=True))
        return [
            text or self.made[level] for text, level in zip(texts, levels.ids.tolist(), strict=True)
        ]


def _synthetic_judge(workspace: Workspace, kind: Kind, encoder: str) -> Path:
    from dred.rewards.fitting import Fitting, fit

    domain, recipe = workspace.domain, [kind, encoder, _SYNTHETIC_CLIPS, _SYNTHETIC_EPOCHS]
    if not isinstance(domain, Acting):
        raise DredError(f"{domain.name} has no synthetic clips: set reward.model to a fitted judge")
    name = f"judge-{domain.name}-{fingerprint(recipe)[:10]}"
    folder = path_of(workspace.config, "pretrained_root") / "local" / name
    with locked(folder):
        if not (folder / ABOUT).exists():
            say(f"Fitting the judge {folder} to synthetic clips")
            rng = np.random.default_rng(0)
            clips = synthetic.clips(domain.sized((15, 15)), _SYNTHETIC_CLIPS, rng)
            about = About(kind=kind, encoder=encoder, actions=len(DEEDS), no_op=IDLE)
            settings = Fitting(_SYNTHETIC_EPOCHS, batch_size=24, lr=2e-3, exact=True)
            train, valid = split_by_game(clips, [0.1], rng)
            fit(about, train, valid, settings, seed=0).save(folder)
    return folder


def shape_rewards(workspace: Workspace, student: Student) -> None:
    """Have `student` train under the config's `reward`."""
    domain = workspace.domain
    if not isinstance(student, PPOStudent) or domain.spaces.continuous or domain.spaces.agents > 1:
        raise DredError("reward=instructions needs the PPO student, one agent and discrete actions")
    config = dict(workspace.config["reward"])
    own = {key: config.pop(key, None) for key in ("instruction", "wording", "shuffled")}
    instructor = call(_Instructor, own, "reward", {"domain": lambda: domain})
    folder, kind, encoder = (
        checked(config.pop(key, None), hint, f"reward.{key}")
        for key, hint in (("model", Path | None), ("kind", Kind), ("encoder", str))
    )
    grid = isinstance(domain, Acting)
    defaults = {"order": "in_turn", "interval": 1, "window": synthetic.SPAN} if grid else {}
    given = {key: value for key, value in config.items() if value is not None}
    rules = checked(defaults | given | {"gamma": student.assessor.gamma}, Rules, "reward")
    judge = load_judge(folder or _synthetic_judge(workspace, kind, encoder))
    if judge.about.actions < (kinds := len(DEEDS) if grid else domain.spaces.actions):
        raise DredError(
            f"{folder} knows {judge.about.actions} actions, and {domain.name} has {kinds}: fit it "
            f"with actions={kinds}"
        )
    shaper = Shaper(judge, rules, student.num_envs, judge.about.no_op)
    simulator = ShapedSimulator(domain, student.simulator, shaper, instructor)
    student.learn_in(simulator, simulator.stats)
