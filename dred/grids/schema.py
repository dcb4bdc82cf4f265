"""What grid domains share: a description of their tiles, path distances and symmetries."""

from dataclasses import dataclass

import numpy as np

from dred.support.jit import kernel
from dred.support.types import Array

UNREACHABLE = -1
_WALL_DEPTH = 3
NEIGHBOURS = ((0, 1), (1, 0), (0, -1), (-1, 0))
"""(dy, dx) of east, south, west and north."""


@dataclass(frozen=True)
class GridSchema:
    """The meaning of the codes in a grid domain's levels, which are uint8 [n, height, width].

    Attributes:
        tiles: name to code for each terrain tile, in the order of a graph's node features.
        floors: the terrain that can be walked on; the first is plain floor.
        hints: the terrain that a level's graph links to the goal.
        frame: the code of a one-cell border that is no part of the graph, if there is one.
        singles: the terrain that a level may hold only once, such as a key.
    """

    tiles: dict[str, int]
    floors: tuple[int, ...]
    hints: tuple[int, ...]
    start: int
    goal: int
    frame: int | None = None
    singles: tuple[int, ...] = ()

    @property
    def codes(self) -> tuple[int, ...]:
        """All codes in feature order: terrain, start, goal."""
        return (*self.tiles.values(), self.start, self.goal)

    def navigable(self, grids: Array) -> Array:
        table = np.zeros(256, bool)
        table[[*self.floors, self.start, self.goal]] = True
        return table[grids]

    def classes(self, grids: Array) -> Array:
        """Each cell's position in `codes`.

        Padding counts as the frame, or else as the first tile.
        """
        table = np.full(256, 0 if self.frame is None else self.codes.index(self.frame), np.uint8)
        table[list(self.codes)] = np.arange(len(self.codes))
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
        return distances(self.navigable(grids), grids == self.goal)

    def tile_distances(self, interiors: Array) -> Array:
        """`goal_distances`, extended to the walls as `wall_distances` defines it."""
        edge = ((0, 0), (1, 1), (1, 1))
        passable = np.pad(self.navigable(interiors), edge)
        distance = distances(passable, np.pad(interiors == self.goal, edge))
        return _tile_distances(passable, distance, _WALL_DEPTH)[:, 1:-1, 1:-1]

    def fault(self, grid: Array) -> tuple[int, str] | None:
        """The row and nature of what is wrong with one grid's start or goal, if anything."""
        for code, name in ((self.start, "start (S)"), (self.goal, "goal (G)")):
            rows = np.nonzero(grid == code)[0]
            if len(rows) == 0:
                return 0, f"the level has no {name}"
            if len(rows) > 1:
                return int(rows[1]), f"the level has a second {name}"
        return None


@kernel
def flood(passable: Array, y: int, x: int, distance: Array, queue: Array) -> int:
    """Breadth-first search from (y, x) over cells where `distance` is still negative.

    Fills `distance` [height, width], lists the cells reached in `queue` as y << 16 | x, and returns
    their number.
    """
    height, width = passable.shape
    distance[y, x] = 0
    queue[0] = y << 16 | x
    head, tail = 0, 1
    while head < tail:
        y, x = queue[head] >> 16, queue[head] & 0xFFFF
        head += 1
        for dy, dx in NEIGHBOURS:
            v, u = y + dy, x + dx
            if 0 <= v < height and 0 <= u < width and passable[v, u] and distance[v, u] < 0:
                distance[v, u] = distance[y, x] + 1
                queue[tail] = v << 16 | u
                tail += 1
    return tail


@kernel
def distances(passable: Array, source: Array) -> Array:
    """Path distances from the marked cell of each grid; all arrays are [n, height, width]."""
    n, height, width = passable.shape
    out = np.full((n, height, width), UNREACHABLE, np.int32)
    queue = np.empty(height * width, np.int32)
    for i in range(n):
        for y in range(height):
            for x in range(width):
                if source[i, y, x]:
                    flood(passable[i], y, x, out[i], queue)
    return out


@kernel
def wall_distances(passable: Array, distance: Array, depth: int) -> Array:
    """The goal distance of each inner wall, or -1 for one too deep in the rock.

    A wall beside open cells is one step past the nearest of them. A deeper wall takes the least
    sum of such a wall's distance and at most `depth` steps through other walls.
    """
    height, width = passable.shape
    far = np.int32(1 << 30)
    previous = np.where(distance >= 0, distance, far)
    surface = np.full((height, width), far)
    for step in range(min(depth, height * width) + 1):
        current = np.full((height, width), far)
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                best = far
                for dy, dx in NEIGHBOURS:
                    best = min(best, previous[y + dy, x + dx] + 1)
                current[y, x] = far if passable[y, x] else min(best, previous[y, x])
        if step == 0:
            surface = current
        previous = current
    return np.where(surface < far, surface, np.where(previous < far, previous, np.int32(-1)))


@kernel
def _tile_distances(passable: Array, distance: Array, depth: int) -> Array:
    for i in range(len(distance)):
        distance[i] = np.where(
            passable[i], distance[i], wall_distances(passable[i], distance[i], depth)
        )
    return distance


def symmetries(grids: Array) -> list[Array]:
    """The rotations and reflections of [..., height, width] that keep its shape: 8, or 4."""
    flips = [grids, grids[..., ::-1], grids[..., ::-1, :], grids[..., ::-1, ::-1]]
    if grids.shape[-1] != grids.shape[-2]:
        return flips
    return flips + [flip.swapaxes(-1, -2) for flip in flips]


@kernel
def largest_regions(passable: Array) -> Array:
    """Boolean [n, height, width]: the largest connected part of each grid."""
    n, height, width = passable.shape
    out = np.zeros((n, height, width), np.bool_)
    distance = np.empty((height, width), np.int32)
    region, best = np.empty(height * width, np.int32), np.empty(height * width, np.int32)
    for i in range(n):
        distance[:] = UNREACHABLE
        most = 0
        for y in range(height):
            for x in range(width):
                if passable[i, y, x] and distance[y, x] < 0:
                    size = flood(passable[i], y, x, distance, region)
                    if size > most:
                        most, region, best = size, best, region
        for k in range(most):
            out[i, best[k] >> 16, best[k] & 0xFFFF] = True
    return out


def random_symmetry(grids: Array, rng: np.random.Generator) -> Array:
    """Each of [n, height, width] in one of its orientations, drawn uniformly."""
    turned = np.stack(symmetries(grids))
    return np.asarray(turned[rng.integers(0, len(turned), len(grids)), np.arange(len(grids))])
