"""The one rule for whether an episode is solved."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dred.support.types import Array

if TYPE_CHECKING:
    from dred.core.episodes import Episodes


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


class Success(NamedTuple):
    """What a series of episodes has shown of success.

    Attributes:
        is_stated: a flag or a threshold has spoken for some episode.
        is_graded: before that, some return was neither 0 nor 1.
        has_results: some report had more than scores.
        has_scores: some report had those.
    """

    is_stated: bool = False
    is_graded: bool = False
    has_results: bool = False
    has_scores: bool = False

    @property
    def scores_only(self) -> bool:
        return self.has_scores and not self.has_results

    @property
    def is_known(self) -> bool:
        """Whether there is a notion of success."""
        return not self.scores_only and (self.is_stated or not self.is_graded)

    def after(self, episodes: Episodes) -> Success:
        if (self.is_stated and self.has_results) or not len(returns := episodes.returns):
            return self
        has_scores = episodes.scores is not None
        return Success(
            self.is_stated or episodes.judged,
            self.is_graded or not (episodes.judged or are_flags(returns)),
            self.has_results or not has_scores or bool(returns.any()),
            self.has_scores or has_scores,
        )

    def rate(self, episodes: Episodes) -> float:
        """The share of further episodes that are solved, or NaN with no notion of success."""
        seen = self.after(episodes)
        if not (len(episodes) and seen.is_known):
            return float("nan")
        return float((episodes.solved if seen.is_stated else episodes.returns).mean())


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
