"""Aggregates over seeds (after Agarwal et al., 2021), with intervals that hold for few of them.

Scores are [seeds, structures]. An interval is Student's, on the jackknife's variance, with Welch's
degrees of freedom where methods are compared. For a mean that is the usual t interval. A seed is
left out whole, because one agent plays every structure.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from dred.support.types import Array

ONE_SEED, TIE = "one seed", "seeds tie"
_ROUNDING = 1e-12


class Estimate(NamedTuple):
    """A value and its 95% interval, which is NaN if `no_interval` gives a reason."""

    value: float
    low: float
    high: float
    no_interval: str = ""

    def within(self, least: float, most: float) -> "Estimate":
        """Without the part of the interval that no value could lie in."""
        low, high = np.clip([self.low, self.high], least, most).tolist()
        return self._replace(low=low, high=high)


def mean(scores: Array, weights: Array | None = None) -> Array:
    """Over the last two axes; `weights` are the structures' numbers of levels."""
    return np.average(scores.mean(-2), -1, weights)


def iqm(scores: Array) -> Array:
    """The mean of the middle half of all scores in the last two axes."""
    ordered = np.sort(scores.reshape(*scores.shape[:-2], -1))
    count = ordered.shape[-1]
    return ordered[..., count // 4 : count - count // 4].mean(-1)


def improvement(x: Array, y: Array) -> Array:
    """The chance that a seed of x beats a seed of y on a random structure; a tie counts half."""
    return (np.sign(x[..., :, None, :] - y[..., None, :, :]).mean((-3, -2, -1)) + 1) / 2


def estimate(statistic: Callable[..., Array], *samples: Array) -> Estimate:
    value = float(statistic(*samples))
    if min(map(len, samples)) < 2:
        # One seed wins or loses, which is no estimate of a chance.
        return Estimate(np.nan if statistic is improvement else value, np.nan, np.nan, ONE_SEED)
    variances, sizes = [], np.array([len(sample) for sample in samples])
    for place, (sample, n) in enumerate(zip(samples, sizes, strict=True)):
        without = np.stack([np.delete(sample, seed, 0) for seed in range(n)])
        variances.append(
            (n - 1) * statistic(*samples[:place], without, *samples[place + 1 :]).var()
        )
    total, half = sum(variances), 0.0
    size = 1 if statistic is improvement else max(np.abs(sample).max() for sample in samples)
    if np.sqrt(total) > _ROUNDING * size:
        freedom = 1 / (np.square(np.array(variances) / total) / (sizes - 1)).sum()
        half = float(stdtrit(freedom, 0.975) * np.sqrt(total))
    if statistic is not improvement:
        if not half:  # a few seeds that agree do not show that the next one would
            return Estimate(value, np.nan, np.nan, TIE)
        return Estimate(value, value - half, value + half)
    # A clean sweep shows no variance, so the binomial's limit for one is the least width.
    swept = 0.025 ** (1 / sizes.min())
    low, high = min(value - half, value * swept), max(value + half, 1 - (1 - value) * swept)
    return Estimate(value, low, high).within(0, 1)
