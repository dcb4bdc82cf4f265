"""What the codes in a grid mean."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dred.grids.paths import distances, with_wall_distances
from dred.support.errors import DredError
from dred.support.types import Array

Role = Literal["start", "goal", "floor"]
_WALL_DEPTH = 3
_MOST_TILES = 255


@dataclass(frozen=True)
class TileSet:
    """The tiles of a game whose levels are uint8 [n, height, width]. Code 0 is padding.

    Every role is optional. What cannot do without one asks for it with `code_of`.

    Attributes:
        tiles: name to code for all tiles but the start and the goal, in the order of features.
        floors: the tiles that can be walked on; the first is plain floor.
        hints: the tiles that a level's graph links to the goal.
        start, goal: tiles that every level holds exactly once.
        frame: the tile of a one-cell border around every level, which is never edited or generated.
        singles: the tiles that a level holds at most once, such as a key.
        wall: the tile that padding counts as; by default the frame, or else the first tile.
        characters: each code's character in text, so the first stands for padding.
    """

    tiles: dict[str, int]
    floors: tuple[int, ...] = ()
    hints: tuple[int, ...] = ()
    start: int | None = None
    goal: int | None = None
    frame: int | None = None
    singles: tuple[int, ...] = ()
    wall: int | None = None
    characters: str = ""

    @classmethod
    def of(
        cls,
        characters: str,
        *,
        floors: str = "",
        singles: str = "",
        start: str = "",
        goal: str = "",
        wall: str = "",
    ) -> TileSet:
        """A tile for each of `characters`, named by it. Roles are given as characters too."""
        codes = {character: code for code, character in enumerate(characters, 1)}
        if not 0 < len(codes) == len(characters) <= _MOST_TILES or set("\0\r\n") & set(codes):
            raise DredError(
                f"a tile set is 1 to {_MOST_TILES} different characters that fit on a line, "
                f"not {characters!r:.60}"
            )
        for character in floors + singles + start + goal + wall:
            if character not in codes:
                raise DredError(f"{character!r} has a role, but is not among {characters!r:.60}")
        ones = start + goal + wall
        if max(len(start), len(goal), len(wall)) > 1 or len(set(ones)) < len(ones):
            raise DredError("start, goal and wall take one character each, and not the same one")
        return cls(
            {name: code for name, code in codes.items() if name not in (start, goal)},
            floors=tuple(codes[character] for character in floors),
            singles=tuple(codes[character] for character in singles),
            start=codes.get(start),
            goal=codes.get(goal),
            wall=codes.get(wall),
            characters="\0" + characters,
        )

    @property
    def ends(self) -> dict[str, int]:
        """The start and the goal, as far as it has them."""
        roles = {"start": self.start, "goal": self.goal}
        return {role: code for role, code in roles.items() if code is not None}

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each of `codes`."""
        return (*self.tiles, *self.ends)

    @property
    def codes(self) -> tuple[int, ...]:
        """All codes in the order of features: `tiles`, then `ends`."""
        return (*self.tiles.values(), *self.ends.values())

    def code_of(self, role: Role, user: str) -> int:
        """The code of a tile that `user`, such as "a learned designer", cannot do without."""
        code = next(iter(self.floors), None) if role == "floor" else self.ends.get(role)
        if code is None:
            raise DredError(f"{user} needs a {role} tile, and this game's tile set names none")
        return code

    def navigable(self, grids: Array) -> Array:
        """Boolean, in the shape of `grids`: the floors, the start and the goal."""
        table = np.zeros(256, bool)
        table[[*self.floors, *self.ends.values()]] = True
        return table[grids]

    def classes(self, grids: Array) -> Array:
        """Each cell's position in `codes`, with padding as the tile that it counts as."""
        codes, outside = self.codes, self.wall or self.frame
        table = np.full(256, 0 if outside is None else codes.index(outside), np.uint8)
        table[list(codes)] = np.arange(len(codes))
        return table[grids]

    def interior(self, grids: Array) -> Array:
        return grids if self.frame is None else grids[:, 1:-1, 1:-1]

    def interior_shape(self, shape: tuple[int, ...]) -> tuple[int, int]:
        margin = 0 if self.frame is None else 2
        return shape[0] - margin, shape[1] - margin

    def unpadded(self, grids: Array) -> Array:
        """Interiors with any padding turned into the tile that it counts as."""
        return np.asarray(np.array(self.codes, np.uint8)[self.classes(self.interior(grids))])

    def framed(self, interiors: Array) -> Array:
        if self.frame is None:
            return interiors
        return np.pad(interiors, ((0, 0), (1, 1), (1, 1)), constant_values=self.frame)

    def goal_distances(self, grids: Array) -> Array:
        """[n, height, width] steps to the goal, `UNREACHABLE` where there is no path."""
        return distances(self.navigable(grids), grids == self.code_of("goal", "a path's length"))

    def tile_distances(self, interiors: Array) -> Array:
        """`goal_distances`, extended to the walls as `wall_distances` defines it."""
        edge, goal = ((0, 0), (1, 1), (1, 1)), self.code_of("goal", "a path's length")
        passable = np.pad(self.navigable(interiors), edge)
        distance = distances(passable, np.pad(interiors == goal, edge))
        return with_wall_distances(passable, distance, _WALL_DEPTH)[:, 1:-1, 1:-1]

    def fault(self, grid: Array) -> tuple[int, str] | None:
        """The row and nature of the first wrong count of a single, start or goal in one grid."""
        for code in (*self.singles, *self.ends.values()):
            rows = np.nonzero(grid == code)[0]
            if len(rows) > 1:
                return int(rows[1]), f"the level has a second {self._label(code)}"
            if len(rows) == 0 and code not in self.singles:
                return 0, f"the level has no {self._label(code)}"
        return None

    def _label(self, code: int) -> str:
        name = self.names[self.codes.index(code)]
        character = self.characters[code] if self.characters else name[0].upper()
        return repr(name) if name == character else f"{name} ({character})"
