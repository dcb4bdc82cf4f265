"""The frontier teacher's rule, from what it predicts of some levels to their chances."""

import math

import numpy as np

from dred.support.types import Array

DATA, ALIKE, RANDOM, NEARBY = range(4)
"""The kinds of levels: the data, a generator's samples, and two kinds of stepping stones."""
_LAST_STRETCH = 0.2  # the share of the budget over which training returns to the data
_AWAY = 0.9
_IN_PLAY = 128
_TRACE = 1e-12  # so that levels with nothing to teach are all as likely


def weigh(
    mastery: Array,
    deviation: Array,
    kinds: Array,
    sharpness: float,
    progress: float = 0.0,
    scouting: float = 0.0,
    needs_wins: bool = False,
) -> Array:
    """The chance of each level.

    A level has merit if there is something to tell apart, and room to improve. The data's mean
    mastery m divides the draws between the kinds, and merit divides each kind's between its levels.

    Args:
        mastery: [levels], the mean outcome, from 0 for the worst to 1 for the best.
        deviation: [levels], of the outcomes, in any unit.
        progress: the share of the budget that is spent.
        scouting: the share of the draws that go to the random levels, whatever their merit.
        needs_wins: single episodes are won or lost. A loss alone tells little, so wins count too.
    """
    merit = deviation * (1 - mastery) * (mastery if needs_wins else 1)
    merit /= merit.max() or 1
    weight = merit**sharpness + _TRACE
    m, is_stone = mastery[kinds == DATA].mean(), kinds >= RANDOM

    # Lest a few levels be learned by heart. Until the data are partly mastered, that is a start.
    is_data, is_sample = kinds == DATA, kinds == ALIKE
    chances = _varied(weight, is_data, m * min(is_data.sum() / 4, _IN_PLAY))
    if is_sample.any():
        chances = _mixed(chances, _varied(weight, is_sample, is_sample.sum() / 2), for_samples(m))
    if not is_stone.any():
        return chances

    # Stones need no variety, since they are only a way to the data.
    stones = _shares(weight**3, is_stone)
    # Data that teach nothing may teach the agent to give up, so the split follows the merits.
    expected = _AWAY * (1 - m) ** 2
    there = expected * (stones @ merit + _TRACE) ** 2
    here = (1 - expected) * (chances @ merit + _TRACE) ** 2
    away = min(there / (there + here), for_stones(m))
    away *= np.clip((1 - progress) / _LAST_STRETCH, 0, 1)
    chances = _mixed(chances, stones, away)
    return _mixed(chances, _shares(np.ones(len(kinds)), kinds == RANDOM), scouting)


def for_stones(m: float) -> float:
    """The most that stepping stones get of the draws, when the data's mean mastery is m."""
    return (1 - m**2) ** 2


def for_samples(m: float) -> float:
    """What a generator's samples get of the other draws."""
    return m**2


def _varied(weight: Array, among: Array, fewest: float) -> Array:
    """No level gets more than one in `fewest`. The others take up the rest by their weights."""
    ranked, fewest = np.sort(weight[among]), max(fewest, 1)
    capped = np.arange(math.ceil(fewest))
    # What the cap would be if so many reached it. The right count gives the lowest.
    cap = (np.cumsum(ranked)[::-1][capped] / (fewest - capped)).min()
    return _shares(np.minimum(weight, cap), among)


def _shares(weight: Array, among: Array) -> Array:
    return weight * among / (weight @ among or 1)


def _mixed(first: Array, second: Array, share: float) -> Array:
    return (1 - share) * first + share * second
