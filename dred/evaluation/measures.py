"""The paper's measures of an agent and its curriculum."""

import math

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Gridded
from dred.evaluation.agents import Agent
from dred.evaluation.scoring import Exam, play_levels
from dred.grids.stats import jensen_shannon, tile_distance_table
from dred.support.types import Array, Stats

# Larger sets of levels are represented by a sample of this size.
_MOST_LEVELS = 8192


def mean_returns(agent: Agent, levels: Levels, exam: Exam, first_episode: int = 0) -> Array:
    return play_levels(agent, levels, exam, first_episode)["return"].mean(1)


def gaps(agent: Agent, train: Levels, test: Levels, exam: Exam) -> Stats:
    """GenGap; and if the agent has a curriculum, ShiftGap and (for grids) JSD."""

    def expected_return(levels: Levels, chances: Array) -> float:
        return float(mean_returns(agent, levels, exam) @ chances)

    training = _sampled(train)
    on_train = expected_return(*training)
    found = {"gen_gap": on_train - expected_return(*_sampled(test))}
    if agent.curriculum is None or not len(agent.curriculum[0]):
        return found
    taught = _sampled(*agent.curriculum)
    found["shift_gap"] = expected_return(*taught) - on_train
    if isinstance(agent.domain, Gridded):
        schema = agent.domain.grid
        found["jsd"] = jensen_shannon(
            *(tile_distance_table(schema, levels.data, p) for levels, p in (taught, training))
        )
    return found


def _sampled(levels: Levels, chances: Array | None = None) -> tuple[Levels, Array]:
    if chances is None:
        chances = np.full(len(levels), 1 / len(levels))
    if len(levels) <= _MOST_LEVELS:
        return levels, chances
    rows = np.searchsorted(np.cumsum(chances), (np.arange(_MOST_LEVELS) + 0.5) / _MOST_LEVELS)
    return levels[rows], np.full(_MOST_LEVELS, 1 / _MOST_LEVELS)


def cvar(choosing: Array, measuring: Array, alpha: float) -> float:
    """The mean of `measuring` over the share `alpha` of levels that are worst in `choosing`.

    Choosing and measuring on the same episodes would count bad luck as a bad level.
    """
    count = max(1, math.ceil(round(alpha * len(choosing), 9)))
    return float(measuring[np.argsort(choosing, kind="stable")[:count]].mean())


def agent_cvar(agent: Agent, levels: Levels, exam: Exam, alpha: float) -> float:
    return cvar(
        mean_returns(agent, levels, exam),
        mean_returns(agent, levels, exam, exam.episodes),
        alpha,
    )
