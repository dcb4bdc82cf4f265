"""PPO's loss for discrete actions and its gradients, in one pass.

As torch operations it is a hundred tiny ones, and threads queue for the GIL at each.
`PPO.losses` is the definition that this must equal.
"""

import numpy as np

from dred.support.jit import kernel
from dred.support.types import Array


@kernel
def categorical_ppo(
    logits: Array,
    values: Array,
    old: tuple[Array, Array, Array, Array, Array],
    rows: Array,
    weights: tuple[float, float, float, float],
    scale: float,
) -> tuple[Array, Array, Array]:
    """The four sums of `PPO.losses` and the total's gradients in `logits` and `values`, all scaled.

    Args:
        old: the rollout's actions, log-probabilities, values, advantages and normalised advantages.
        rows: the columns of those that `logits` [T * len(rows), actions] was computed on.
        weights: the policy's clip, the value's clip, and the weights of value and entropy.
    """
    actions, old_log_probs, old_values, advantages, normalised = old
    clip, value_clip, value_weight, entropy_weight = weights
    d_logits, d_values = np.empty_like(logits), np.empty_like(values)
    p = np.empty(logits.shape[1], np.float32)
    actor = critic = entropies = 0.0
    for i in range(len(logits)):
        t, b = i // len(rows), rows[i % len(rows)]
        top, total = logits[i, 0], np.float32(0)
        for k in range(len(p)):
            top = max(top, logits[i, k])
        for k in range(len(p)):
            p[k] = np.exp(logits[i, k] - top)
            total += p[k]
        shift, entropy = top + np.log(total), 0.0
        for k in range(len(p)):
            p[k] /= total
            entropy -= p[k] * (logits[i, k] - shift)
        # In float64 like the clips, so that an unclipped term equals its clipped twin exactly.
        ratio = np.float64(np.exp(logits[i, actions[t, b]] - shift - old_log_probs[t, b]))
        free, held = (
            ratio * normalised[t, b],
            min(max(ratio, 1 - clip), 1 + clip) * normalised[t, b],
        )
        gain, push = (held, 0.0) if held < free else (free, free)
        for k in range(len(p)):
            spread = entropy_weight * p[k] * (logits[i, k] - shift + entropy)
            d_logits[i, k] = scale * (push * (p[k] - (k == actions[t, b])) + spread)

        moved = np.float64(values[i] - old_values[t, b])
        error, clipped = (
            moved - advantages[t, b],
            min(max(moved, -value_clip), value_clip) - advantages[t, b],
        )
        error, slope = (clipped, 0.0) if abs(clipped) > abs(error) else (error, error)
        d_values[i] = scale * value_weight * slope
        actor, critic, entropies = actor - gain, critic + 0.5 * error * error, entropies + entropy
    loss = actor + value_weight * critic - entropy_weight * entropies
    return scale * np.array([loss, actor, critic, entropies]), d_logits, d_values
