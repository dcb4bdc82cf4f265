"""What can be counted in a set of grids, with no knowledge of the game."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.linalg import null_space
from scipy.special import rel_entr

from dred.grids.paths import distances
from dred.support.errors import DredError
from dred.support.types import Array

# A tile is ground if more than this share of the levels need it to link their objects.
_NEEDED_BY = 0.05
_RARE, _FEW = 0.1, 16  # a piece's share of all cells, and its number in any one level
_UNLIKE = 1.0  # nats
SIDES = np.array([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]], bool)
_LINKED = np.pad(SIDES, ((1, 1), (0, 0), (0, 0)))
_CROSS = np.array([[[0, 1, 0], [1, 0, 1], [0, 1, 0]]], bool)
_AROUND = np.ones((1, 3, 3), bool)


@dataclass(frozen=True)
class Census:
    """The roles of the codes in levels, which are integers [n, height, width] with 0 for padding.

    Attributes:
        frame: the tile that fills the outermost cells of every level, or 0.
        floor: the common tile that links the rare ones best.
        counted: the tiles whose numbers are fixed, or tied to each other, in every level.
        pieces: the rare tiles, and the counted ones that are few. Those that are most particular
            about their place come first.
        terrain: all other tiles, the floor first.
        beneath: the terrain that each piece stands on.
        ground: the pieces, and the terrain that links them.
        walled: whether hardly any of the outermost cells are ground.
        enclosed: whether hardly any piece has a path over the ground to a level's edge.
    """

    frame: int
    floor: int
    counted: tuple[int, ...]
    pieces: tuple[int, ...]
    terrain: tuple[int, ...]
    beneath: tuple[int, ...]
    ground: tuple[int, ...]
    walled: bool
    enclosed: bool

    @classmethod
    def of(cls, grids: Array, objects: tuple[int, ...] = ()) -> Census:
        """`objects` are known to be pieces, whatever their numbers."""
        rim, inside = edges(grids), grids != 0
        outermost = np.unique(grids[rim])
        is_framed = len(outermost) == 1 and (inside & ~rim).any((1, 2)).all()
        inner = np.where(rim, 0, grids) if is_framed else grids
        codes = np.unique(inner[inner != 0])
        counts = np.stack([(inner == code).sum((1, 2)) for code in codes], 1)
        totals = counts.sum(0)
        is_object = np.isin(codes, objects)
        if is_object.all():
            raise DredError("these levels have no floor, so there is nothing to learn from them")
        is_rare = is_object | (totals < min(_RARE * totals.sum(), totals[~is_object].max()))
        rare = np.isin(inner, codes[is_rare])
        common = codes[~is_rare][np.argsort(-totals[~is_rare], kind="stable")]
        # Where two link them as well, one that gathers at the edge is the wall.
        at_edge = {
            c for c in common if (grids[rim] == c).mean() > 1.1 * (grids[inside] == c).mean()
        }
        floor = min(common, key=lambda code: (_regions(rare, inner == code), code in at_edge))

        # The floor is left out, or levels of one size would tie all numbers together.
        is_counted = np.zeros(len(codes), bool)
        is_counted[codes != floor] = _are_tied(counts[:, codes != floor])
        is_few = counts.max(0) <= _FEW
        is_piece = (is_counted & (is_rare | is_few)) | (is_rare & is_few)
        pieces = codes[is_piece]
        ground = np.union1d(pieces, floor)
        classes = np.where(inner, codes.searchsorted(inner), len(codes))
        linking = codes[find_ground(classes, np.flatnonzero(is_piece), len(codes))]
        if len(linking) < len(codes):
            ground = np.union1d(ground, linking)
        on_ground = np.isin(inner, ground)
        placed = np.isin(inner, pieces)
        order = sorted(pieces.tolist(), key=lambda piece: -_choosiness(inner == piece, on_ground))
        free = [int(floor), *codes[~is_piece & ~is_counted & (codes != floor)].tolist()]
        return cls(
            int(outermost[0]) if is_framed else 0,
            int(floor),
            tuple(codes[is_counted].tolist()),
            tuple(order),
            (int(floor), *codes[~is_piece & (codes != floor)].tolist()),
            tuple(_beneath(inner, piece, free) for piece in order),
            tuple(ground.tolist()),
            bool(on_ground[rim].mean() < _RARE),
            bool(placed.any() and _outdoors(on_ground, rim)[placed].mean() < _RARE),
        )

    def __str__(self) -> str:
        free = [piece for piece in self.pieces if piece not in self.counted]
        roles = {"floor": [self.floor], "other terrain": self.paints[1:], "counted": self.counted}
        roles |= {"other pieces": free, "frame": [self.frame] * bool(self.frame)}
        return ", ".join(f"{role} {''.join(map(chr, of))!r}" for role, of in roles.items() if of)

    @property
    def paints(self) -> list[int]:
        """The terrain whose numbers are free to change."""
        return [code for code in self.terrain if code not in self.counted]

    def changeable(self, grids: Array) -> Array:
        """[n, height, width]: all cells but the frame, or what else shuts the pieces in."""
        rim, inside = edges(grids), grids != 0
        if self.frame or not self.enclosed:
            return inside & ~(rim & self.walled)
        outdoors = _outdoors(np.isin(grids, self.ground), rim)
        return inside & ~rim & ~ndimage.binary_dilation(outdoors, _AROUND)

    def leaks(self, grids: Array) -> Array:
        """[n]: whether a level lets a piece out, as the game's own do not."""
        if self.frame or not self.enclosed:
            return np.zeros(len(grids), bool)
        outdoors = _outdoors(np.isin(grids, self.ground), edges(grids))
        return np.asarray((outdoors & np.isin(grids, self.pieces)).any((1, 2)))


def edges(grids: Array) -> Array:
    """[n, height, width]: each level's outermost cells."""
    return (grids != 0) & ~ndimage.binary_erosion(grids != 0, SIDES)


def _regions(things: Array, between: Array) -> int:
    """How many separate groups the `things` make, if the cells `between` link them."""
    return len(np.unique(ndimage.label(things | between, _LINKED)[0][things]))


def _outdoors(ground: Array, rim: Array) -> Array:
    return ndimage.binary_propagation(ground & rim, SIDES, ground)


def _are_tied(counts: Array) -> Array:
    """[tiles]: whether each is in a weighted sum of `counts` [n, tiles] that never changes."""
    changes = (counts - counts[0]).astype(np.float64)
    if not changes.size:
        return np.zeros(0, bool)
    return (np.abs(null_space(np.linalg.qr(changes, "r"), 1e-10)) > 1e-6).any(1)


def _beneath(grids: Array, piece: int, terrain: list[int]) -> int:
    """The first of the `terrain`, unless another's neighbours are far more like the piece's."""
    counts = np.array(
        [
            [(ndimage.binary_dilation(grids == a, _CROSS) & (grids == b)).sum() for b in terrain]
            for a in (piece, *terrain)
        ]
    )
    shares = (counts + 0.1) / (counts + 0.1).sum(1, keepdims=True)
    surprise = rel_entr(shares[0], shares[1:]).sum(1)
    return terrain[surprise.argmin()] if surprise[0] > surprise.min() + _UNLIKE else terrain[0]


def _choosiness(places: Array, ground: Array) -> float:
    """How much the shape of the ground around `places` differs from that around all of it."""
    shapes = ndimage.correlate(
        ground.astype(int), [[[0, 1, 0], [2, 0, 4], [0, 8, 0]]], mode="constant"
    )
    usual = np.bincount(shapes[ground], minlength=16) / ground.sum()
    own = np.bincount(shapes[places], minlength=16) + 8 * usual  # a few cases prove little
    return float(rel_entr(own / own.sum(), usual).sum())


def find_ground(cells: Array, objects: Array, classes: int) -> Array:
    """Boolean [classes]: the objects, and as few tiles as link them about as often as all would.

    The tiles that stand beside objects least, for their number, are the first to be tried without.
    """
    placed = np.isin(cells, objects)
    first = placed & (placed.reshape(len(cells), -1).cumsum(1).reshape(cells.shape) == 1)
    beside = np.zeros_like(placed)
    beside[:, 1:] |= placed[:, :-1]
    beside[:, :-1] |= placed[:, 1:]
    beside[:, :, 1:] |= placed[:, :, :-1]
    beside[:, :, :-1] |= placed[:, :, 1:]
    counts, near = (np.bincount(c.ravel(), minlength=classes + 1) for c in (cells, cells[beside]))
    ground = (counts > 0) & (np.arange(classes + 1) < classes)
    for tile in np.argsort(near / np.maximum(counts, 1), kind="stable"):
        if tile not in objects:
            fewer = ground & (np.arange(classes + 1) != tile)
            stranded = placed & (distances(fewer[cells], first) < 0)
            if stranded.any((1, 2)).mean() <= _NEEDED_BY:
                ground = fewer
    return ground[:-1]
