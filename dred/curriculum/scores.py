"""Scores: how much a level has left to teach. Each maps episodes to one number an episode."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dred.core.episodes import Episodes
from dred.support.components import locate, suggestion
from dred.support.errors import DredError
from dred.support.types import Array


class History(NamedTuple):
    """What is known of each episode's level, these episodes included. Each is [episodes].

    Attributes:
        ever_solved: whether any episode on it was solved.
        best_return: the highest return on it.
        solved_rate: how often it is solved, from 0 to 1.
        return_trend: a quick running mean of its returns, less a slow one.
        return_variance: the variance of its recent returns.
    """

    ever_solved: Array
    best_return: Array
    solved_rate: Array
    return_trend: Array = np.zeros(1)
    return_variance: Array = np.zeros(1)


@dataclass(frozen=True)
class Score:
    function: Callable[[Episodes, History], Array]
    needs: frozenset[str]

    def __call__(self, episodes: Episodes, history: History) -> Array:
        values = np.asarray(self.function(episodes, history), np.float64)
        if values.shape != (len(episodes),) or not np.isfinite(values).all():
            raise DredError(
                f"score {self.function.__name__} must give one finite number for each episode"
            )
        return values

    def __reduce__(self) -> tuple[Any, ...]:
        """The decorator may have taken the name under which pickle looks for the function."""
        module, name = self.function.__module__, getattr(self.function, "__qualname__", "")
        if vars(sys.modules.get(module, sys)).get(name) is self:
            return locate, (f"{module}.{name}",)
        return Score, (self.function, self.needs)


def score(*needs: str) -> Callable[[Callable[[Episodes, History], Array]], Score]:
    """Make a function of `Episodes` and their `History` a score.

    Args:
        needs: the names of the per-step signals that it reads, such as "advantage".
    """
    return lambda function: Score(function, frozenset(needs))


def find_score(name: str | Score) -> Score:
    """A built-in score by name, or anyone's as `module.function`."""
    if isinstance(name, Score):
        return name
    built_in = {key: value for key, value in globals().items() if isinstance(value, Score)}
    if "." not in name and name not in built_in:
        raise DredError(f"unknown score {name}{suggestion(name, built_in)}")
    found = built_in[name] if name in built_in else locate(name)
    if not isinstance(found, Score):
        raise DredError(f"{name} is not a score: decorate it with @dred.score(...)")
    return found


def _once_solved(scores: Array, episodes: Episodes, history: History) -> Array:
    """0 on a level that has never been solved, if anything says what a success is."""
    return np.where(history.ever_solved, scores, 0.0) if episodes.judged else scores


@score("advantage")
def value_l1(episodes: Episodes, history: History) -> Array:
    return episodes.mean_over_steps(np.abs(episodes.signals["advantage"]))


@score("advantage")
def positive_value_loss(episodes: Episodes, history: History) -> Array:
    return episodes.mean_over_steps(np.maximum(episodes.signals["advantage"], 0))


@score("advantage")
def grounded_value_l1(episodes: Episodes, history: History) -> Array:
    return _once_solved(value_l1(episodes, history), episodes, history)


@score("advantage")
def signed_advantage(episodes: Episodes, history: History) -> Array:
    return episodes.mean_over_steps(episodes.signals["advantage"])


@score("td_error")
def one_step_td_error(episodes: Episodes, history: History) -> Array:
    return episodes.mean_over_steps(np.abs(episodes.signals["td_error"]))


@score("entropy")
def policy_entropy(episodes: Episodes, history: History) -> Array:
    return episodes.mean_over_steps(episodes.signals["entropy"])


@score("confidence")
def least_confidence(episodes: Episodes, history: History) -> Array:
    return 1 - episodes.mean_over_steps(episodes.signals["confidence"])


@score("margin")
def min_margin(episodes: Episodes, history: History) -> Array:
    return 1 - episodes.mean_over_steps(episodes.signals["margin"])


@score("value")
def max_mc(episodes: Episodes, history: History) -> Array:
    return np.asarray(history.best_return - episodes.mean_over_steps(episodes.signals["value"]))


@score("negative_advantage")
def mna(episodes: Episodes, history: History) -> Array:
    """Weighted so that a level's score is the mean over all its steps, not over its episodes."""
    ids, lengths = episodes.mean_by_level(episodes.lengths)
    weights = episodes.lengths / lengths[np.searchsorted(ids, episodes.level_ids)]
    terms = episodes.mean_over_steps(episodes.signals["negative_advantage"])
    return _once_solved(weights * terms, episodes, history)


@score()
def learnability(episodes: Episodes, history: History) -> Array:
    """The variance of success, p(1 - p); or of the returns, if nothing says what success is."""
    if not episodes.judged:
        return history.return_variance
    return np.asarray(history.solved_rate * (1 - history.solved_rate))


@score()
def learning_progress(episodes: Episodes, history: History) -> Array:
    return np.abs(history.return_trend)
