"""Whole episodes with their per-step signals, played without learning."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.playing import Moment, play_out
from dred.core.protocols import Domain
from dred.students.policy import NetworkPolicy
from dred.students.signals import Assessor
from dred.support.types import Array


def score_levels(
    domain: Domain,
    policy: NetworkPolicy,
    assessor: Assessor,
    levels: Levels,
    seeds: Array,
    signals: Collection[str],
) -> Episodes:
    if not signals:
        return play_out(domain, policy, levels, seeds)
    steps: list[tuple[Array, ...]] = []

    def watch(moment: Moment) -> None:
        rewards = assessor.rewards(moment.outcome, moment.simulator, moment.memory, policy.step)
        steps.append((moment.episodes, moment.live, policy.outputs, policy.values, rewards))

    episodes, agents = play_out(domain, policy, levels, seeds, watch), assessor.agents
    owners, live, *per_row = map(np.concatenate, zip(*steps, strict=True))
    # Laid end to end, the episodes form the rollout of a single environment.
    order = np.flatnonzero(live)[np.argsort(owners[live], kind="stable")]
    outputs, values, rewards = (a.reshape(-1, agents, *a.shape[1:])[order] for a in per_row)
    ended = np.zeros((len(order), 1), bool)
    ended[np.cumsum(episodes.lengths) - 1] = True
    _, found = assessor.assess(
        signals, outputs, values, rewards, ended, np.zeros(agents, np.float32)
    )
    return replace(episodes, signals={name: signal[:, 0] for name, signal in found.items()})
