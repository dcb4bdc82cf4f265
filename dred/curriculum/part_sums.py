"""The history of each part of a mixture."""

from collections.abc import Callable, Sequence

import numpy as np

from dred.core.success import Success
from dred.support.types import Array

_LEARNED, _EPISODES, _SOLVED, _RETURNS = range(_SUMS := 4)


class PartSums:
    """What `Rounds` sums over all levels, for each of the parts `names`.

    Args:
        find: gives each id's place in `names`, or -1.

    Attributes:
        sums: [parts, 4, rounds]. Parts that are added later come last.
    """

    def __init__(self, names: Sequence[str], find: Callable[[Array], Array], rounds: int):
        self.names, self.find = names, find
        self.sums = np.zeros((len(names), _SUMS, rounds))

    def sampled(self, ids: Array, rounds: Array) -> None:
        """These are to be learned on."""
        self._add(ids, rounds, {_LEARNED: np.ones(len(ids))})

    def reported(self, ids: Array, rounds: Array, solved: Array, returns: Array) -> None:
        self._add(ids, rounds, {_EPISODES: np.ones(len(ids)), _SOLVED: solved, _RETURNS: returns})

    def _add(self, ids: Array, rounds: Array, values: dict[int, Array]) -> None:
        parts = self.find(ids)
        known = parts >= 0
        for kind, column in values.items():
            np.add.at(self.sums[:, kind], (parts[known], rounds[known]), column[known])

    def columns(self, starts: Array, success: Success) -> dict[str, Array]:
        """For the rows of the history, which begin at the rounds `starts`."""
        learned, episodes, solved, returns = np.add.reduceat(self.sums, starts, 2).swapaxes(0, 1)
        with np.errstate(invalid="ignore"):
            figures = {
                "share": learned / learned.sum(0),
                "solved_rate": np.where(success.is_known, solved / episodes, np.nan),
                "mean_return": np.where(success.scores_only, np.nan, returns / episodes),
            }
        return {
            f"{figure}/{name}": column
            for figure, columns in figures.items()
            for name, column in zip(self.names, columns, strict=True)
        }

    def state_dict(self) -> dict[str, Array]:
        return dict(zip(self.names, self.sums, strict=True))

    def load_state_dict(self, state: dict[str, Array]) -> None:
        for name, sums in zip(self.names, self.sums, strict=True):
            sums[:] = state.get(name, 0)
