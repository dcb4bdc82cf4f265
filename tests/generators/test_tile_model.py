"""The model of a tile game's levels."""

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import ROOT
from scipy import ndimage

import dred
from dred.generators.tiles.model import TileModel
from dred.generators.tiles.storage import _CODE, fitted
from dred.generators.tiles.terrain import Regions
from dred.grids.census import Census
from dred.grids.reach import OF_CELL, reach
from examples.sokoban import solvable
from experiments.tiles.samples import scattered

SPACE = dred.Tiles().adopt(ROOT / "examples/data/sokoban.txt")
DATA = SPACE.adopted.data


def test_regions_are_those_that_scipy_finds(rng):
    grids = rng.random((50, 6, 7)) < 0.6
    regions = Regions(np.tile([6, 7], (50, 1)), (6, 7))
    for y, x in np.ndindex(6, 7):
        regions.write(y, x, grids[:, y, x])
        for number, grid in enumerate(grids):
            labels, count = ndimage.label(grid & (np.arange(42).reshape(6, 7) <= 7 * y + x))
            area = regions.areas[number, regions.latest[number, x]]
            assert regions.count[number] == count
            assert area == (labels == labels[y, x]).sum() * grid[y, x]


def test_chokepoints_and_paths_are_those_that_networkx_finds(rng):
    ground = rng.random((30, 6, 7)) < 0.7
    pieces = (ground & (rng.random(ground.shape) < 0.1)).astype(np.uint8)
    for on, placed, seen in zip(ground, pieces, reach(ground, pieces, 1), strict=True):
        graph = nx.grid_2d_graph(6, 7).subgraph(map(tuple, np.argwhere(on)))
        sources = set(map(tuple, np.argwhere(placed).tolist()))
        cuts = set(nx.articulation_points(graph.subgraph(set(graph) - sources)))
        assert set(map(tuple, np.argwhere(seen[..., 3]))) == cuts
        steps = nx.multi_source_dijkstra_path_length(graph, sources) if sources else {}
        assert set(map(tuple, np.argwhere(seen[..., OF_CELL]))) == set(steps)
        for cell, count in steps.items():
            assert seen[cell][OF_CELL + 2] == pytest.approx(3 - np.log(count + 1))


def test_it_beats_its_untrained_self_and_scattered_pieces(rng):
    like = DATA.repeat(4, 0)
    made = fitted(DATA, True).sample(like, rng)
    rivals = [TileModel(SPACE.census).sample(like, rng), scattered(like, SPACE.census, rng)]
    ours, *theirs = (
        np.mean(list(map(solvable, SPACE.items(dred.Levels.of(grids)))))
        for grids in [made, *rivals]
    )
    assert ours > 0.5 > 2 * max(theirs)
    assert np.isin(dred.Levels.of(made).ids, SPACE.adopted.ids).mean() < 0.05
    for tile, number in {"@": 1, "$": 2, ".": 2}.items():
        assert ((made == ord(tile)).sum((1, 2)) == number).all()


def test_fitting_is_repeatable_and_leaves_torch_alone():
    levels, before = [["#.", ".@"], ["..#", "@.#"], ["@.", ".."]], torch.get_rng_state()
    grids = dred.Tiles().read_levels(levels).data
    first, second = (TileModel(Census.of(grids)).fit(grids, False) for _ in range(2))
    made = [
        model.sample(grids.repeat(20, 0), np.random.default_rng(0)) for model in (first, second)
    ]
    assert np.array_equal(*made)
    assert np.array_equal(made[0] > 0, grids.repeat(20, 0) > 0)
    assert torch.equal(before, torch.get_rng_state())


def test_a_model_from_a_stored_state_makes_the_same_levels(tmp_path):
    grids = dred.Tiles().read_levels([["#..", ".@#"], ["..#", "@.#"], ["@#", ".."]]).data
    model = fitted(grids, False)
    np.savez(tmp_path / "state.npz", **model.state_dict())
    again = TileModel.from_state(np.load(tmp_path / "state.npz", allow_pickle=False))
    made, remade, unfitted = (
        one.sample(grids.repeat(20, 0), np.random.default_rng(0))
        for one in (model, again, TileModel(model.census))
    )
    assert again.census == model.census
    assert np.array_equal(made, remade)
    assert not np.array_equal(made, unfitted)


def test_a_named_folder_spares_the_next_process_its_fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    levels = [["#..", ".@#"], ["..#", "@.#"], ["@#", ".."]]

    def made(levels=levels, **settings):
        return dred.sample(domain=dred.Tiles(), levels=levels, n=20, **settings).items

    first = made()
    assert not list(tmp_path.iterdir())
    dred.Curriculum(dred.Tiles(), "vae_dred", levels, steps=100, pretrained_root="kept")
    (file,) = tmp_path.glob("kept/local/*.tar")
    monkeypatch.setattr("dred.generators.tiles.storage._fitted", None)
    assert made(pretrained_root="kept") == first
    with pytest.raises(TypeError, match="not callable"):  # other levels need their own fit
        made(levels[1:], pretrained_root="kept")
    (tmp_path / "changed.py").write_text("")
    with monkeypatch.context() as patch:  # and so does other code
        patch.setattr("dred.generators.tiles.storage._CODE", (*_CODE, tmp_path))
        with pytest.raises(TypeError, match="not callable"):
            made(pretrained_root="kept")
    file.write_bytes(file.read_bytes()[:-99])
    with pytest.raises(dred.DredError, match=f"{file.name} is damaged"):
        made(pretrained_root="kept")


def test_large_maps_are_refused_at_once_but_can_be_edited(rng):
    maps = rng.choice(list(".@T"), (5, 80, 80))
    with pytest.raises(dred.DredError, match="6,400 cells, and the model of tiles takes 4,096"):
        dred.sample(domain=dred.Tiles(), levels=maps, generator="vae", n=1)
    assert dred.sample(domain=dred.Tiles(), levels=maps, generator="edit", n=2).shape == (80, 80)
