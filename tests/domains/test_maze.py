from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import dred
from dred import Maze, check_domain
from dred.domains.gridworld.tiles import GOAL, START, WALL, fault
from dred.domains.maze.benchmark import perfect_maze
from dred.evaluation.agents import baselines
from dred.evaluation.scoring import EvalSettings, play_levels
from dred.grids.text import cropped

# Each task's side, step limit and shortest paths, as published.
PUBLISHED = {
    "SixteenRooms": (15, 450, (20, 20)),
    "SixteenRoomsFewerDoors": (15, 450, (22, 22)),
    "Labyrinth": (15, 450, (96, 96)),
    "Labyrinth2": (15, 450, (96, 96)),
    "Maze": (15, 450, (40, 40)),
    "Maze2": (15, 450, (56, 56)),
    "Maze3": (15, 450, (39, 39)),
    "SmallCorridor": (15, 450, (13, 21)),
    "LargeCorridor": (21, 882, (19, 33)),
    "PerfectMazeMedium": (21, 882, None),
    "SimpleCrossing": (11, 484, None),
    "FourRooms": (19, 100, None),
}


@pytest.fixture(scope="module")
def dcd(roots):
    return dred.generate(domain="maze", dataset="maze_dcd", datasets_root=roots / "datasets").read()


def test_contract():
    check_domain(Maze(max_steps=20))


def test_the_twelve_tasks(dcd):
    simulator = Maze().simulator(len(dcd))
    simulator.reset(np.arange(len(dcd)), dcd, np.arange(len(dcd)))
    hidden = (simulator.observe()[:, :-1] == 0).any(1)
    assert list(dict.fromkeys(dcd.info["structure"])) == list(PUBLISHED)
    for name, (side, limit, paths) in PUBLISHED.items():
        rows = dcd.info["structure"] == name
        found = dcd[rows].info["shortest_path"]
        assert (rows.sum(), cropped(dcd[rows].data[0]).shape) == (100, (side, side))
        assert set(simulator.agents[rows, 4]) == {limit}
        assert set(simulator.agents[rows, 2]) == ({0, 1, 2, 3} if name == "FourRooms" else {0})
        assert hidden[rows].any() == (name in ("SimpleCrossing", "FourRooms"))
        assert (found.min(), found.max()) == paths if paths else found.min() > 0
    goals = np.unique(dcd[dcd.info["structure"] == "SmallCorridor"].ids, return_counts=True)[1]
    assert goals.tolist() == [10] * 10


def test_copies_of_a_fixed_maze_are_different_episodes(dcd):
    rooms = dcd[:100]
    assert len(set(rooms.ids)) == 1
    assert len(set(EvalSettings().seeds(rooms, 0))) == 100
    played = play_levels(baselines(Maze())[1], rooms[:1], EvalSettings())
    assert played["return"][0, 0] == pytest.approx(1 - 0.9 * played["length"][0, 0] / 450)


def test_a_perfect_maze_is_a_tree_between_corners(rng):
    grid = perfect_maze(21, rng)
    graph = nx.grid_2d_graph(21, 21)
    graph.remove_nodes_from(map(tuple, np.argwhere(grid == WALL)))
    assert nx.is_tree(graph)
    assert (grid[1::2, 1::2] != WALL).all()
    assert {START, GOAL} < set(grid[1::18, 1::18].flat)


def test_random_levels_and_edits(rng):
    domain = Maze()
    levels = domain.random_levels(4000, rng)
    expected = np.mean([167 * (1 - (168 / 169) ** draws) for draws in range(60)])
    assert domain.metrics(levels)["walls"].mean() == pytest.approx(expected, abs=0.7)
    children = domain.mutate(domain.simple_levels(3000, rng), 3, rng)
    assert domain.metrics(children)["walls"].mean() == pytest.approx(1, abs=0.06)
    assert not any(map(fault, [*levels.data[:500], *children.data[:500]]))


def test_a_direction_and_a_limit_reach_the_episode(cli):
    text = "#####\n#G.<#\n#####\n\n#####\n#G.S#\n#####\n"
    Path("mine.txt").write_text(text)
    cli("import domain=maze source=mine.txt out=d")
    cli("export domain=maze source=d out=back.txt")
    assert Path("back.txt").read_text() == text
    cli("train domain=maze method=mna updates=2")
    cli("eval datasets=d baselines=true episodes=9 max_steps=10")
    oracle = pd.read_csv("results/model.csv").query("xpid == 'oracle'")
    assert oracle["return"][:9].tolist() == pytest.approx([1 - 0.9 * 2 / 10] * 9)
    assert oracle["length"][9:].max() > 2
