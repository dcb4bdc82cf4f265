"""A look at the levels that an update draws."""

from pathlib import Path

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Domain, LevelSource
from dred.support.pictures import contact_sheet, save_picture
from dred.support.types import Array, Stats

_WATCHED, _ACROSS = 24, 8


def mean(values: Array) -> float:
    return float(values.mean()) if len(values) else float("nan")


class DrawnLevels:
    """Keeps a few of them, for the log's level metrics and for screenshots."""

    def __init__(self, domain: Domain):
        self.domain = domain
        self.kept: list[Levels] = []

    def watch(self, source: LevelSource) -> LevelSource:
        self.kept, room = [], _WATCHED

        def draw(n: int) -> Levels:
            nonlocal room
            levels = source(n)
            if room > 0:
                self.kept.append(levels[:: -(-n // room)])
                room -= len(self.kept[-1])
            return levels

        return draw

    def metrics(self) -> Stats:
        if not self.kept:
            return {}
        metrics = self.domain.metrics(Levels.concatenate(self.kept))
        solvable = metrics.pop("solvable")
        found = {f"level_{name}": mean(c[solvable & ~np.isnan(c)]) for name, c in metrics.items()}
        return {"level_solvable": float(solvable.mean())} | found

    def photograph(self, path: Path) -> None:
        if not self.kept:
            return
        levels = Levels.concatenate(self.kept)
        origins, depths = levels.column("origin", "generated"), levels.column("depth", 0)
        cells = [
            (self.domain.render(level), f"{origin}, depth {depth}" if depth else origin)
            for level, origin, depth in zip(levels.data, origins, depths, strict=True)
        ]
        rows = [("", cells[start : start + _ACROSS]) for start in range(0, len(cells), _ACROSS)]
        save_picture(path, contact_sheet(rows))
