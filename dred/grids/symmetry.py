"""Rotations and reflections of grids."""

import numpy as np

from dred.support.types import Array


def symmetries(grids: Array) -> list[Array]:
    """The rotations and reflections of [..., height, width] that keep its shape: 8, or 4."""
    flips = [grids, grids[..., ::-1], grids[..., ::-1, :], grids[..., ::-1, ::-1]]
    if grids.shape[-1] != grids.shape[-2]:
        return flips
    return flips + [flip.swapaxes(-1, -2) for flip in flips]


def random_symmetry(grids: Array, rng: np.random.Generator) -> Array:
    """Each of [n, height, width] in one of its orientations, drawn uniformly."""
    turned = np.stack(symmetries(grids))
    return np.asarray(turned[rng.integers(0, len(turned), len(grids)), np.arange(len(grids))])


def orientations(grids: Array) -> Array:
    """[8, n, height, width]: the `symmetries` of each of padded levels, twice over if it has 4."""
    turned = np.zeros((8, *grids.shape), grids.dtype)
    sizes = np.column_stack([grids.any(2).sum(1), grids.any(1).sum(1)])
    for height, width in np.unique(sizes, axis=0):
        rows = (sizes == (height, width)).all(1)
        turned[:, rows, :height, :width] = (symmetries(grids[rows, :height, :width]) * 2)[:8]
    return turned
