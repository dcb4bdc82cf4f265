"""Giving an environment a tile level, as rows of text."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from gymnasium.utils.env_checker import data_equivalence

from dred.core.levels import Levels
from dred.data.tile_levels import rows_of
from dred.domains.gym.preparation import Env, Preparation
from dred.spaces.tiles import Tiles
from dred.support.components import call, locate
from dred.support.errors import DredError, first_line
from dred.support.types import Array

_TRIED = 8


def as_tiles(given: Any) -> Tiles:
    """`Tiles`, or as a config has them: true, or their arguments by name."""
    if isinstance(given, Tiles):
        return given
    if given is not True and not isinstance(given, Mapping):
        raise DredError(
            f"tiles is {given!r:.40}, and should be dred.Tiles(), its arguments or true"
        )
    return call(Tiles, {} if given is True else dict(given), "domain.tiles")


class TilePreparation(Preparation):
    """`apply` gets the unwrapped environment and the rows. With none, they go in `next_level`."""

    def __call__(self, env: Env, level: Array, item: object = None) -> None:
        inner: Any = env.unwrapped
        rows = rows_of(level)
        if self.apply is not None:
            apply: Any = locate(self.apply) if isinstance(self.apply, str) else self.apply
            apply(inner, rows)
        elif hasattr(inner, "next_level"):
            inner.next_level = rows
        else:
            raise DredError(
                f"{type(inner).__name__} cannot be given a level: pass apply=, a function of it "
                "and the rows, or give it a `next_level` attribute, which its reset reads"
            )

    def try_out(self, env: Env, levels: Levels) -> None:
        """Warn if different levels all begin alike, as they do when a reset ignores them."""
        distinct, seen = levels.distinct(), []
        for level in distinct.data[:: -(-len(distinct) // _TRIED)]:
            try:
                self(env, level)
                seen.append(deepcopy(env.reset(seed=0)[0]))
            except DredError:
                raise
            except Exception as error:
                raise DredError(
                    f"{type(env.unwrapped).__name__} raised {type(error).__name__} "
                    f"({first_line(error)}) on the level {rows_of(level)!r:.300}"
                ) from error
        if len(seen) > 1 and all(data_equivalence(seen[0], other) for other in seen):
            problem = (
                f"{len(seen)} different levels all begin with the same observation: check that its "
                "reset starts the level that it was given before"
            )
            self.tell(env.unwrapped, [problem])
