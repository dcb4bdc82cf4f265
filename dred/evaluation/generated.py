"""Drawing a generator's levels, and measuring them."""

import numpy as np

from dred.core.levels import Levels, pad
from dred.core.protocols import Domain, Gridded, LevelGenerator
from dred.grids.stats import jensen_shannon, nearest_distance, tile_distance_table
from dred.support.types import Stats

_BATCH = 1536  # a multiple of the usual numbers of points on an interpolation


def generate_many(generator: LevelGenerator, n: int, rng: np.random.Generator) -> Levels:
    """In batches, so that a network's memory does not grow with `n`."""
    return Levels.concatenate(
        [generator.generate(min(_BATCH, n - start), rng) for start in range(0, n, _BATCH)]
    )


def measure_levels(domain: Domain, levels: Levels, training: Levels) -> Stats:
    """The solvable share; for grids also the JSD to the training levels, and novelty.

    Novelty is the share of cells that differ from the nearest training level in any orientation:
    by tile, and for `layout_novelty` by being navigable alone.
    """
    found = {"solvable": float(domain.metrics(levels)["solvable"].mean())}
    if not isinstance(domain, Gridded):
        return found
    schema = domain.grid
    shape = np.maximum(levels.shape, training.shape)  # test levels may be larger
    mine, theirs = (schema.unpadded(pad(each.data, shape)) for each in (levels, training))
    return found | {
        "jsd": jensen_shannon(
            tile_distance_table(schema, levels.data), tile_distance_table(schema, training.data)
        ),
        "novelty": float(nearest_distance(mine, theirs).mean()),
        "layout_novelty": float(
            nearest_distance(schema.navigable(mine), schema.navigable(theirs)).mean()
        ),
    }
