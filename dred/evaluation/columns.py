"""What an episode's row says of its level."""

import pandas as pd

from dred.core.levels import Levels
from dred.core.protocols import Bounded, Domain, Tabular
from dred.core.spaces import LevelSpace, space_of
from dred.spaces.base import made_whole, rearranges
from dred.support.types import Array

_BOOKKEEPING = {"split", "structure", "line", "layout_id", "origin", "depth", "learn", "solvable"}
_GRID_RULES = {"direction", "max_steps", "opaque", "trial"}


def level_columns(domain: Domain, levels: Levels) -> dict[str, Array]:
    """Named [levels] columns: the parameters, then the user's own."""
    if rearranges(domain):  # tiles that have seen no levels take their kinds of piece from these
        domain = made_whole(domain, lambda: levels)
    space, metrics = space_of(domain), domain.metrics(levels[:1])
    if isinstance(space, LevelSpace):
        parameters = space.features(levels)
        if not parameters and isinstance(space, Tabular):  # a seed predicts nothing
            frame = space.to_frame(levels).drop(columns="split", errors="ignore")
            parameters = {name: frame[name].to_numpy() for name in frame}
    elif isinstance(space, Bounded):
        parameters = {k: v for k, v in domain.metrics(levels).items() if k != "solvable"}
    else:
        parameters = {}
    ours = {*_BOOKKEEPING, *metrics, *parameters}
    ours |= set() if isinstance(space, Tabular) else _GRID_RULES
    return parameters | {name: c for name, c in levels.info.items() if name not in ours}


def with_columns(episodes: pd.DataFrame, columns: dict[str, Array]) -> pd.DataFrame:
    """`episodes` has equally many rows for each level in turn. A taken name gains `level_`."""
    added: dict[str, object] = {}
    for name, column in columns.items():
        free = name
        while free in episodes or free in added or (free != name and free in columns):
            free = f"level_{free}"
        rows = column.repeat(len(episodes) // len(column), axis=0)
        added[free] = rows if rows.ndim == 1 else rows.tolist()
    return pd.concat([episodes, pd.DataFrame(added, episodes.index)], axis=1)


def joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """One below the other. Whole numbers stay exact in a column that some of them lack."""
    shared = set.intersection(*(set(table) for table in tables))
    exact = [
        table.astype({k: "Int64" for k in table if k not in shared and table[k].dtype.kind == "i"})
        for table in tables
    ]
    return pd.concat(exact, ignore_index=True)
