"""Cutting rollouts into whole episodes."""

import numpy as np

from dred.core.episodes import Episodes
from dred.core.types import Array, State

_OWN = ("slot", "level_id", "reward", "ended", "solved")


class EpisodeLog:
    """Holds the steps of unfinished episodes until a later rollout ends them."""

    def __init__(self) -> None:
        self.pending: dict[str, Array] = {}

    def add(
        self,
        level_ids: Array,
        rewards: Array,
        ended: Array,
        solved: Array,
        signals: dict[str, Array],
    ) -> Episodes:
        """Take a rollout of [T, slots] arrays; return the episodes that it completes."""
        steps, slots = ended.shape
        slot = np.broadcast_to(np.arange(slots, dtype=np.int32), ended.shape)
        given = dict(zip(_OWN, (slot, level_ids, rewards, ended, solved), strict=True)) | signals
        columns = {name: array.T.ravel() for name, array in given.items()}
        if self.pending:
            columns = {
                name: np.concatenate([self.pending[name], new]) for name, new in columns.items()
            }
        order = np.argsort(columns["slot"], kind="stable")
        ends = np.flatnonzero(columns["ended"][order])
        last_end = np.full(slots, -1)
        np.maximum.at(last_end, columns["slot"][order[ends]], ends)
        complete = np.arange(len(order)) <= last_end[columns["slot"][order]]
        done, waiting, finals = order[complete], order[~complete], order[ends]
        self.pending = {name: column[waiting] for name, column in columns.items()}
        lengths = np.diff(np.flatnonzero(columns["ended"][done]), prepend=-1)
        returns = np.bincount(
            np.repeat(np.arange(len(ends)), lengths), columns["reward"][done], len(ends)
        )
        per_step = {name: columns[name][done] for name in signals}
        return Episodes(
            columns["level_id"][finals],
            returns,
            lengths,
            columns["solved"][finals],
            per_step,
            steps * slots,
        )

    def state_dict(self) -> State:
        return dict(self.pending)

    def load_state_dict(self, state: State) -> None:
        self.pending = dict(state)
