"""The paper's measures of an agent and its curriculum."""

from collections.abc import Mapping

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Gridded
from dred.evaluation.agents import Agent
from dred.evaluation.scoring import EvalSettings, play_levels
from dred.evaluation.tails import worst
from dred.grids.stats import jensen_shannon, tile_distance_table
from dred.support.types import Array, Stats

# Larger sets of levels are represented by a sample of this size.
_MOST_LEVELS = 8192


def mean_returns(
    agent: Agent, levels: Levels, settings: EvalSettings, first_episode: int = 0
) -> Array:
    return play_levels(agent, levels, settings, first_episode)["return"].mean(1)


def gaps(
    agent: Agent,
    train: Levels,
    test: Levels,
    settings: EvalSettings,
    most: int = _MOST_LEVELS,
    known: Mapping[int, float] | None = None,
) -> Stats:
    """GenGap; and if the agent has a curriculum, ShiftGap and (for grids) JSD.

    `known` holds the agent's mean returns, by id, on levels that need not be played again.
    """
    returns = dict(known or {})

    def expected_return(levels: Levels, chances: Array) -> float:
        new = levels[[level not in returns for level in levels.ids.tolist()]].distinct()
        if len(new):
            returns.update(zip(new.ids.tolist(), mean_returns(agent, new, settings), strict=True))
        return float(np.array([returns[level] for level in levels.ids.tolist()]) @ chances)

    training = _sampled(train, None, most)
    on_train = expected_return(*training)
    found = {"gen_gap": on_train - expected_return(*_sampled(test, None, most))}
    if agent.curriculum is None or not len(agent.curriculum[0]):
        return found
    taught = _sampled(*agent.curriculum, most)
    found["shift_gap"] = expected_return(*taught) - on_train
    if isinstance(agent.domain, Gridded):
        schema = agent.domain.grid
        found["jsd"] = jensen_shannon(
            *(tile_distance_table(schema, levels.data, p) for levels, p in (taught, training))
        )
    return found


def _sampled(levels: Levels, chances: Array | None, most: int) -> tuple[Levels, Array]:
    if chances is None:
        chances = np.full(len(levels), 1 / len(levels))
    if len(levels) <= most:
        return levels, chances
    rows = np.searchsorted(np.cumsum(chances), (np.arange(most) + 0.5) / most)
    rows, counts = np.unique(rows, return_counts=True)
    return levels[rows], counts / most


def agent_cvar(
    agent: Agent,
    levels: Levels,
    settings: EvalSettings,
    alpha: float,
    known: Mapping[int, float] | None = None,
) -> float:
    if known is not None and known.keys() >= set(levels.ids.tolist()):
        choosing = np.array([known[level] for level in levels.ids.tolist()])
    else:
        choosing = mean_returns(agent, levels, settings)
    return float(
        mean_returns(agent, levels[worst(choosing, alpha)], settings, settings.episodes).mean()
    )
