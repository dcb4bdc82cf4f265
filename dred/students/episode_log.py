"""Cutting rollouts into whole episodes."""

import numpy as np

from dred.core.episodes import Episodes
from dred.support.jit import kernel
from dred.support.types import Array, State


class EpisodeLog:
    """Holds each slot's unfinished episode until a later rollout ends it."""

    def __init__(self, slots: int):
        self.lengths, self.returns = np.zeros(slots, np.int64), np.zeros(slots)
        self.pending: dict[str, Array] = {}
        """Each signal's steps so far, slot after slot."""

    def add(
        self,
        level_ids: Array,
        rewards: Array,
        ended: Array,
        solved: Array,
        signals: dict[str, Array],
        judged: bool = True,
    ) -> Episodes:
        """Take a rollout of [T, slots] arrays; return the episodes that it completes."""
        lengths, returns, done, waiting = _cut(self.lengths, self.returns, rewards, ended)
        per_step = {}
        for name, signal in signals.items():
            steps = np.concatenate([signal.ravel(), self.pending.get(name, signal[:0, 0])])
            per_step[name], self.pending[name] = steps[done], steps[waiting]
        ids, solved = level_ids.T[ended.T], solved.T[ended.T]
        return Episodes(ids, returns, lengths, solved, per_step, ended.size, judged=judged)

    def state_dict(self) -> State:
        return {
            "lengths": self.lengths.copy(),
            "returns": self.returns.copy(),
            "pending": dict(self.pending),
        }

    def load_state_dict(self, state: State) -> None:
        self.lengths, self.returns = state["lengths"].copy(), state["returns"].copy()
        self.pending = dict(state["pending"])


@kernel
def _cut(
    so_far: Array, earned: Array, rewards: Array, ended: Array
) -> tuple[Array, Array, Array, Array]:
    """The finished episodes' lengths and returns, their steps, and the steps that are left waiting.

    Steps are numbered through the rollout and then through those pending. `so_far` and `earned`,
    each slot's length and return, move on in place.
    """
    steps, slots = ended.shape
    lengths, returns = np.empty(ended.sum(), np.int64), np.empty(ended.sum())
    done, waiting = np.empty((2, ended.size + so_far.sum()), np.int64)
    pending, episodes, finished, left = ended.size, 0, 0, 0
    for slot in range(slots):
        for k in range(so_far[slot]):
            waiting[left + k] = pending + k
        pending += so_far[slot]
        for t in range(steps):
            waiting[left + so_far[slot]] = t * slots + slot
            so_far[slot] += 1
            earned[slot] += rewards[t, slot]
            if ended[t, slot]:
                for k in range(so_far[slot]):
                    done[finished + k] = waiting[left + k]
                lengths[episodes], returns[episodes] = so_far[slot], earned[slot]
                episodes, finished = episodes + 1, finished + so_far[slot]
                so_far[slot] = earned[slot] = 0
        left += so_far[slot]
    return lengths, returns, done[:finished], waiting[:left]
