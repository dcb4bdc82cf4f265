"""Which cells are linked, against NetworkX."""

import networkx as nx
import numpy as np
import pytest

from dred.grids.links import MOST_OBJECTS, links


def test_links_equal_networkx(rng):
    for _ in range(30):
        ground = rng.random((5, 6)) < 0.7
        places = rng.choice(np.flatnonzero(ground), 2, replace=False)
        first, second = (divmod(int(place), 6) for place in places)
        graph = nx.grid_2d_graph(5, 6).subgraph(map(tuple, np.argwhere(ground).tolist()))
        found = links(ground[None], places[None])[0]
        lengths = nx.shortest_path_length(graph, first)
        for cell in set(graph) - {first, second}:
            assert found[cell][1] == (cell in lengths)
            kept = nx.node_connected_component(graph.subgraph(set(graph) - {cell}), first)
            assert found[cell][1 + 7 * MOST_OBJECTS] == (second in lengths and second not in kept)
            assert found[cell][7] == pytest.approx(4 / max(len(kept) - (cell not in lengths), 1))
            if cell in lengths:
                assert found[cell][2] == pytest.approx(np.log(lengths[cell] + 1) - 2, abs=1e-6)
