"""From what the frontier teacher predicts of some levels to the chances of drawing them."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dred.core.levels import Levels
from dred.curriculum.candidates import Proposer
from dred.curriculum.outcomes import Measure
from dred.support.types import Array

if TYPE_CHECKING:
    from dred.curriculum.methods import Frontier

_TINY = 1e-300  # what is left of a weight under the strongest pull
_PLATEAU = 0.8  # levels with this share of the greatest variance are all as good
_SOLVED_RESERVE = 0.2  # what a solved level weighs in the reserve; an unsolved one weighs 1 more
_MASTERED = 0.8  # the solved rate on the data at which no other levels are needed
_LAST_STRETCH = 0.2  # the share of the budget over which training returns to the data


class Candidates(NamedTuple):
    """The levels that one fit weighs: the window's, then those like the data, then those unlike.

    Attributes:
        data: the first of them, which are the window's, or with no data what stands in for those.
        made: all but the window's.
        features: [all of them, width].
        in_window: how many are the window's.
        like_data: how many are the window's or like them.
        all_data: how many levels the data have, in the window and beyond it.
    """

    data: Levels
    made: Levels
    features: Array
    in_window: int
    like_data: int
    all_data: int


def weigh(
    settings: "Frontier",
    measure: Measure,
    candidates: Candidates,
    values: Array,
    proposer: Proposer | None,
    is_stuck: bool,
    progress: float,
) -> Array:
    """The chance of each candidate, and last that of a level taken uniformly from all the data.

    Args:
        values: [candidates, targets], as predicted.
        proposer: made the candidates that are unlike the data, if there are any.
        is_stuck: success is defined, and has not been seen lately.
    """
    merits, means = _merits(measure, values, settings.sharpness), values[: len(candidates.data), 0]
    leave = _share_to_leave(measure, means.mean(), is_stuck, progress) if proposer else 0.0
    weights = _weights_like_data(merits[: candidates.like_data], candidates.in_window, 1 - leave)
    if proposer:
        away = merits[candidates.like_data :]
        wanted = away * _nearness(measure, candidates, means, proposer, settings.pull) + _TINY
        weights = np.append(weights, leave * away.max() * wanted / wanted.sum())
    in_play = settings.in_play / 4 if measure.grouped else settings.in_play
    weights, reserve = weights / weights.sum(), _reserve(measure, means)
    return _spread(weights, reserve, in_play, settings.uniform_share, candidates.all_data)


def _merits(measure: Measure, values: Array, sharpness: float) -> Array:
    """From 0 to 1."""
    variance = measure.variance(values)
    if variance.max() <= 1e-12:
        return np.ones(len(values))
    # Any group that varies teaches, and sharp weights would give all draws to one kind.
    power = sharpness / (4 if measure.grouped else 1 if measure.is_binary else 2)
    return np.minimum(variance / (_PLATEAU * variance.max()), 1) ** power + 1e-12


def _share_to_leave(measure: Measure, success: float, is_stuck: bool, progress: float) -> float:
    """The share of the draws that may go to levels unlike the data."""
    # The returns give something to learn from, even if nothing is solved.
    need = 0.9 * max(0.0, 1 - success / _MASTERED) if measure.is_binary else 0.25 * is_stuck
    return need * min(1.0, (1 - progress) / _LAST_STRETCH)


def _weights_like_data(merits: Array, count: int, share: float) -> Array:
    """They sum to `share` of the best merit. The first `count` are of the data."""
    weights = merits.copy()
    if 0 < count < len(merits):  # the generator's samples count as much as all the data
        weights[:count] *= (len(merits) - count) / count
    return weights * (share * merits.max() / weights.sum())


def _nearness(
    measure: Measure, candidates: Candidates, means: Array, proposer: Proposer, pull: float
) -> Array:
    """For each level unlike the data, how near it is to one of them that is still unsolved.

    Distance counts for more as more of the data is solved.
    """
    data, made, features, in_window, like_data, _ = candidates
    away = made[like_data - in_window :]
    far = proposer.distances(away, features[like_data:], data, features[: len(data)])
    far = far * (means.mean() if measure.is_binary else 0)
    unsolved = _unsolved(measure, means)[: far.shape[1]]
    return ((unsolved + 1e-6) * np.exp(-pull * far)).max(1)


def _spread(
    weights: Array, reserve: Array, in_play: float, uniform_share: float, all_data: int
) -> Array:
    """With as many draws from the `reserve` as keep enough levels in play.

    That is over the first weights, which are of the data, or of what stands in for them.
    """
    count = len(reserve)
    for share in np.linspace(0, 1, 21):
        chances = (1 - uniform_share) * (1 - share) * weights
        chances[:count] += (1 - uniform_share) * share * reserve
        chances[:count] += uniform_share / count
        if 1 / (chances @ chances) >= min(in_play, count / 2):
            break
    # What nearly all of the window gets goes to the levels beyond it too.
    lowest = 0.1 if count < all_data else 0.0
    floor = np.quantile(chances[:count], lowest) if all_data else 0.0
    chances[:count] = np.maximum(chances[:count] - floor, 0)
    return np.append(chances, floor * count)


def _unsolved(measure: Measure, means: Array) -> Array:
    return 1 - means if measure.is_binary else np.ones(len(means))


def _reserve(measure: Measure, means: Array) -> Array:
    """The chances with which more of the data are mixed in.

    A flat group teaches nothing, but a single episode on a hard level may.
    """
    shares = np.ones(len(means)) if measure.grouped else _unsolved(measure, means) + _SOLVED_RESERVE
    return shares / shares.sum()
