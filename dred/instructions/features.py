"""What a judge sees of a clip. Actions are [rows, steps], without no-ops, padded at the end."""

import numpy as np

from dred.instructions.clips import NOTHING
from dred.support.jit import kernel
from dred.support.types import Array

SUMMARY = 15
_LONG, _FEW_KINDS = 25, 3


@kernel
def counts(actions: Array, kinds: int) -> Array:
    found = np.zeros((len(actions), kinds), np.float32)
    for i in range(len(actions)):
        for action in actions[i]:
            if action != NOTHING:
                found[i, action] += 1
    return found


@kernel
def summaries(actions: Array, kinds: int) -> Array:
    """[rows, SUMMARY]: evenly spaced actions, once the rarest kinds have left a long clip.

    A clip with no actions is all `kinds`.
    """
    out, found = np.full((len(actions), SUMMARY), kinds), counts(actions, kinds)
    kept = np.empty(actions.shape[1], np.int64)
    for i in range(len(actions)):
        left, length = found[i], 0
        while left.sum() > _LONG and np.count_nonzero(left) > _FEW_KINDS:
            left[np.argmin(left + (left == 0) * 1e9)] = 0
        for action in actions[i]:
            if action != NOTHING and left[action]:
                kept[length], length = action, length + 1
        for k in range(SUMMARY if length else 0):
            out[i, k] = kept[(2 * k + 1) * length // (2 * SUMMARY)]
    return out
