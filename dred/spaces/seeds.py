"""Levels that are an environment's reset seeds."""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.spaces.base import RowSpace
from dred.spaces.columns import Columns
from dred.support.errors import DredError
from dred.support.types import Array, State


class Seeds(RowSpace):
    """Levels are int64 [n, 1]. Near seeds are not alike, so none can be edited or generated."""

    name = "seeds"

    def identity(self) -> State:
        return {"space": self.name}

    def items(self, levels: Levels) -> list[int]:
        return [int(seed) for seed in levels.data[:, 0]]

    def features(self, levels: Levels) -> dict[str, Array]:
        return {}

    def metrics(self, levels: Levels) -> dict[str, Array]:
        return {"solvable": np.ones(len(levels), bool)}

    def random_levels(self, n: int, rng: np.random.Generator) -> Levels:
        return Levels.of(rng.integers(0, 2**31, (n, 1)))

    def check(self, levels: Levels, source: object = "levels") -> None:
        """Refuse levels that are not seeds."""
        if levels.shape != (1,):
            raise DredError(f"{source}: these levels have shape {levels.shape}, and a seed (1,)")
        seeds = levels.data[:, 0]
        if seeds.dtype.kind not in "iuf" or not ((seeds >= 0) & (seeds == np.floor(seeds))).all():
            raise DredError(f"{source}: a seed should be a whole number from 0")

    def adopt(self, table: Any, extend: bool = False) -> Seeds:
        space = Seeds()
        return space.holding(space.read_levels(table))

    def _fitted(self, training: Levels) -> Seeds:
        return copy(self)

    def settings(self) -> State:
        return {"parameters": {}, "integers": []}

    def read_levels(self, table: Any) -> Levels:
        """The column `seed`. Other columns travel with the levels, as text."""
        columns = table if isinstance(table, Columns) else Columns(table, ["seed"])
        return self._levels(columns, columns.numbers("seed", whole=True)[:, None], ["seed"])

    def to_frame(self, levels: Levels) -> Any:
        return self._frame({"seed": levels.data[:, 0]}, levels)

    def __repr__(self) -> str:
        return "Seeds()"
