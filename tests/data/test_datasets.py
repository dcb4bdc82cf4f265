import json
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, in_child, recipe
from PIL import Image

from dred import DredError, open_dataset
from dred.data import dataset as dataset_module
from dred.data import generation, writer
from dred.data.generation import Generation
from dred.domains.gridworld.tiles import LAVA, MOSS, SCHEMA

SMALL = "generate dataset=cave_escape_8_4ts_varp datasets_root=."


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_generate_writes_the_documented_folder(cli):
    cli(SMALL)
    folder = Path("cave_escape_8_4ts_varp")
    table = pd.concat(map(pd.read_parquet, folder.glob("*.parquet")))
    assert {
        "level_id",
        "shortest_path",
        "resistance",
        "navigable",
        "moss_density",
        "lava_density",
    } < set(table)
    assert table.groupby(["split", "structure"]).size().tolist() == [8] * 4 + [2] * 4
    assert json.loads((folder / "dataset.json").read_text())["counts"] == {"train": 8, "test": 32}
    assert Image.open(folder / "layouts.png").width > 500


def test_the_seed_alone_decides_the_levels(tmp_path, domain, monkeypatch):
    def made(name, workers, seed):
        return Generation(
            tmp_path / name, recipe(seed=seed, train=70, test=30), domain, workers
        ).run()

    first = made("a", 1, 0)
    monkeypatch.setattr(generation, "CHUNK", 16)
    assert contents(made("b", 3, 0).path) == contents(first.path)
    assert not set(made("c", 1, 1).read().ids) & set(first.read().ids)


def test_no_layout_repeats_and_test_levels_stay_as_train_grows(tmp_path, domain):
    settings = {"structures": ["maze_like"], "width": 9, "height": 9, "test": 300}
    small, large = (
        Generation(tmp_path / str(n), recipe(train=n, **settings), domain).run() for n in (10, 900)
    )
    assert len({layout.tobytes() for layout in SCHEMA.navigable(large.read().data)}) == 1200
    assert np.array_equal(small.read("test").ids, large.read("test").ids)


def test_a_template_that_runs_out_says_so(cli):
    error = cli.fails(
        "generate dataset=cave_escape +dataset.structures={obstacles_blackdots:{}} "
        "dataset.width=5 dataset.height=5"
    )
    assert "obstacles_blackdots ran out of distinct layouts" in error


def test_generation_resumes_after_a_kill(cli, monkeypatch):
    made, write = [], generation.write_shard

    def counting(path, levels, stop=None):
        if len(made) == stop:
            os.kill(os.getpid(), signal.SIGKILL)
        made.append(path)
        write(path, levels)

    def prepare():
        generation.write_shard = lambda *shard: counting(*shard, stop=5)

    assert in_child(cli.arguments(SMALL, "dataset.name=killed"), prepare) == -signal.SIGKILL
    assert not Path("killed").exists()
    monkeypatch.setattr(generation, "write_shard", counting)
    cli(SMALL, "dataset.name=killed")
    assert len(made) == 8 - 5
    cli(SMALL, "dataset.name=whole")
    assert contents("killed") == contents("whole")


def test_another_recipe_is_never_reused_silently(cli):
    cli(SMALL)
    before = contents("cave_escape_8_4ts_varp")
    assert "seed (1 there, 9 here)" in cli.fails(SMALL, "dataset.seed=9")
    assert contents("cave_escape_8_4ts_varp") == before
    cli(SMALL, "dataset.seed=9", "overwrite=true")
    assert contents("cave_escape_8_4ts_varp") != before


def test_a_folder_of_other_files_is_never_replaced(cli):
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("keep")
    assert "not a dataset" in cli.fails(SMALL, "dataset.name=mine", "overwrite=true")
    assert contents("mine") == {"notes.txt": b"keep"}


def test_reading_a_batch_opens_only_its_shard_and_damage_is_named(tmp_path, domain, monkeypatch):
    monkeypatch.setattr(writer, "SHARD_ROWS", 10)
    dataset = Generation(tmp_path / "d", recipe(train=9, test=1), domain).run()
    whole, opened, read = dataset.read(), [], dataset_module.read_shard
    monkeypatch.setattr(
        dataset_module, "read_shard", lambda path: opened.append(path.name) or read(path)
    )
    assert np.array_equal(dataset.read("all", 32, 38).data, whole.data[32:38])
    assert opened == ["train-00003.parquet", "test-00000.parquet"]
    shard = dataset.path / "train-00001.parquet"
    shard.write_bytes(shard.read_bytes()[:-1] + b"!")
    with pytest.raises(DredError, match=r"train-00001.parquet is missing or damaged"):
        dataset.read()


def test_layouts_from_a_source_dataset(cli, domain):
    cli(SMALL, "dataset.name=bare", "dataset.task=layouts", "dataset.train=12", "dataset.test=0")
    cli(SMALL, "dataset.name=full", "dataset.source_dataset=bare", "dataset.seed=5")
    bare, full = (open_dataset(Path(name), domain).read() for name in ("bare", "full"))
    assert len(set(full.info["layout_id"]) & set(bare.ids)) == 40
    assert full.info["solvable"].all()
    assert "ran out" in cli.fails(SMALL, "dataset.source_dataset=bare", "dataset.train=5")
    assert "have no start" in cli.fails("train method=plr dataset.path=bare")


def test_tasks_and_rules_by_config(cli, domain):
    cli(SMALL, "dataset.name=plain", "dataset.task=navigate_to_goal")
    assert not np.isin(open_dataset(Path("plain"), domain).read().data, [MOSS, LAVA]).any()
    rule = "+dataset.tiles.pits={tile:lava,replaces:empty,prefer:far,fraction:0.1,weighting:power}"
    cli(SMALL, "dataset.name=pits", "dataset.tiles.lava=null", rule)
    levels = open_dataset(Path("pits"), domain).read()
    assert levels.info["solvable"].all()
    assert (levels.data == LAVA).any((1, 2)).all()


def test_the_example_structure(cli, domain, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    cli("generate --config-dir examples/my_structure dataset=pairs", f"datasets_root={tmp_path}")
    dataset = open_dataset(tmp_path / "pairs", domain)
    assert (dataset.shape, dataset.counts) == ((15, 21), {"train": 80, "test": 32})


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("dataset.width=300", "limit of 255"),
        ("dataset.train=90000000", "past the limit"),
        ("dataset.tiles.moss.fraction=2", "dataset.tiles.moss.fraction=2"),
        ("+dataset.structures.maze_wal={}", "did you mean maze_wall"),
        ("dataset.templates=nowhere", "nowhere is not a folder"),
    ],
)
def test_bad_recipes(cli, override, message):
    assert message in cli.fails(SMALL, override)
