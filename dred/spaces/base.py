"""What the spaces that hold a user's levels share. None of them changes once it is made."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from typing import Any, ClassVar, Self

from dred.core.levels import Levels
from dred.core.spaces import space_of
from dred.spaces.columns import Columns
from dred.support.messages import warn
from dred.support.types import Array


class DataSpace(ABC):
    """A space that is fitted to a user's levels: `Parameters`, `Seeds` or `Tiles`."""

    adopted: Levels | None = None
    """Those levels, held-out ones too, with their `split`."""
    rearranges: ClassVar[bool] = False
    """Whether even its random levels are made from the user's."""

    @property
    def is_whole(self) -> bool:
        """Whether it can make levels, with nothing left for a user's levels to supply."""
        return True

    @abstractmethod
    def check(self, levels: Levels, source: object = "levels") -> None:
        """Raise a `DredError` that names `source` and the first level that is not legal."""

    def check_made(self, advice: str = "") -> None:  # noqa: B027
        """Refuse the levels made so far, if the user's own had to stand in for new ones."""

    @abstractmethod
    def _fitted(self, training: Levels) -> Self:
        """A new space with these settings, which makes its new levels from `training`."""

    def holding(self, levels: Levels) -> Self:
        """This space, fitted to `levels` in place of any that it had."""
        self.check(levels)
        levels = levels.bound(None).with_info(split=levels.column("split", "train"))
        is_train = levels.info["split"] == "train"
        # With no training rows they are only scored or shown.
        space = self._fitted(levels[is_train] if is_train.any() else levels)
        space.adopted = levels
        return space

    def extended(self, levels: Levels) -> Self:
        """This space, fitted to its own levels and then `levels`."""
        self.check(levels)
        levels = levels.with_info(split=levels.column("split", "train"))
        return self.holding(Levels.concatenate([self.adopted or levels[:0], levels], fill=True))


def with_levels(domain: Any, levels: Levels) -> Any:
    """`domain`, whose space is fitted to `levels` if it is of a kind that can be."""
    space = space_of(domain)
    if not isinstance(space, DataSpace) or _by_split(space.adopted) == _by_split(levels):
        return domain
    return with_space(domain, space.holding(levels))


def made_whole(domain: Any, read: Callable[[], Levels]) -> Any:
    """The same, but only if its space needs levels, which are not `read` otherwise."""
    space = space_of(domain)
    if isinstance(space, DataSpace) and not space.is_whole and len(levels := read()):
        return with_levels(domain, levels)
    return domain


def rearranges(domain: Any) -> bool:
    space = space_of(domain)
    return isinstance(space, DataSpace) and space.rearranges


def _by_split(levels: Levels | None) -> dict[str, bytes]:
    if levels is None:
        return {}
    splits = levels.column("split", "train")
    return {split: levels.ids[splits == split].tobytes() for split in set(splits)}


def with_space(domain: Any, space: DataSpace) -> Any:
    """`domain` with another level space; or that space, if `domain` is one itself."""
    return space if space_of(domain) is domain else domain.with_space(space)


class RowSpace(DataSpace):
    """A space whose levels are a table's rows."""

    _warned: frozenset[str] = frozenset()

    def _levels(self, columns: Columns, data: Array, names: Collection[str]) -> Levels:
        levels, warnings = columns.levels(data, names)
        for warning in warnings:
            if warning not in self._warned:  # a table is read when adopted, and again when used
                warn(warning)
        self._warned = self._warned.union(warnings)
        return levels

    @staticmethod
    def _frame(columns: dict[str, Array], levels: Levels) -> Any:
        import pandas as pd

        is_split = (levels.column("split", "train") != "train").any()
        return pd.DataFrame(columns | ({"split": levels.info["split"]} if is_split else {}))
