"""Nothing of the user's is lost, damage is named, and a received run is not trusted."""

import json
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
import yaml
from helpers import ROOM, ROOT, assert_same_run, in_child, same, signal_after, weights

from dred import CaveEscape, Levels
from dred.cli.main import main
from dred.data.writer import write_dataset

TRAIN = "train method=plr updates=2"


def plant(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(ROOM if name.endswith(".txt") else '{"mine": true}')
    return {name: Path(name).read_bytes() for name in names}


def test_no_command_touches_a_foreign_file_or_its_own_input(cli, no_figures):
    sizes = "dataset.train=1 dataset.test=1 datasets_root=."
    cli(f"generate dataset.name=made {sizes}")
    cli(TRAIN, "xpid=r")
    cli("pretrain n=6 pretrained_root=vaes vae.training.epochs=1")
    (report,) = Path("vaes/local").glob("*-report")
    kept = plant(
        *("levels.txt", "alien/dataset.json", "alien/notes.md", "made/notes.md", "made/levels.txt"),
        *("runs/r/screenshots/mine.png", "runs/r/tensorboard/notes.md", "runs/r/.draft.tmp"),
        *(
            "runs/alien/config.yaml",
            "runs/alien/logs.csv",
            "runs/other/meta.json",
            "out/samples.png",
        ),
        *("out/tables/aggregates.csv", "out/model.csv", "site/index.html", f"{report}/prior.png"),
    )
    lines = {
        f"generate dataset.name=alien {sizes}": [],
        f"generate dataset.name=made {sizes} dataset.seed=5": ["true"],
        "import source=levels.txt out=alien": [],
        "import source=made/levels.txt out=made": ["true"],
        "import source=made out=made": [],
        "export source=levels.txt out=levels.txt": [],
        "sample generator=edit dataset.path=levels.txt out=levels.txt": [],
        "sample generator=edit n=6 out=new.txt report=out": [],
        "show source=levels.txt out=out/samples.png/../../levels.txt": [],
        "pretrain n=6 pretrained_root=vaes vae.training.epochs=1": [],
        f"{TRAIN} xpid=alien": [],
        f"{TRAIN} xpid=other": [],
        f"{TRAIN} xpid=r finetune_from=runs/r": [],
        f"{TRAIN} xpid=r seed=1": ["true"],
        "eval xpid=r result_path=out": [],
        "report xpid=r datasets=test out=out": [],
        "report xpid=r datasets=test out=site": [],
    }
    for line, succeeds in lines.items():
        for flag in ("false", "true"):
            assert (main(cli.arguments(line, f"overwrite={flag}")) == 0) == (flag in succeeds), line
            assert {name: Path(name).read_bytes() for name in kept} == kept, line
    assert sorted(path.name for path in Path("made").glob("*.parquet")) == ["train-00000.parquet"]


def test_a_run_is_replaced_only_once_the_new_one_is_whole(cli):
    cli("train method=plr xpid=r")
    old, line = weights("runs/r"), "train method=plr xpid=r seed=1 overwrite=true"
    assert in_child(cli.arguments(line), signal_after(3, signal.SIGTERM)) == 143
    assert same(weights("runs/r"), old)
    cli(line)
    assert "from update 3" in cli.err
    cli("train method=plr xpid=fresh seed=1")
    assert_same_run("runs/r", "runs/fresh")
    assert not list(Path("runs/r").glob(".*"))


def test_a_setting_that_was_given_and_is_now_left_out_is_noticed(cli):
    cli(TRAIN, "xpid=r", "student.ppo.lr=0.1", "student=fast", "student.num_envs=8")
    assert "student.ppo.lr (0.1 there" in cli.fails(
        TRAIN, "xpid=r", "student=fast", "student.num_envs=8"
    )
    assert "student.network" in cli.fails(
        TRAIN, "xpid=r", "student.ppo.lr=0.1", "student.num_envs=8"
    )


def test_reports_tell_datasets_apart_and_count_a_copy_once(cli, no_figures):
    for name, text in (("a", ROOM), ("b", ROOM.replace("m", "."))):
        Path(f"{name}.txt").write_text(text)
        cli(
            TRAIN,
            f"xpid={name}",
            f"dataset.path={name}.txt",
            "domain.max_steps=5",
            "held_out=train",
        )
    shutil.copytree("runs/a", "runs/copy")
    for _ in range(2):  # again in its own folder
        cli("report datasets=train")
    assert "copy is left out: it repeats a" in cli.err
    scores = pd.read_csv("report/tables/scores_by_run.csv")
    assert scores[["xpid", "dataset"]].values.tolist() == [
        ["a", "train (a.txt)"],
        ["b", "train (b.txt)"],
    ]


def test_each_damaged_run_is_named_and_the_others_go_on(cli, no_figures):
    cli(TRAIN, "xpid=good")
    meta = json.loads(Path("runs/good/meta.json").read_text())
    config = Path("runs/good/config.yaml").read_text()
    damage = {
        "yaml/config.yaml": "domain: [",
        "date/config.yaml": "seed: 2024-13-45",
        "typed/config.yaml": yaml.safe_dump(yaml.safe_load(config) | {"domain": 3}),
        "shape/meta.json": json.dumps({key: meta[key] for key in meta if key != "shape"}),
        "inputs/meta.json": json.dumps(meta | {"inputs": {}}),
        "columns/logs.csv": "a,b\n1,2\n",
        "empty/model.tar": "",
    }
    for seed, (name, text) in enumerate(damage.items(), 1):
        folder = shutil.copytree("runs/good", Path("runs", name).parent)
        (folder / "config.yaml").write_text(config.replace("\nseed: 0", f"\nseed: {seed}"))
        Path("runs", name).write_text(text)
    assert main(cli.arguments("report datasets=test")) == 1
    errors = cli.capsys.readouterr().err
    assert [name for name in damage if f"error: runs/{name} is" not in errors] == []
    assert set(pd.read_csv("report/tables/scores_by_run.csv")["xpid"]) == {"good"}
    assert "model.tar is damaged" in cli.fails(TRAIN, "xpid=empty", "seed=7")


@pytest.mark.parametrize("shipped", [True, False])
def test_a_damaged_vae_is_noticed(cli, shipped):
    line = "sample n=1 overwrite=true pretrained_root=vaes" + " preset=fast" * shipped
    if shipped:
        shutil.copytree(ROOT / "pretrained", "vaes", ignore=shutil.ignore_patterns("local"))
    cli(line, *["vae.training.epochs=1"] * (not shipped))
    (path,) = Path("vaes").rglob("[!.]*.safetensors")
    raw = bytearray(path.read_bytes())
    raw[-400] ^= 1
    path.write_bytes(raw)
    assert "fail their checksum" in cli.fails(line, f"vae.path={path}")
    if shipped:
        with safetensors.safe_open(path, "pt") as file:
            about, tensors = file.metadata(), safetensors.torch.load_file(path)
        tensors["hints.0.bias"] = tensors["hints.0.bias"] * torch.nan
        safetensors.torch.save_file(tensors, "nan.safetensors", about)
        assert "not finite" in cli.fails(line, "vae.path=nan.safetensors")


def test_unknown_tile_codes_are_refused(cli, domain):
    grid = domain.parse(ROOM).data
    grid[0, 2, 1] = 9
    blind = type("Blind", (CaveEscape,), {"render": lambda *_: np.zeros((2, 2, 3), np.uint8)})()
    write_dataset(Path("d"), blind, {}, [Levels.of(grid, split="train", structure="custom")])
    assert "level 1: unknown tile code 9" in cli.fails("train dataset.path=d")


def test_a_received_run_reads_and_builds_nothing_that_it_names(cli, tmp_path, monkeypatch):
    plant("secret/levels.txt")
    Path("theirs").mkdir()
    monkeypatch.chdir("theirs")
    secret = tmp_path / "secret/levels.txt"
    cli(TRAIN, "xpid=r", f"dataset.path={secret}", "held_out=train", "datasets_root=datasets")
    cli("eval datasets=train datasets_root=datasets")  # its owner needs to say nothing
    shutil.copytree("runs", "../mine/runs")
    monkeypatch.chdir("../mine")
    assert "pass dataset_path=" in cli.fails("eval datasets=train datasets_root=datasets")
    cli(f"eval datasets=train datasets_root=datasets dataset_path={secret}")

    path = Path("runs/r/config.yaml")
    config = yaml.safe_load(path.read_text())
    config["suites"] |= {"edge": [str(secret)], "hardcore": ["minigrid_dense_graph_1M"]}
    config["dataset"] |= {"path": None, "name": "planted"}
    path.write_text(yaml.safe_dump(config))
    for suite, message in (
        ("edge", "pass datasets="),
        ("hardcore", "pass datasets="),
        ("test", "planted is not here"),
    ):
        assert message in cli.fails(f"eval datasets={suite} datasets_root=datasets")
    assert not Path("datasets").exists()

    plant("levels.txt")
    Path("runs/r/model.tar").unlink()
    Path("runs/r/model.tar").symlink_to(tmp_path / "theirs/runs/r/model.tar")
    assert "is a link out of its run" in cli.fails("eval datasets=levels.txt")


def test_a_resume_imports_nothing_that_only_the_stored_config_names(cli):
    assert in_child(cli.arguments("train method=dr xpid=r"), signal_after(3, signal.SIGTERM)) == 143
    Path("planted.py").write_text("open('ran', 'w')")
    path = Path("runs/r/config.yaml")
    path.write_text(
        path.read_text().replace("dred.generators.basic.RandomLevels", "planted.Levels")
    )
    assert "neither dred's own" in cli.fails("train method=dr xpid=r")
    assert not Path("ran").exists()


def test_a_project_with_absolute_paths_can_move(cli, tmp_path, monkeypatch):
    plant("old/data/levels.txt")
    monkeypatch.chdir("old")
    line = "train method=plr xpid=r held_out=train"
    arguments = cli.arguments(line, f"dataset.path={tmp_path}/old/data/levels.txt")
    assert in_child(arguments, signal_after(3, signal.SIGTERM)) == 143
    monkeypatch.chdir((tmp_path / "old").rename(tmp_path / "new"))
    cli("eval datasets=train")
    cli(line, f"dataset.path={tmp_path}/new/data/levels.txt")
    assert "from update 3" in cli.err
    Path("other.txt").write_text(ROOM.replace("m", "."))
    assert "differs in dataset" in cli.fails(line, "dataset.path=other.txt")


def test_the_first_scoring_shows_progress(cli, monkeypatch):
    monkeypatch.setattr("dred.support.messages._FIRST_SECONDS", 0)
    cli(TRAIN)
    assert "0/2 scoring levels first" in cli.err


def test_a_launchers_handlers_get_their_signals_after_a_save(cli):
    """As submitit's: it passes over SIGTERM, and requeues the job on SIGUSR2."""

    def prepare():
        signal.signal(signal.SIGTERM, lambda *_: None)
        signal.signal(signal.SIGUSR2, lambda *_: sys.exit(77))
        signal_after(1, signal.SIGTERM)()
        signal_after(3, signal.SIGUSR2)()

    assert in_child(cli.arguments("train method=plr xpid=r"), prepare) == 77
    cli("train method=plr xpid=r")
    assert "from update 3" in cli.err
