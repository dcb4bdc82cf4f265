"""Aggregates over seeds, with percentile bootstrap intervals (after Agarwal et al., 2021).

Scores are [seeds, structures]. The bootstrap is stratified by method: each method's seeds are
resampled apart from the others'. A seed is resampled whole, because one agent plays every
structure; resampling structures apart would hide how much agents differ.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import trim_mean

from dred.support.types import Array

RESAMPLES = 5000


class Estimate(NamedTuple):
    """A value and its 95% interval, which is NaN with fewer than two seeds."""

    value: float
    low: float
    high: float


def mean(scores: Array, weights: Array | None = None) -> Array:
    """Over the last two axes; `weights` are the structures' numbers of levels."""
    return np.average(scores.mean(-2), -1, weights)


def iqm(scores: Array) -> Array:
    """The mean of the middle half of all scores in the last two axes."""
    return trim_mean(scores.reshape(*scores.shape[:-2], -1), 0.25, axis=-1)


def improvement(x: Array, y: Array) -> Array:
    """The chance that a seed of x beats a seed of y on a random structure; a tie counts half."""
    return (np.sign(x[..., :, None, :] - y[..., None, :, :]).mean((-3, -2, -1)) + 1) / 2


def estimate(statistic: Callable[..., Array], *samples: Array) -> Estimate:
    value = float(statistic(*samples))
    if min(map(len, samples)) < 2:
        return Estimate(value, np.nan, np.nan)
    rng = np.random.default_rng(0)
    resampled = [
        sample[rng.integers(0, len(sample), (RESAMPLES, len(sample)))] for sample in samples
    ]
    return Estimate(value, *np.percentile(statistic(*resampled), [2.5, 97.5]).tolist())
