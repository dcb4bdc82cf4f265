"""The one rule for whether an episode is solved."""

from typing import Any

import numpy as np

from dred.support.types import Array


def verdicts(
    returns: Any,
    flags: Array | None = None,
    solved_at: float | None = None,
    threshold: float | None = None,
) -> Array:
    """[episodes]: 1 if solved, 0 if not, and NaN where nothing says what a success is.

    Args:
        returns: an array or a tensor, in the precision that the rewards had.
        flags: what the environment or the trainer said of each: 1, 0, or NaN for nothing.
        solved_at: the user's least return for a success. It comes before the flags.
        threshold: the least return for a success where there is no flag.
    """
    if solved_at is not None:
        return _reaches(returns, solved_at)
    found = (
        np.full(np.shape(returns), np.nan) if threshold is None else _reaches(returns, threshold)
    )
    return found if flags is None else np.where(np.isnan(flags), found, flags)


def are_flags(returns: Array) -> bool:
    """Returns that are all 0 or 1 need no verdict: they are their own."""
    return {0.0, 1.0}.issuperset(returns.tolist())


def own_flags(returns: Array) -> Array:
    """Which are solved where no verdict speaks: none, unless the returns `are_flags`."""
    return returns == 1 if are_flags(returns) else np.zeros(len(returns), bool)


def _reaches(returns: Any, least: float) -> Array:
    """A reward of 0.9 is 0.89999998 in float32, and reaches 0.9 all the same."""
    if hasattr(returns, "new_tensor"):  # torch's, which NumPy may be unable to hold
        rounded = returns.new_tensor(least).item() if returns.is_floating_point() else least
        returns = np.array(returns.tolist())
    else:
        returns = np.asarray(returns)
        rounded = least if returns.dtype.kind in "biuO" else float(returns.dtype.type(least))
    numbers = returns.astype(np.float64)
    was_float32 = numbers == float(np.float32(least))  # as `.item()` hands it on
    return ((numbers >= rounded) | was_float32).astype(np.float64)
