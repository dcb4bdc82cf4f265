"""Ordinary inputs, each with its right result. They are in `tests/inputs`."""

import runpy
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

import dred
from dred import gym as _registered  # noqa: F401
from dred.config.jobs import compose

LAKE = "domain=frozen_lake"
HERE = "datasets_root=datasets"


@pytest.fixture
def cli(cli):
    shutil.copytree(ROOT / "tests/inputs", ".", dirs_exist_ok=True)
    return cli


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("train method=plr +lr=0.1", "lr: did you mean student.ppo.lr"),
        ("train lr=0.1", "lr: did you mean student.ppo.lr"),
        ("train +curriculum.capacty=1", "did you mean curriculum.capacity"),
        ("import source=rooms.txt out=d +test=rooms_test.txt", "unknown setting test"),
        (
            "generate --config-dir mine dataset=bare",
            "bare.yaml names no recipe to build on: begin it with `defaults",
        ),
        ("train --config-dir mine --config-name short_run", "defaults: [train, _self_]"),
        (f"export {LAKE} source=lakes_typo.txt out=o.txt", "line 5: unknown character '0'"),
        ("import source=[rooms_test.txt,rooms.txt] out=d", "rooms_test.txt is named as held out"),
        ("export source=hash_row.txt out=o.txt", "hash_row.txt, line 3"),
        (f"import {LAKE} source=stray_quote.csv out=d", "stray_quote.csv, line 3"),
        ("train domain.max_steps=3000000000", "domain.max_steps=3000000000"),
        ("train --lr=0.001", "use student.ppo.lr=0.001"),
        ("train --level_replay_secondary_temperature=1.0", "priorities.secondary.temperature=1.0"),
        ("train --level_replay_strategy=tscl_window", "none of its settings matches"),
        ("train --use_popart", "none of its settings matches"),
    ],
)
def test_one_line_names_the_cause(cli, line, names):
    assert names in cli.fails(line)


def test_a_key_that_a_users_file_misspells_is_refused_and_one_it_reads_is_not(cli):
    Path("mine/method/slip.yaml").write_text("# @package _global_\ndefaults: [plr]\nupdats: 3\n")
    assert "slip.yaml: unknown setting updats" in cli.fails("train --config-dir mine method=slip")
    assert (
        compose("train", ["+rate=0.1", "student.ppo.lr=${rate}"]).config["student"]["ppo"]["lr"]
        == 0.1
    )


@pytest.mark.parametrize(
    "name", ["plain", "with_bom", "comment_first", "comment_global", "no_header"]
)
def test_method_files(cli, name):
    config = compose("train", method=name, config_dir="mine").config
    assert (config["method"], config["teacher"]["buffer"]["staleness"]) == (name, 0.75)


FEW = "generate dataset=cave_escape_8_4ts_varp dataset.name=few"


@pytest.mark.parametrize(
    ("line", "train", "test", "note"),
    [
        (f"generate --config-dir mine {LAKE} dataset=lakes_small", 5, 3, ""),
        ("generate --config-dir mine dataset=listed", 4, 4, ""),
        (f"{FEW} dataset.structures=[maze_wall]", 2, 8, ""),
        (f"{FEW} dataset.structures.maze_paths=null", 6, 24, ""),
        (
            "generate --config-dir mine dataset=one_kind",
            8,
            32,
            "maze_paths, obstacles_hogs3, rooms_office",
        ),
        (f"import {LAKE} source=overlap.csv out=d", 3, 2, "1 of 2 test levels is also in train"),
        ("import source=[rooms.txt,rooms_test.txt] out=d", 3, 1, ""),
        (f"import {LAKE} source=split_lakes out=d", 3, 2, ""),
    ],
)
def test_counts(cli, line, train, test, note):
    assert f"{train} train and {test} test" in cli(line, HERE)
    assert note in cli.err
    assert ("warning" in cli.err) == bool(note)


def test_a_list_of_structures_replaces_the_inherited(cli):
    Path("mine/dataset/only.yaml").write_text(
        "defaults: [cave_escape_8_4ts_varp]\nstructures: [maze_]"
    )
    assert list(
        compose("generate", dataset="only", config_dir="mine").config["dataset"]["structures"]
    ) == ["maze_"]


@pytest.mark.parametrize(
    ("source", "rows", "note"),
    [
        (f"lakes_mixed.txt {LAKE}", "SFF FHF FFG SFH FFF HFG SFH HFF HHG", ""),
        (f"lakes_commented.txt {LAKE}", "SFF FHF FFG", ""),
        (f"lake_tuple.txt {LAKE}", "SFF FHF FFG", ""),
        (f"lake_cells.txt {LAKE}", "SFF FHF FFG", ""),
        (
            "arrows.txt",
            "###### #S.#G# #....# ###### ###### #G#.S# #....# ######",
            "direction is not kept",
        ),
        ("borderless.txt", "####### #S..#.# #.#...# #...#G# #######", "border was added"),
        ("printed.txt", "##### #SL.# #.L.# #..G# #####", ""),
    ],
)
def test_pasted_grids(cli, source, rows, note):
    cli(f"export source={source} out=o.txt")
    assert Path("o.txt").read_text().split() == rows.split()
    assert note in cli.err


@pytest.mark.parametrize(
    ("source", "expected", "domain"),
    [("tasks.csv", "tasks_maps.txt", LAKE), ("codes.npy", "rooms.txt", "")],
)
def test_imports(cli, source, expected, domain):
    cli(f"import source={source} out=d {domain}")
    cli(f"export source=d out=o.txt {domain}")
    assert Path("o.txt").read_text().split() == Path(expected).read_text().split()


def test_a_stand_in_suite_and_shared_levels_are_named(cli):
    cli("train method=plr dataset.path=rooms.txt held_out=train updates=1 domain.max_steps=9")
    Path("both.txt").write_text(
        f"{Path('rooms.txt').read_text()}\n{Path('rooms_test.txt').read_text()}"
    )
    assert "test (cave_escape_512_4ts_varp)" in cli("eval datasets=test,both.txt")
    assert cli.err.endswith("warning: 3 of 4 both.txt levels are also in train\n")
    assert set(pd.read_csv("results/model.csv")["dataset"]) == {
        "test (cave_escape_512_4ts_varp)",
        "both.txt",
    }


@pytest.mark.parametrize(
    "levels", ["dataset.path=small_7x7.txt", f"dataset.path=lake_4x4.txt {LAKE}"]
)
def test_accel_trains_where_few_simple_levels_exist(cli, levels):
    cli(
        f"train method=accel held_out=train {levels} xpid=a",
        "curriculum.capacity=4000",
        "curriculum.proposals=200",
    )
    assert len(pd.read_csv("runs/a/logs.csv")) == 6


@pytest.mark.parametrize("order", [1, -1])
def test_two_step_limits_share_a_folder(cli, order):
    for limit in (8, 14)[::order]:
        cli(f"train method=plr {LAKE} domain.max_steps={limit} xpid=s{limit} updates=1", HERE)
    cli("eval datasets=train", HERE)
    played = pd.read_csv("results/model.csv").groupby("xpid")["length"]
    assert played.size().tolist() == [64, 64]
    assert played.max()["s8"] == 8


def test_templates_at_home_and_enlarged(cli, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    line = "generate dataset=cave_escape dataset.train=4 dataset.test=0 datasets_root=~/made"
    cli(line, "dataset.name=text", "+dataset.structures.posts.template=~/posts.txt")
    cli(
        line,
        "dataset.name=png",
        "+dataset.structures.posts.template=posts_8x.png",
        "--config-dir=~/mine",
    )
    assert "posts_8x.png is drawn in 8-pixel cells" in cli.err
    text, png = (dred.open_dataset(f"~/made/{name}", dred.CaveEscape()) for name in ("text", "png"))
    assert text.digest == png.digest
    cli("train -m method=plr updates=1 log_dir=~/runs")
    assert Path("runs/.sweeps").exists()
    assert not Path("~").exists()


def test_vector_arguments(cli, capsys):
    for script in ("partial_reset.py", "vector_arguments.py"):
        runpy.run_path(script)
    out = capsys.readouterr().out
    assert "outside the mask: 0" in out
    assert out.count("works") == 5

    def make(**extra):
        return gymnasium.make_vec("dred/CaveEscape-v0", num_envs=2, dataset="rooms.txt", **extra)

    envs = make(max_episode_steps=2, autoreset_mode="Disabled", render_mode="rgb_array")
    seen, _ = envs.reset(seed=[7, 7])
    assert np.array_equal(*seen["image"])
    assert [picture.shape[2] for picture in envs.render()] == [3, 3]
    assert [envs.step(np.zeros(2, int))[3].all() for _ in range(2)] == [False, True]
    with pytest.raises(dred.DredError, match="has ended"):
        envs.step(np.zeros(2, int))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("C:\\runs\\", "C:\\runs\\"),
        ("'C:\\my runs\\'", "C:\\my runs\\"),
        ('C:\\runs"', "C:\\runs"),
        ("bob's\\'x", "bob's\\'x"),
    ],
)
def test_windows_paths(typed, meant):
    config = compose("eval", [f"base_path={typed}", f"datasets={typed}"]).config
    assert (config["base_path"], config["datasets"]) == (meant, [meant])


def test_tab_completion(cli, monkeypatch, capsys):
    from dred.cli.main import main

    def offered(line):
        monkeypatch.setenv("COMP_LINE", line)
        assert main(["-sc", "query=bash"]) == 0
        return capsys.readouterr().out.split()

    assert offered("dred e") == ["eval", "export"]
    assert offered("dred train method=vae") == ["method=vae_dred", "method=vae_steered"]
    monkeypatch.setattr("sys.argv", ["/bin/dred"])
    assert main(["-sc", "install=bash"]) == 0
    assert capsys.readouterr().out.rstrip().endswith("-F hydra_bash_completion dred")
