import configparser
import os
import shutil
import zipfile
from pathlib import Path

import pytest
from helpers import CONF, ROOT, blocks, python

SHIMS = ("train", "eval_dataset", "generate_dataset")


@pytest.mark.parametrize("words", [["dred"], ["dred", "report"], *([shim] for shim in SHIMS)])
def test_help_answers_without_torch(words):
    result = python("-X", "importtime", "-m", *words, "--help", cwd=ROOT)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "dred" in result.stdout
    assert "dred.cli.main" in imported
    assert not imported & {"torch", "numba"}


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("experiments/method/*.yaml")), ids=lambda p: p.stem
)
def test_each_experiment_trains(cli, path):
    small = "dataset.train=3 vae.training.epochs=2 updates=2 xpid=r datasets_root=."
    cli(f"train method={path.stem} {small} --config-dir", ROOT / "experiments")
    assert len(Path("runs/r/logs.csv").read_text().splitlines()) == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trian", "unknown command trian"),
        ("train method=pler", "unknown method pler: choose from accel,"),
        ("train preset=quick", "unknown preset quick"),
        ("train dataset.path=missing.txt", "missing.txt does not exist"),
        ("train updates=many", "bad value updates='many'"),
        ("train updates=0", "bad value updates=0"),
        ("train seed=-1", "bad value seed=-1"),
        ("train student.ppo.gamma=2", "bad value student.ppo.gamma=2"),
        ("train student.network.core=rnn", "'lstm' or 'gru'"),
        ("train lr=1", "unknown setting lr"),
        ("train +student.envs=1", "did you mean num_envs"),
        ("train seed=0,1", "add -m"),
        ("train plr", "key=value"),
        ("train xpid=../up", "bad value xpid"),
        ("train xpid==1+1", "bad value xpid"),
        ("train xpid=a<b&c", "bad value xpid"),
        ("train method=plr teacher.buffer=3", "bad value teacher.buffer=3"),
        ("train device=tpu", "bad value device"),
        ("train domain.view_size=4", "odd"),
        (
            "train method=plr teacher.buffer.priorities.primary.score=value_l2",
            "did you mean value_l1",
        ),
        ("train --num_processes=32", "use student.num_envs=32"),
        ("train --level_replay_temperature 0.3", "priorities.primary.temperature=0.3"),
        ("train --ued_algo=paired", "method="),
        ("train --xpid=a", "use xpid=a"),
        ("import out=d", "source is missing"),
        ("eval", "base_path=runs is not a folder"),
        ("eval episodes=[1", "cannot read episodes=[1: check its brackets"),
    ],
)
def test_a_mistake_gets_one_line(cli, line, message):
    assert message in cli.fails(line)
    assert not list(Path().glob("runs/*/config.yaml"))


def test_setup_lists_every_package():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    found = {
        ".".join(path.parent.relative_to(ROOT).parts)
        for path in (ROOT / "dred").rglob("__init__.py")
    }
    assert set(setup["options"]["packages"].split()) == found | {"dred.conf", "dred.pretrained"}


@pytest.mark.slow
def test_the_wheel_works_in_an_empty_folder(tmp_path):
    source, site, work = tmp_path / "source", tmp_path / "site", tmp_path / "work"
    for folder in ("dred", "conf", "pretrained"):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", "local")
        )
    for name in (
        "setup.cfg",
        "pyproject.toml",
        "README.md",
        "LICENSE",
        *(f"{shim}.py" for shim in SHIMS),
    ):
        shutil.copy(ROOT / name, source)
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    data = {f"dred/{path.relative_to(ROOT)}" for path in CONF.rglob("*.yaml")} | {
        "dred/reports/report.html",
        *(f"dred/pretrained/{path.name}" for path in ROOT.glob("pretrained/staged*")),
    }
    assert data < set(zipfile.ZipFile(wheel).namelist())
    python(
        "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile", "--target", site, wheel
    )
    (site / "dgl.py").write_text("raise ImportError('DGL is an extra, and not installed here')")
    for file in (ROOT / "dred").rglob("*.py"):  # the checkout's compiled kernels, to save minutes
        twin = site / file.relative_to(ROOT)
        shutil.copystat(file, twin)
        for compiled in file.parent.glob(f"__pycache__/{file.stem}.*.nb[ic]"):
            (twin.parent / "__pycache__").mkdir(exist_ok=True)
            shutil.copy(compiled, twin.parent / "__pycache__")
    work.mkdir()
    settings = {"cwd": work, "env": os.environ | {"PYTHONPATH": str(site)}}
    code = "from dred.config.loader import CONF; print(CONF)"
    assert str(site) in python("-c", code, **settings).stdout
    python(site / "bin/dred", "train", "method=vae_dred", "preset=smoke", "threads=1", **settings)
    assert "vae_dred-smoke-seed0" in python(site / "bin/dred", "eval", **settings).stdout
    assert len((work / "results/model.csv").read_text().splitlines()) == 33
    python("-c", blocks(ROOT / "README.md", "python").replace("500_000", "41_000"), **settings)
    assert "frontier" in (work / "report/index.html").read_text("utf-8")
