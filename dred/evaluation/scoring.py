"""Playing suites of levels, a row of results for each episode."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from dred.core.levels import Levels
from dred.core.playing import Moment, endings, play_out
from dred.core.success import are_flags
from dred.evaluation.agents import Agent
from dred.support.random import children, named_seed
from dred.support.threads import in_parallel
from dred.support.types import Array, Count, Seed

ENDINGS = ("outcome", "last_x", "last_y")


@dataclass(frozen=True)
class EvalSettings:
    """How an agent is tested. `batch_size` and `threads` change the speed, not the results."""

    episodes: Count = 1
    seed: Seed = 0
    batch_size: Count = 2048
    threads: Count = 1

    def seeds(self, levels: Levels, episode: int) -> Array:
        """A level gets the same seed wherever it stands, and for every agent.

        Copies of a level differ in their `trial` column.
        """
        numbered = levels.column("trial", 0)
        trials = numbered << 32 if numbered.dtype.kind == "i" else 0
        return children(levels.ids ^ trials ^ named_seed("evaluation", self.seed), episode)


def play_levels(
    agent: Agent, levels: Levels, settings: EvalSettings, first_episode: int = 0, ends: bool = False
) -> dict[str, Array]:
    """`return`, `solved`, `length` and `judged`, each [levels, episodes]; with `ends`, `ENDINGS`.

    `judged` is true for some if anything says what a success is.
    """
    numbers = range(first_episode, first_episode + settings.episodes)
    seeds = np.stack([settings.seeds(levels, number) for number in numbers], 1).ravel()
    returns, judged = np.zeros(len(seeds)), np.zeros(len(seeds), bool)
    solved, lengths = np.zeros((2, len(seeds)), np.int64)
    last = [np.zeros(len(seeds), kind) for kind in (object, int, int)] if ends else []

    def note(rows: Array, moment: Moment) -> None:
        if (over := moment.live & (moment.outcome.terminated | moment.outcome.truncated)).any():
            for column, found in zip(last, endings(agent.domain, moment), strict=True):
                column[rows[moment.episodes[over]]] = found[over]

    def play(share: Array) -> None:
        for start in range(0, len(share), settings.batch_size):
            rows = share[start : start + settings.batch_size]
            chosen, watch = levels[rows // settings.episodes], partial(note, rows) if ends else None
            found = play_out(agent.domain, agent.policy, chosen, seeds[rows], watch)
            returns[rows], solved[rows], lengths[rows] = found.returns, found.solved, found.lengths
            judged[rows] = found.judged

    workers = max(1, min(settings.threads, len(seeds) // 1024))
    in_parallel(play, [np.arange(worker, len(seeds), workers) for worker in range(workers)])
    columns = {"return": returns, "solved": solved, "length": lengths, "judged": judged}
    columns |= dict(zip(ENDINGS, last, strict=False))
    return {name: column.reshape(len(levels), -1) for name, column in columns.items()}


def episode_tables(
    agent: Agent, suites: dict[str, Levels], settings: EvalSettings
) -> list[pd.DataFrame]:
    """One for each suite. `solved` is empty if nothing in any of them says what a success is."""
    tables = [_table(agent, name, levels, settings) for name, levels in suites.items()]
    is_judged = np.concatenate([table.pop("judged") for table in tables]).any()
    if is_judged:
        return tables
    if not are_flags(np.concatenate([table["return"] for table in tables])):
        return [table.assign(solved=np.nan) for table in tables]
    for table in tables:
        table["solved"] = table["return"].astype(np.int64)
        table.loc[(table["solved"] == 1) & (table["outcome"] == "ended"), "outcome"] = "goal"
    return tables


def episode_table(agent: Agent, suite: str, levels: Levels, settings: EvalSettings) -> pd.DataFrame:
    return episode_tables(agent, {suite: levels}, settings)[0]


def _table(agent: Agent, suite: str, levels: Levels, settings: EvalSettings) -> pd.DataFrame:
    played = play_levels(agent, levels, settings, ends=True)
    table = pd.DataFrame(
        {
            "xpid": agent.name,
            "checkpoint": agent.checkpoint,
            "dataset": suite,
            "split": levels.column("split", "train").repeat(settings.episodes),
            "level_id": levels.ids.repeat(settings.episodes),
            "structure": levels.column("structure", "custom").repeat(settings.episodes),
            "episode": np.tile(np.arange(settings.episodes), len(levels)),
            **{name: column.ravel() for name, column in played.items()},
        }
    )
    places = table[list(ENDINGS[1:])].astype("Int64")
    return table.assign(**places.mask(places < 0))


def summarise(episodes: pd.DataFrame) -> pd.DataFrame:
    groups = episodes.groupby(["xpid", "checkpoint", "dataset"], sort=False)
    counts = groups.size().rename("episodes")
    return pd.concat([counts, groups[["return", "solved", "length"]].mean()], axis=1).reset_index()
