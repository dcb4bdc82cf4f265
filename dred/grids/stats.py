"""How sets of grid levels compare."""

from itertools import product

import numpy as np
from scipy.special import rel_entr

from dred.core.levels import pad
from dred.grids.symmetry import symmetries
from dred.grids.tiles import TileSet
from dred.support.types import Array

_CELLS_AT_ONCE = 2**19
_NOISE = 0.002  # a distance with a smaller share of the cells says nothing


def tile_distance_table(schema: TileSet, grids: Array, weights: Array | None = None) -> Array:
    """[tiles, distance]: the joint distribution of a cell's tile and path distance to the goal.

    Column 0 holds the cells that have no such distance, which in a game without a goal is all of
    them. `weights` are the levels' probabilities.
    """
    interiors = schema.interior(grids)
    classes, distances = schema.classes(interiors), np.zeros(interiors.shape, np.int32)
    if schema.goal is not None:
        distances = np.maximum(schema.tile_distances(interiors), 0)
    counted = (classes < len(schema.tiles)) & (interiors != 0)
    mass = np.broadcast_to(1.0 if weights is None else weights[:, None, None], counted.shape)
    columns = int(distances.max()) + 1
    cells = classes[counted].astype(np.int64) * columns + distances[counted]
    table = np.bincount(cells, mass[counted], len(schema.tiles) * columns).reshape(-1, columns)
    return table / table.sum()


def jensen_shannon(p: Array, q: Array) -> float:
    """The divergence of two tables in nats, from 0 to ln 2. The narrower is padded with zeros."""
    shape = tuple(np.maximum(p.shape, q.shape))
    p, q = pad(p[None], shape), pad(q[None], shape)
    middle = (p + q) / 2
    return float(rel_entr(p, middle).sum() + rel_entr(q, middle).sum()) / 2


def hint_curves(schema: TileSet, grids: Array) -> dict[str, Array]:
    """For each hint tile, its share of the floors (or of the obstacles) at each goal distance."""
    table = tile_distance_table(schema, grids)
    codes = np.array(list(schema.tiles.values()))
    is_floor = np.isin(codes, schema.floors)
    curves = {}
    for row, name in enumerate(schema.tiles):
        if codes[row] in schema.hints:
            kind = table[is_floor == is_floor[row]].sum(0)
            seen = (kind > _NOISE * kind.sum()) & (np.arange(len(kind)) > 0)
            curves[name] = np.divide(table[row], kind, out=np.full(len(kind), np.nan), where=seen)
    return curves


def nearest_distance(grids: Array, known: Array) -> Array:
    """[n]: the share of cells that differ from the nearest of `known`, turned any way."""
    values, cells = np.union1d(grids, known), grids[0].size
    step = max(1, _CELLS_AT_ONCE // cells)

    def one_hot(batch: Array) -> Array:
        matches = batch.reshape(len(batch), -1, 1) == values
        return np.asarray(matches.reshape(len(batch), -1), np.float32)

    best = np.zeros(len(grids))
    for mine, theirs in product(range(0, len(grids), step), range(0, len(known), step)):
        rows, others = slice(mine, mine + step), one_hot(known[theirs : theirs + step])
        for turned in symmetries(grids[rows]):
            best[rows] = np.maximum(best[rows], (one_hot(turned) @ others.T).max(1))
    return 1 - best / cells
