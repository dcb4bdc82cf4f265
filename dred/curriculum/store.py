"""The levels in a replay buffer, with what is known of each."""

from functools import cached_property

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import IdIndex, Levels, blanks, pad
from dred.curriculum.priorities import Priority
from dred.curriculum.scores import History
from dred.support.types import Array, State

# Each new episode shrinks the weight of earlier ones in a level's solved rate by this factor.
_RECENCY = 0.9
# The same for a quick and a slow mean of its returns, whose difference is learning progress.
_RETURN_FADES = np.array([0.5, 0.9])
_OWN = "info."


class LevelStore:
    """Distinct levels in numbered rows, and a column for each fact about them.

    A level keeps its own columns. One that it lacks reads as empty text, NaN or 0.
    """

    def __init__(self, levels: Levels, priorities: int):
        n = len(levels)
        self.columns: dict[str, Array] = {
            "data": levels.data.copy(),
            "ids": levels.ids.copy(),
            "origin": levels.column("origin", "generated").copy(),
            "depth": levels.column("depth", 0).astype(np.int64),
            "scores": np.zeros((n, priorities)),
            "played": np.zeros(n),
            "solved": np.zeros(n),
            "ever_solved": np.zeros(n, bool),
            "best_return": np.full(n, -np.inf),
            "return_means": np.zeros((n, len(_RETURN_FADES))),
            "return_sum": np.zeros(n),
            "square_sum": np.zeros(n),
            "last_drawn": np.zeros(n, np.int64),
        }
        own = (name for name in levels.info if name not in ("origin", "depth"))
        self.columns |= {_OWN + name: levels.info[name].copy() for name in own}

    @cached_property
    def _index(self) -> IdIndex:
        return IdIndex(self["ids"])

    @cached_property
    def _info(self) -> dict[str, Array]:
        return {
            name.removeprefix(_OWN): column
            for name, column in self.columns.items()
            if name.startswith(_OWN) or name in ("origin", "depth")
        }

    def _changed(self) -> None:
        for name in ("_index", "_info"):
            vars(self).pop(name, None)

    def __len__(self) -> int:
        return len(self["ids"])

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def levels(self, rows: Array) -> Levels:
        info = {name: column[rows] for name, column in self._info.items()}
        return Levels(self["data"][rows], self["ids"][rows], info)

    def find(self, ids: Array) -> Array:
        """The row of each id, or -1."""
        return self._index.find(ids)

    def record(self, episodes: Episodes, priorities: list[Priority], smoothing: float) -> None:
        """Give each stored level the mean score of its episodes here.

        Others' episodes are ignored.
        """
        ids, level, counts = np.unique(episodes.level_ids, return_inverse=True, return_counts=True)
        found = self.find(ids)
        known = found >= 0
        rows = found[known]
        if not len(rows):
            return
        seen = self["played"][rows] > 0
        kept = np.where(seen, smoothing, 0.0)
        wins = np.bincount(level, episodes.solved)[known]
        fade = _RECENCY ** counts[known]
        self["played"][rows] = fade * self["played"][rows] + counts[known]
        self["solved"][rows] = fade * self["solved"][rows] + wins
        self["ever_solved"][rows] |= wins > 0
        for name, power in (("return_sum", 1), ("square_sum", 2)):
            sums = np.bincount(level, episodes.returns**power)[known]
            self[name][rows] = fade * self[name][rows] + sums
        stored = known[level]
        np.maximum.at(self["best_return"], found[level][stored], episodes.returns[stored])
        mean = (np.bincount(level, episodes.returns) / counts)[known, None]
        before, fades = self["return_means"][rows], _RETURN_FADES ** counts[known, None]
        self["return_means"][rows] = mean + seen[:, None] * fades * (before - mean)

        row = np.where(known, found, rows[0])[level]
        played = self["played"][row]
        variance = self["square_sum"][row] / played - (self["return_sum"][row] / played) ** 2
        history = History(
            self["ever_solved"][row],
            self["best_return"][row],
            self["solved"][row] / played,
            self["return_means"][row, 0] - self["return_means"][row, 1],
            np.where(variance * played > 1e-12 * self["square_sum"][row], variance, 0),
        )
        for column, priority in enumerate(priorities):
            if priority.scorer is not None:
                scores = priority.scorer(episodes, history)
                if episodes.scores is not None:
                    scores = np.where(np.isnan(episodes.scores), scores, episodes.scores)
                latest = (np.bincount(level, scores) / counts)[known]
                self["scores"][rows, column] = (
                    kept * self["scores"][rows, column] + (1 - kept) * latest
                )

    def append(self, other: "LevelStore", chosen: Array) -> None:
        for name, column in self._aligned(other, chosen).items():
            self.columns[name] = np.concatenate([self[name], column])
        self._changed()

    def replace(self, rows: Array, other: "LevelStore", chosen: Array) -> None:
        for name, column in self._aligned(other, chosen).items():
            self[name][rows] = column
        self._changed()

    def reorder(self, rows: Array) -> None:
        self.columns = {name: column[rows] for name, column in self.columns.items()}
        self._changed()

    def _aligned(self, other: "LevelStore", chosen: Array) -> dict[str, Array]:
        """Some of `other`'s rows, with both stores' levels padded to one shape."""
        shape = tuple(np.maximum(self["data"].shape[1:], other["data"].shape[1:]))
        self.columns["data"] = pad(self["data"], shape)
        columns = {name: column[chosen] for name, column in other.columns.items()}
        for name in [name for name in columns if name not in self.columns]:
            self.columns[name] = blanks(columns[name], len(self))
        for name, column in self.columns.items():
            new = columns.setdefault(name, blanks(column, len(chosen)))
            self.columns[name] = column.astype(np.result_type(column, new), copy=False)
        return columns | {"data": pad(columns["data"], shape)}

    def state_dict(self) -> State:
        """NaN is noted apart, so that equal states compare equal."""
        state = {name: column.copy() for name, column in self.columns.items()}
        missing = {
            name: np.isnan(c)
            for name, c in state.items()
            if name.startswith(_OWN) and c.dtype.kind == "f"
        }
        for name, mask in missing.items():
            state[name][mask] = 0
        return state | {"missing": missing}

    def load_state_dict(self, state: State) -> None:
        columns = {name: column.copy() for name, column in state.items() if name != "missing"}
        for name, mask in state.get("missing", {}).items():
            columns[name][mask] = np.nan
        if "missing" not in state:  # format 1: the dataset's levels come first, and have columns
            for name, column in self.columns.items():
                rest = blanks(column, len(columns["ids"]) - len(column))
                columns.setdefault(name, np.concatenate([column, rest]))
            columns["return_means"][:] = 0
        for name in ("return_sum", "square_sum"):  # which earlier formats lack
            columns.setdefault(name, columns["solved"].copy())
        self.columns = columns
        self._changed()
