"""PPO's loss for discrete actions and its gradients, in one pass.

As torch operations it is a hundred tiny ones, and threads queue for the GIL at each.
`PPO.losses` is the definition that this must equal.
"""

import numpy as np

from dred.nn.kernels.simd import zeros
from dred.support.jit import kernel
from dred.support.types import Array


@kernel
def categorical_ppo(
    outputs: Array,
    choices: int,
    old: tuple[Array, Array, Array, Array, Array],
    rows: Array,
    weights: tuple[float, float, float, float],
    scale: float,
) -> tuple[Array, Array]:
    """The four sums of `PPO.losses` and the total's gradient in `outputs`, all scaled.

    Args:
        outputs: [T * len(rows), width]: the logits of so many `choices`, then the value.
        old: the rollout's actions, log-probabilities, values, advantages and normalised advantages.
        rows: the columns of those that `outputs` were computed on.
        weights: the policy's clip, the value's clip, and the weights of value and entropy.
    """
    actions, old_log_probs, old_values, advantages, normalised = old
    clip, value_clip, value_weight, entropy_weight = weights
    d_outputs, p = zeros(*outputs.shape), np.empty(choices, np.float32)
    actor = critic = entropies = 0.0
    for i in range(len(outputs)):
        t, b = i // len(rows), rows[i % len(rows)]
        top, total = outputs[i, 0], np.float32(0)
        for k in range(len(p)):
            top = max(top, outputs[i, k])
        for k in range(len(p)):
            p[k] = np.exp(outputs[i, k] - top)
            total += p[k]
        shift, entropy = top + np.log(total), 0.0
        for k in range(len(p)):
            p[k] /= total
            entropy -= p[k] * (outputs[i, k] - shift)
        # In float64 like the clips, so that an unclipped term equals its clipped twin exactly.
        ratio = np.float64(np.exp(outputs[i, actions[t, b]] - shift - old_log_probs[t, b]))
        free, held = (
            ratio * normalised[t, b],
            min(max(ratio, 1 - clip), 1 + clip) * normalised[t, b],
        )
        gain, push = (held, 0.0) if held < free else (free, free)
        for k in range(len(p)):
            spread = entropy_weight * p[k] * (outputs[i, k] - shift + entropy)
            d_outputs[i, k] = scale * (push * (p[k] - (k == actions[t, b])) + spread)

        moved = np.float64(outputs[i, choices] - old_values[t, b])
        error, clipped = (
            moved - advantages[t, b],
            min(max(moved, -value_clip), value_clip) - advantages[t, b],
        )
        error, slope = (clipped, 0.0) if abs(clipped) > abs(error) else (error, error)
        d_outputs[i, choices] = scale * value_weight * slope
        actor, critic, entropies = actor - gain, critic + 0.5 * error * error, entropies + entropy
    loss = actor + value_weight * critic - entropy_weight * entropies
    return scale * np.array([loss, actor, critic, entropies]), d_outputs
