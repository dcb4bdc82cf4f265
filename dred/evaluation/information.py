"""How much an agent's representation tells of which training level it is in."""

import math

import numpy as np
import torch
from torch.nn import functional as F

from dred.core.levels import Levels
from dred.core.playing import Moment, is_policy, play_out
from dred.evaluation.agents import Agent
from dred.evaluation.scoring import Exam
from dred.support.types import Array

_MOST_LEVELS = 512
_FIT, _STOP, _SCORE = 4, 1, 1  # episodes a level
_STEPS = 3  # kept from each episode
_MOST_ITERATIONS, _PATIENCE = 300, 10


def mutual_information(fit: Array, stop: Array, score: Array) -> float:
    """log(levels) + mean log p(level | h) in nats, for representations [levels, samples, width].

    p is a linear classifier that learns from `fit` until it no longer improves on `stop`. The
    result, measured on `score`, estimates a lower bound.
    """
    levels, _, width = fit.shape
    mean, scale = fit.mean((0, 1)), fit.std((0, 1)) + 1e-6
    sets = [torch.as_tensor((h - mean) / scale, dtype=torch.float32) for h in (fit, stop, score)]
    weight, bias = (
        torch.zeros(levels, width, requires_grad=True),
        torch.zeros(levels, requires_grad=True),
    )

    def loss(h: torch.Tensor) -> torch.Tensor:
        labels = torch.arange(levels).repeat_interleave(h.shape[1])
        return F.cross_entropy(F.linear(h.flatten(0, 1), weight, bias), labels)

    adam = torch.optim.Adam([weight, bias], lr=0.2 / math.sqrt(width))
    best, best_at, result = math.inf, 0, 0.0
    for iteration in range(_MOST_ITERATIONS):
        with torch.no_grad():
            if (held_out := loss(sets[1]).item()) < best:
                best, best_at, result = held_out, iteration, math.log(levels) - loss(sets[2]).item()
        if iteration - best_at >= _PATIENCE:
            break
        adam.zero_grad()
        loss(sets[0]).backward()
        adam.step()
    return result


def agent_information(agent: Agent, train: Levels, exam: Exam) -> float:
    """NaN for an agent that shows no representation."""
    policy = agent.policy
    if is_policy(policy) and not policy.representation(policy.initial_memory(1)).size:
        return math.nan
    rng = np.random.default_rng(exam.seed)
    levels = train.distinct()
    levels = levels[rng.permutation(len(levels))[:_MOST_LEVELS]]
    seen = [
        _representations(agent, levels, exam.seeds(levels, number), rng)
        for number in range(_FIT + _STOP + _SCORE)
    ]
    parts = (seen[:_FIT], seen[_FIT:-_SCORE], seen[-_SCORE:])
    return mutual_information(*(np.concatenate(part, 1) for part in parts))


def _representations(agent: Agent, levels: Levels, seeds: Array, rng: np.random.Generator) -> Array:
    """[levels, _STEPS, width] from random steps of one episode on each level."""
    policy = agent.policy
    if not is_policy(policy):
        raise TypeError("an oracle has no representation")
    owners, vectors = [], []

    def watch(moment: Moment) -> None:
        owners.append(moment.episodes[moment.live])
        vectors.append(
            policy.representation(moment.memory)[:: agent.domain.spaces.agents][moment.live]
        )

    lengths = play_out(agent.domain, policy, levels, seeds, watch).lengths[:, None]
    steps = np.cumsum(lengths, 0) - lengths + rng.integers(0, lengths, (len(levels), _STEPS))
    return np.concatenate(vectors)[np.argsort(np.concatenate(owners), kind="stable")[steps]]
