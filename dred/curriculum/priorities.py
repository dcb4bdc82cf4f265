"""Priorities: from the scores of some levels to probabilities."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from annotated_types import MinLen
from pydantic import ConfigDict, InstanceOf
from pydantic.dataclasses import dataclass

from dred.curriculum.scores import Score, find_score
from dred.support.errors import DredError
from dred.support.types import Array, Fraction, NonNegative, Positive

Support = Literal["dataset", "generated", "all"]


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Priority:
    """A distribution over some of the buffer's levels.

    Attributes:
        score: the name of the score that it goes by, or anyone's as `module.function`.
        support: the levels that it is over: dataset, generated or all.
        transform: how scores become chances: rank, power, softmax, epsilon_greedy or uniform.
        temperature: of rank, power and softmax. A lower one favours the best levels more.
        epsilon: the share of draws that are uniform, under epsilon_greedy.
        weight: its share of the mixture: a number, or evenly spaced points joined by straight lines
            from the start of the run to its end.
    """

    score: str | InstanceOf[Score] | None = None
    support: Support = "all"
    transform: Literal["rank", "power", "softmax", "epsilon_greedy", "uniform"] = "rank"
    temperature: Positive = 1.0
    epsilon: Fraction = 0.05
    weight: NonNegative | Annotated[list[NonNegative], MinLen(1)] = 1.0

    def __post_init__(self) -> None:
        if self.scorer is None and self.transform != "uniform":
            raise DredError(f"a priority with transform={self.transform} needs a score")

    @cached_property
    def scorer(self) -> Score | None:
        return None if self.score is None else find_score(self.score)

    def weight_at(self, progress: float) -> float:
        if not isinstance(self.weight, list):
            return self.weight
        return float(np.interp(progress, np.linspace(0, 1, len(self.weight)), self.weight))

    def probabilities(self, scores: Array) -> Array:
        match self.transform:
            case "rank":
                weights = _rank(scores, self.temperature)
            case "power" if scores.max() > 0:
                weights = (np.maximum(scores, 0) / scores.max()) ** (1 / self.temperature)
            case "softmax":
                weights = np.exp((scores - scores.max()) / self.temperature)
            case "epsilon_greedy":
                best = scores == scores.max()
                weights = (1 - self.epsilon) * best / best.sum() + self.epsilon / len(scores)
            case _:
                weights = np.ones(len(scores))
        return np.asarray(weights / weights.sum())


def _rank(scores: Array, temperature: float) -> Array:
    """1 / rank^(1 / temperature). Equal scores share the weight of the ranks that they span."""
    order = np.argsort(-scores)
    ranked, is_edge = scores[order], np.ones(len(scores) + 1, bool)
    is_edge[1:-1] = ranked[1:] != ranked[:-1]
    edges = np.flatnonzero(is_edge)
    firsts, sizes = edges[:-1], edges[1:] - edges[:-1]
    weights = np.empty(len(scores))
    by_rank = np.arange(1.0, len(scores) + 1) ** (-1 / temperature)
    weights[order] = np.repeat(np.add.reduceat(by_rank, firsts) / sizes, sizes)
    return weights
