"""Metrics, tile placement, text, random levels and edits."""

from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE, ROOM, needs_reference

from dred import CaveEscape, DredError, Levels
from dred.domains.gridworld.placement import TileRule, place
from dred.domains.gridworld.tiles import EMPTY, GOAL, LAVA, MOSS, SCHEMA, START, WALL, fault
from dred.support.files import read_text


def graph_of(level):
    graph = nx.grid_2d_graph(*level.shape)
    return graph.subgraph(cell for cell in graph if level[cell] not in (WALL, LAVA))


def find(level, tile):
    return tuple(np.argwhere(level == tile)[0].tolist())


def test_metrics_equal_networkx(domain, caves, rng):
    levels = Levels.concatenate([caves[::4], domain.mutate(caves, 30, rng)])
    found = domain.metrics(levels)
    assert 0 < found["solvable"].mean() < 1
    for i, level in enumerate(levels.data):
        graph, start, goal = graph_of(level), find(level, START), find(level, GOAL)
        reached = graph.subgraph(nx.node_connected_component(graph, start))
        assert found["navigable"][i] == len(reached)
        assert found["moss_density"][i] == (level == MOSS).sum() / len(graph)
        assert found["lava_density"][i] == (level == LAVA).sum() / (169 - len(graph))
        assert found["solvable"][i] == (goal in reached)
        if goal in reached:
            assert found["shortest_path"][i] == nx.shortest_path_length(graph, start, goal)
            assert found["resistance"][i] == pytest.approx(
                nx.resistance_distance(reached, start, goal)
            )


@needs_reference
def test_metrics_equal_the_references(domain):
    found = domain.metrics(domain.parse(read_text(REFERENCE / "cave_escape_8.txt")))
    expected = pd.read_csv(REFERENCE / "cave_escape_8.csv").iloc[:, 2:]
    assert np.allclose(pd.DataFrame(found)[expected.columns], expected, rtol=0, atol=5.1e-5)


def test_cave_escape_placement(caves):
    for level in caves.data:
        distance = nx.shortest_path_length(graph_of(level), find(level, GOAL))
        others = [d for d in distance.values() if d]
        assert len(distance) == len(graph_of(level))
        assert distance[find(level, START)] == int(np.median(others))
        assert int(0.1 * len(others)) - 1 <= (level == MOSS).sum() <= 0.25 * len(others)
        assert fault(level) is None


def two_cells(rock):
    """A layout of two open cells at the left end of a row of `rock` walls."""
    return SCHEMA.framed(np.array([[[EMPTY, EMPTY] + [WALL] * rock]] * 200_000, np.uint8))


@pytest.mark.parametrize(
    ("weighting", "temperature", "weights"),
    [
        ("rank", 1, [1 / 4, 1 / 3, 1 / 2, 1]),
        ("rank", 2, [4**-0.5, 3**-0.5, 2**-0.5, 1]),
        ("power", 0.5, [1, 4, 9, 16]),
    ],
)
def test_lava_follows_its_weights_to_the_sampling_depth(weighting, temperature, weights):
    rule = TileRule("lava", "wall", "far", 0.25, temperature, weighting)
    levels, _ = place(two_cells(6), np.arange(200_000), [rule], True)
    rows = levels[levels[:, 1, 2] == GOAL, 1, 3:-1]
    assert (rows == LAVA).mean(0) == pytest.approx(
        [*np.divide(weights, sum(weights)), 0, 0], abs=0.006
    )


def test_ties_in_rank_are_broken_at_random():
    layouts = SCHEMA.framed(np.full((20_000, 1, 7), EMPTY, np.uint8))
    levels, _ = place(
        layouts, np.arange(20_000), [TileRule("moss", "empty", "near", 0.2, 0.01)], True
    )
    rows = levels[levels[:, 1, 4] == GOAL, 1, 1:-1]
    assert (rows == MOSS).mean(0) == pytest.approx([0, 0, 0.5, 0, 0.5, 0, 0], abs=0.03)


def test_a_rule_that_blocks_cells_leaves_the_level_solvable(domain):
    layouts = SCHEMA.framed(np.full((300, 5, 5), EMPTY, np.uint8))
    levels, placed = place(layouts, np.arange(300), [TileRule("lava", "empty", "near", 0.5)], False)
    assert 0 < placed.mean() < 1
    assert domain.metrics(Levels.of(levels[placed]))["solvable"].all()
    assert ((levels == LAVA).sum((1, 2)) == 12).all()


def test_random_levels(domain, rng):
    levels = domain.random_levels(3000, rng)
    counts = np.stack(
        [(levels.data[:, 1:-1, 1:-1] == tile).sum((1, 2)) for tile in (WALL, LAVA, MOSS)]
    )
    assert set(counts.sum(0)) == set(range(60))
    assert counts.mean(1) == pytest.approx([59 / 6] * 3, rel=0.05)
    assert not any(map(fault, levels.data))


@pytest.mark.parametrize("shape", [(15, 15), (3, 4), (4, 6)])
def test_edits_keep_levels_well_formed(rng, shape):
    domain = CaveEscape(shape=shape)
    levels = domain.random_levels(200, rng)
    for _ in range(10):
        parents, levels = levels, domain.mutate(levels, 5, rng)
        assert not any(map(fault, levels.data))
        assert 1 <= (levels.data != parents.data).sum((1, 2)).max() <= 9


@pytest.mark.parametrize(
    "saved",
    [
        (ROOM + "\n" + ROOM).replace("\n", "\r\n").encode("utf-8-sig"),
        (ROOM + "\n" + ROOM).encode("utf-16"),
        (ROOM + "\n" + ROOM).swapcase().replace("\n", " \t\n").encode(),
        f"\n\n# my level\n{ROOM}\n\n  \n; caf\xe9\n// note\n{ROOM.strip()}  ; last".encode(),
    ],
)
def test_text_as_people_save_it(tmp_path, domain, saved):
    (tmp_path / "levels.txt").write_bytes(saved)
    assert domain.format(domain.parse(read_text(tmp_path / "levels.txt"))) == ROOM + "\n" + ROOM


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("#.L.#", "#.L#", "line 9: this row has 4 cells"),
        ("L", "x", "line 9: unknown character 'x' in column 3"),
        ("m", "G", "line 10: the level has a second goal"),
        ("S", ".", "line 7: the level has no start"),
        ("#.L", "..L", "line 9: the level's border"),
        ("#####", "#" * 256, "line 7: past the limit of 255"),
    ],
)
def test_bad_text_is_reported_with_file_and_line(domain, old, new, message):
    with pytest.raises(DredError, match=f"mine.txt, {message}"):
        domain.parse(ROOM + "\n" + ROOM.replace(old, new), "mine.txt")


def test_remembered_metrics_are_those_of_a_thread_that_remembers_none(domain, caves):
    edited = domain.mutate(caves, 1, np.random.default_rng(0))
    domain.metrics(caves)
    for levels in (caves, edited):
        with ThreadPoolExecutor(1) as pool:
            np.testing.assert_equal(
                domain.metrics(levels), pool.submit(domain.metrics, levels).result()
            )
