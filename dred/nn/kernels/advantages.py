"""Generalised advantage estimation (Schulman et al., 2016)."""

from collections.abc import Collection

import numpy as np

from dred.support.jit import kernel
from dred.support.types import Array


@kernel
def gae(
    rewards: Array, values: Array, ends: Array, last_values: Array, gamma: float, gae_lambda: float
) -> tuple[Array, Array]:
    """Generalised advantages and one-step TD errors, like the first three arguments [T, B].

    `ends[t]` is true where step t ended an episode; `last_values` [B] follow the last step.
    """
    steps, rows = rewards.shape
    advantages, errors = np.empty((steps, rows), np.float32), np.empty((steps, rows), np.float32)
    for t in range(steps - 1, -1, -1):
        for b in range(rows):
            discount = 0.0 if ends[t, b] else gamma
            last = t == steps - 1
            errors[t, b] = (
                rewards[t, b]
                + discount * (last_values[b] if last else values[t + 1, b])
                - values[t, b]
            )
            advantages[t, b] = errors[t, b] + (
                0.0 if last else discount * gae_lambda * advantages[t + 1, b]
            )
    return advantages, errors


@kernel
def negative_advantages(errors: Array, ends: Array, gamma: float, gae_lambda: float) -> Array:
    """Each step's term of MNA (Mead et al., 2026), from TD errors. All arrays are [T, B].

    G(n) is how far the n-step return falls short of the best shorter one. The term is its mean
    under the weights of the lambda-return, up to the end of the episode or of the rollout.
    """
    steps, rows = errors.shape
    terms = np.empty((steps, rows), np.float32)
    for b in range(rows):
        last = steps - 1
        for t in range(steps - 1, -1, -1):
            if ends[t, b]:
                last = t
            shortfall, discount, weight, total = 0.0, 1.0, 1.0, 0.0
            for k in range(t, last + 1):
                shortfall = max(0.0, shortfall - discount * errors[k, b])
                total += weight * shortfall * (1.0 if k == last else 1 - gae_lambda)
                discount, weight = discount * gamma, weight * gae_lambda
            terms[t, b] = total
    return terms


FROM_VALUES = frozenset({"value", "advantage", "td_error", "negative_advantage"})
"""The signals that rewards and a critic's values give."""


def critic_signals(
    names: Collection[str],
    rewards: Array,
    values: Array,
    ends: Array,
    last_values: Array,
    gamma: float,
    gae_lambda: float,
) -> dict[str, Array]:
    """Those of `FROM_VALUES`, the costly one only if it is among `names`."""
    advantages, errors = gae(rewards, values, ends, last_values, gamma, gae_lambda)
    found = {"value": values, "advantage": advantages, "td_error": errors}
    if "negative_advantage" in names:
        found["negative_advantage"] = negative_advantages(errors, ends, gamma, gae_lambda)
    return found
