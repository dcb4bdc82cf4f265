"""Tile sets without a start or a goal, and the base that the grid worlds share."""

from dataclasses import dataclass, fields
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from dred import CaveEscape, DredError, KeyDoor, Maze, Tiles, check_domain
from dred.core.protocols import Tensorised
from dred.domains.gridworld import tiles
from dred.domains.gridworld.domain import GridWorld
from dred.generators.vae.autoregressive import AutoregressiveVAE
from dred.generators.vae.staged import StagedVAE
from dred.grids.edits import edit, scatter
from dred.grids.graphs import edges
from dred.grids.stats import hint_curves, nearest_distance, tile_distance_table
from dred.grids.symmetry import random_symmetry
from dred.grids.tiles import TileSet

SOKOBAN = TileSet.of(" #$.@", floors=" .@", singles="@", wall="#")
TEXT = "#####\n#@$.#\n# # #\n     \n\n@$.\n # \n"
GRIDS = np.vectorize(lambda code: SOKOBAN.characters.index(chr(code)), [np.uint8])(
    Tiles().parse(TEXT).data
)
PLAYER = SOKOBAN.tiles["@"]
GAME = SimpleNamespace(name="sokoban", grid=SOKOBAN, shape=GRIDS.shape[1:])


@pytest.mark.parametrize(
    ("characters", "roles"),
    [("", {}), ("##", {}), ("#\n", {}), ("#.", {"goal": "G"}), ("#.", {"start": ".", "goal": "."})],
)
def test_bad_tile_sets(characters, roles):
    with pytest.raises(DredError):
        TileSet.of(characters, **roles)


def test_edits_and_random_levels_keep_one_player(rng):
    parents = GRIDS.repeat(200, 0)
    children = edit(SOKOBAN, parents, 3, rng)
    assert ((children == 0) == (parents == 0)).all()
    assert (children != parents).any((1, 2)).mean() > 0.9
    scattered = scatter(SOKOBAN, (4, 4), np.arange(15), rng)
    assert (scattered != SOKOBAN.tiles[" "]).sum((1, 2)).tolist() == list(range(1, 16))
    for grids in (children, scattered):
        assert ((grids == PLAYER).sum((1, 2)) == 1).all()
    without = np.where(parents == PLAYER, 1, parents)
    assert set((edit(SOKOBAN, without, 3, rng) == PLAYER).sum((1, 2))) == {0, 1}


def test_a_start_needs_no_goal(rng):
    tile_set = TileSet.of(".#S", floors=".", start="S")
    grids = edit(tile_set, scatter(tile_set, (3, 3), np.full(100, 4), rng), 5, rng)
    assert ((grids == tile_set.start).sum((1, 2)) == 1).all()
    assert tile_set.fault(np.array([[1, 2]])) == (0, "the level has no start (S)")


def test_statistics_symmetries_and_graphs_need_no_goal(rng):
    counts = np.array([TEXT.count(character) for character in SOKOBAN.tiles])
    assert tile_distance_table(SOKOBAN, GRIDS) == pytest.approx(counts[:, None] / counts.sum())
    assert hint_curves(SOKOBAN, GRIDS) == {}
    whole = SOKOBAN.unpadded(GRIDS)
    assert (whole[GRIDS == 0] == SOKOBAN.tiles["#"]).all()
    assert not nearest_distance(random_symmetry(whole, rng), whole).any()
    row = np.array([[[5, 1, 2, 3]]], np.uint8)
    assert set(zip(*edges(SOKOBAN, row), strict=True)) == {(0, 1), (1, 0), (2, 3), (3, 2)}


def test_the_general_vae_needs_no_roles(rng):
    model = AutoregressiveVAE(GAME, width=8, reach=1, kl_weight=1.0)
    model.study(GRIDS, turned=False)
    made = model.decode(torch.zeros(16, model.latent), rng)
    assert ((made == PLAYER).sum((1, 2)) == 1).all()


def test_what_needs_a_role_names_it(rng):
    with pytest.raises(DredError, match="needs a goal tile"):
        SOKOBAN.goal_distances(GRIDS)
    with pytest.raises(DredError, match="needs a floor tile"):
        edit(TileSet.of(" #$.@"), GRIDS, 1, rng)
    with pytest.raises(DredError, match="vae=grid"):
        StagedVAE(GAME, 4, 2, 1.0)


def test_the_released_schema():
    schema = TileSet({"wall": 2, "empty": 1}, (1,), (), 6, 5, 2, ())
    assert (schema.codes, schema.frame) == ((2, 1, 6, 5), 2)
    assert schema.fault(np.array([[6, 5], [5, 1]])) == (1, "the level has a second goal (G)")


def test_the_three_worlds_are_siblings():
    worlds = (CaveEscape, Maze, KeyDoor)
    assert {world.__bases__ for world in worlds} == {(GridWorld,)}
    assert len({tuple(field.name for field in fields(world)) for world in worlds}) == 1
    assert [issubclass(world, Tensorised) for world in worlds] == [True, False, False]


@dataclass(frozen=True)
class Volcano(GridWorld):
    name = "volcano"
    grid = TileSet(
        {"lava": tiles.LAVA, "wall": tiles.WALL, "empty": tiles.EMPTY},
        floors=(tiles.EMPTY,),
        start=tiles.START,
        goal=tiles.GOAL,
        frame=tiles.WALL,
    )


def test_a_world_of_ones_own():
    world = Volcano(shape=(7, 7), max_objects=5)
    check_domain(world)
    levels = world.parse("#####\n#SLG#\n#...#\n#####")
    assert world.metrics(levels)["shortest_path"].tolist() == [4]
    with pytest.raises(DredError, match="has no moss"):
        world.parse("#####\n#SmG#\n#####")
    with pytest.raises(DredError, match="its own simulator"):
        type("Boxes", (Volcano,), {"grid": SOKOBAN})().simulator(1)
