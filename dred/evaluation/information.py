"""How much an agent's representation tells of which training level it is in."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from dred.core.levels import Levels
from dred.core.playing import Moment, is_policy, play_out
from dred.evaluation.agents import Agent
from dred.evaluation.scoring import EvalSettings
from dred.nn.adam import Adam
from dred.support.types import Array

_MOST_LEVELS = 512
_FIT, _STOP, _SCORE = 4, 1, 1  # episodes a level
_STEPS = 3  # kept from each episode
_MOST_ITERATIONS, _PATIENCE = 300, 10
_BLOCK = 512  # rows whose logits stay in the cache

Blocks = list[tuple[Tensor, Tensor]]
"""Representations with a last column of ones, and their levels' numbers."""


def mutual_information(fit: Array, stop: Array, score: Array) -> float:
    """log(levels) + mean log p(level | h) in nats, for representations [levels, samples, width].

    p is a linear classifier that learns from `fit` until it no longer improves on `stop`. The
    result, measured on `score`, estimates a lower bound.
    """
    levels, samples, width = fit.shape
    mean, scale = fit.mean((0, 1)), fit.std((0, 1)) + 1e-6
    fitting, stopping, scoring = (_blocks((h - mean) / scale) for h in (fit, stop, score))
    weight = torch.zeros(levels, width + 1)  # the last column is the bias
    seen = torch.cat([h for h, _ in fitting]).unflatten(0, (levels, samples)).sum(1)
    adam = Adam([weight], eps=1e-8)
    best, best_at, kept = math.inf, 0, weight
    for iteration in range(_MOST_ITERATIONS):
        if (held_out := _loss(weight, stopping)) < best:
            best, best_at, kept = held_out, iteration, weight.clone()
        if iteration - best_at >= _PATIENCE:
            break
        # The gradient of `_loss`, by hand: autograd would pass over the logits several times more.
        gradient = (_expected(weight, fitting) - seen) / (levels * samples)
        adam.step([gradient], 0.2 / math.sqrt(width))
    return math.log(levels) - _loss(kept, scoring)


def _blocks(representations: Array) -> Blocks:
    levels, samples, _ = representations.shape
    rows = F.pad(torch.as_tensor(representations).flatten(0, 1).float(), (0, 1), value=1.0)
    labels = torch.arange(levels).repeat_interleave(samples)
    return list(zip(rows.split(_BLOCK), labels.split(_BLOCK), strict=True))


def _loss(weight: Tensor, blocks: Blocks) -> float:
    total = sum(F.cross_entropy(h @ weight.T, labels, reduction="sum") for h, labels in blocks)
    return float(total) / sum(len(h) for h, _ in blocks)


def _expected(weight: Tensor, blocks: Blocks) -> Tensor:
    """[levels, width + 1]: the sum of the representations, each weighted by p(level | h)."""
    total = torch.zeros(weight.T.shape)
    for h, _ in blocks:
        total.addmm_(h.T, (h @ weight.T).softmax(1))  # quicker than its transpose
    return total.T.contiguous()


def agent_information(agent: Agent, train: Levels, settings: EvalSettings) -> float:
    """NaN for an agent that shows no representation."""
    policy = agent.policy
    if is_policy(policy) and not policy.representation(policy.initial_memory(1)).size:
        return math.nan
    rng = np.random.default_rng(settings.seed)
    levels = train.distinct()
    levels = levels[rng.permutation(len(levels))[:_MOST_LEVELS]]
    count = _FIT + _STOP + _SCORE
    seeds = np.concatenate([settings.seeds(levels, number) for number in range(count)])
    repeated = levels[np.tile(np.arange(len(levels)), count)]
    seen = np.split(_representations(agent, repeated, seeds, rng), count)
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
