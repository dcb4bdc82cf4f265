"""The worst share of some results. Reports use it too, so it needs no torch."""

import math

import numpy as np

from dred.support.types import Array


def worst(results: Array, alpha: float) -> Array:
    """The positions of the lowest share `alpha`, and at least one."""
    return np.argsort(results, kind="stable")[: max(1, math.ceil(round(alpha * len(results), 9)))]


def cvar(choosing: Array, measuring: Array, alpha: float) -> float:
    """The mean of `measuring` over the share `alpha` of levels that are worst in `choosing`.

    Choosing and measuring on the same episodes would count bad luck as a bad level.
    """
    return float(measuring[worst(choosing, alpha)].mean())
