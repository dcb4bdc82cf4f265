"""Generalised advantage estimation (Schulman et al., 2016)."""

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
