"""A grid level as a graph, with one node for each interior cell, numbered column by column."""

import numpy as np

from dred.grids.tiles import TileSet
from dred.support.types import Array


def node_classes(schema: TileSet, interiors: Array) -> Array:
    """[n, nodes]: each node's position in `schema.codes`."""
    return schema.classes(interiors).transpose(0, 2, 1).reshape(len(interiors), -1)


def edges(schema: TileSet, interiors: Array) -> tuple[Array, Array]:
    """The sources and targets of a batch's edges, with nodes numbered on from level to level.

    Neighbours are joined if both are navigable or both are not, and a goal is joined to the start
    and to every hint. Each edge appears once in each direction.
    """
    grids = interiors.transpose(0, 2, 1)
    nodes = np.arange(grids.size).reshape(grids.shape)
    navigable = schema.navigable(grids)
    across = navigable[:, 1:] == navigable[:, :-1]
    down = navigable[:, :, 1:] == navigable[:, :, :-1]
    one = [nodes[:, 1:][across], nodes[:, :, 1:][down]]
    other = [nodes[:, :-1][across], nodes[:, :, :-1][down]]
    if schema.goal is not None:
        level, x, y = np.nonzero(np.isin(grids, (*schema.hints, schema.ends.get("start", -1))))
        goals = (grids == schema.goal).reshape(len(grids), -1).argmax(1)
        goal_x, goal_y = np.divmod(goals[level], grids.shape[2])
        new = (np.abs(x - goal_x) + np.abs(y - goal_y) > 1) | ~navigable[level, x, y]
        one.append(nodes[level, x, y][new])
        other.append(nodes[level, goal_x, goal_y][new])
    return np.concatenate([*one, *other]), np.concatenate([*other, *one])
