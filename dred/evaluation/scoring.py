"""Playing suites of levels, a row of results for each episode."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dred.core.levels import Levels
from dred.core.playing import play_out
from dred.core.random import children, named_seed
from dred.core.threads import in_parallel
from dred.core.types import Array, Count, Seed
from dred.evaluation.agents import Agent


@dataclass(frozen=True)
class Protocol:
    """How an agent is tested. `batch_size` and `threads` change the speed, not the results."""

    episodes: Count = 1
    seed: Seed = 0
    batch_size: Count = 2048
    threads: Count = 1

    def seeds(self, levels: Levels, episode: int) -> Array:
        """A level gets the same seed wherever it stands, and for every agent."""
        return children(levels.ids ^ named_seed("evaluation", self.seed), episode)


def play_levels(
    agent: Agent, levels: Levels, protocol: Protocol, first_episode: int = 0
) -> dict[str, Array]:
    """`return`, `solved` and `length`, each [levels, episodes]."""
    numbers = range(first_episode, first_episode + protocol.episodes)
    seeds = np.stack([protocol.seeds(levels, number) for number in numbers], 1).ravel()
    returns, solved, lengths = (
        np.zeros(len(seeds)),
        np.zeros(len(seeds), np.int64),
        np.zeros(len(seeds), np.int64),
    )

    def play(share: Array) -> None:
        for start in range(0, len(share), protocol.batch_size):
            rows = share[start : start + protocol.batch_size]
            found = play_out(
                agent.domain, agent.policy, levels[rows // protocol.episodes], seeds[rows]
            )
            returns[rows], solved[rows], lengths[rows] = found.returns, found.solved, found.lengths

    workers = max(1, min(protocol.threads, len(seeds) // 1024))
    in_parallel(play, [np.arange(worker, len(seeds), workers) for worker in range(workers)])
    columns = {"return": returns, "solved": solved, "length": lengths}
    return {name: column.reshape(len(levels), -1) for name, column in columns.items()}


def episode_table(agent: Agent, suite: str, levels: Levels, protocol: Protocol) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "xpid": agent.name,
            "checkpoint": agent.checkpoint,
            "dataset": suite,
            "split": levels.column("split", "train").repeat(protocol.episodes),
            "level_id": levels.ids.repeat(protocol.episodes),
            "structure": levels.column("structure", "custom").repeat(protocol.episodes),
            "episode": np.tile(np.arange(protocol.episodes), len(levels)),
            **{
                name: column.ravel()
                for name, column in play_levels(agent, levels, protocol).items()
            },
        }
    )


def summarise(episodes: pd.DataFrame) -> pd.DataFrame:
    groups = episodes.groupby(["xpid", "checkpoint", "dataset"], sort=False)
    counts = groups.size().rename("episodes")
    return pd.concat([counts, groups[["return", "solved", "length"]].mean()], axis=1).reset_index()
