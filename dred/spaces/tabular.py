"""What the spaces whose levels are a table's rows share."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from dred.core.levels import Levels
from dred.spaces.columns import Columns
from dred.support.messages import warn
from dred.support.types import Array


class RowSpace:
    adopted: Levels | None = None
    """All rows of the table that `adopt` was given, with their `split`."""
    _warned: frozenset[str] = frozenset()

    def _levels(self, columns: Columns, data: Array, names: Collection[str]) -> Levels:
        levels, warnings = columns.levels(data, names)
        for warning in warnings:
            if warning not in self._warned:  # a table is read when adopted, and again when used
                warn(warning)
        self._warned = self._warned.union(warnings)
        return levels

    def _keep(self, levels: Levels) -> None:
        self.adopted = levels.with_info(split=levels.column("split", "train"))

    @staticmethod
    def _frame(columns: dict[str, Array], levels: Levels) -> Any:
        import pandas as pd

        is_split = "test" in levels.column("split", "train")
        return pd.DataFrame(columns | ({"split": levels.info["split"]} if is_split else {}))
