import configparser
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from textwrap import dedent

import pytest
import yaml
from helpers import CONF, METHODS, ROOT, blocks, config
from omegaconf import OmegaConf

from dred.cli.main import COMMANDS
from dred.config.jobs import compose
from dred.config.loader import Loader
from dred.support.components import flatten, locate

SHIMS = ("train", "eval_dataset", "generate_dataset")


def python(*arguments, **settings):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, **settings
    )
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize("words", [["dred"], ["dred", "report"], *([shim] for shim in SHIMS)])
def test_help_answers_without_torch(words):
    result = python("-X", "importtime", "-m", *words, "--help", cwd=ROOT)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "dred" in result.stdout
    assert "dred.cli.main" in imported
    assert not imported & {"torch", "numba"}


def options(group):
    return [path.stem for path in (CONF / group).glob("*.yaml")]


def test_every_config_composes_and_names_real_classes():
    lines = [("train", [f"method={name}"]) for name in METHODS]
    lines += [("train", [f"preset={name}", "method=paired"]) for name in options("preset")]
    lines += [
        ("sample", [f"{group}={name}"])
        for group in ("domain", "vae", "generator")
        for name in options(group)
    ]
    lines += [(f"dataset/{name}", []) for name in options("dataset")]
    lines += [(command, []) for command in COMMANDS]
    for command, overrides in lines:
        flat = flatten(OmegaConf.to_container(Loader().compose(command, overrides)))
        assert all(
            callable(locate(value))
            for key, value in flat.items()
            if key.endswith("_target_") and not key.startswith("hydra")
        )


def test_the_bases_for_users_methods_are_the_built_in_ones(tmp_path):
    (tmp_path / "method").mkdir()
    (tmp_path / "method/mine.yaml").write_text("defaults: [parts/dred, /generator@generator: vae]")
    mine, ours = (
        compose("train", method=name, preset="smoke", config_dir=tmp_path)
        for name in ("mine", "vae_dred")
    )
    assert mine.config["teacher"] == ours.config["teacher"]


def test_tuned_values_come_from_the_methods_file_and_yield_to_overrides():
    def temperature(*overrides):
        return compose("train", ["method=plr", *overrides]).config["curriculum"][
            "dataset_temperature"
        ]

    tuned = config("method/plr")["tuned"]["minigrid/fast"]["curriculum"]["dataset_temperature"]
    assert temperature() == tuned != temperature("preset=smoke")
    assert temperature("curriculum.dataset_temperature=7") == 7


MINE = {
    "domain/pond": """
        defaults: [frozen_lake, _self_]
        domain: {max_steps: 9}
        tuned: {fast: {updates: 1, held_out_interval: 1, archive_interval: 1, held_out_levels: 1}}
    """,
    "method/own": """
        defaults: [plr, _self_]
        tuned: {pond/fast: {updates: 2, held_out_interval: 2, archive_interval: 2}}
    """,
    "study": "{defaults: [train, _self_], updates: 3, held_out_interval: 3}",
}
POND = "--config-dir mine domain=pond dataset=lakes method=own preset=fast"


@pytest.fixture
def mine(cli):
    for name, text in MINE.items():
        Path(f"mine/{name}").parent.mkdir(parents=True, exist_ok=True)
        Path(f"mine/{name}.yaml").write_text(dedent(text))


def test_the_order_is_preset_domain_method_primary_config_and_what_is_typed(cli, mine):
    shown = yaml.safe_load(cli(f"train {POND} --config-name study updates=4 --cfg job"))
    keys = "screenshot_interval held_out_levels archive_interval held_out_interval updates"
    assert [shown[key] for key in keys.split()] == [80, 1, 2, 3, 4]
    assert "tuned" not in str(shown)


def test_a_users_tuned_values_count_as_said_and_are_checked(cli, mine):
    assert {"archive_interval", "held_out_levels"} < compose("train", POND.split()).stated.keys()
    for tuned, message in (
        ("{pond/fast: {updats: 2}}", "mine/method/own.yaml: unknown setting updats"),
        ("{pond/fast: {suites: [a]}}", "mine/method/own.yaml: Cannot merge"),
        ("{pond/fast: 2}", "mine/method/own.yaml: write `tuned` as {pond/fast: {key: value}}"),
    ):
        Path("mine/method/own.yaml").write_text(f"defaults: [plr]\ntuned: {tuned}")
        assert message in cli.fails(f"train {POND}")


def test_a_student_with_its_own_preset_is_spared_the_domains_values_for_ppo():
    config = compose("train", domain="frozen_lake", student="grpo", preset="fast").config
    assert (config["updates"], config["domain"]["max_steps"]) == (320, 10)
    assert "ppo" not in config["student"]


@pytest.mark.parametrize(
    "change",
    [
        "del Impl._compose_config_from_defaults_list",
        "Impl._compose_config_from_defaults_list = lambda self, tree: None",
    ],
)
def test_a_hydra_that_differs_is_refused_in_one_line(change):
    program = (
        "from hydra._internal.config_loader_impl import ConfigLoaderImpl as Impl\n"
        f"{change}\nfrom dred.cli.main import main\nassert main(['train', '--help']) == 1"
    )
    (line,) = python("-c", program).stderr.splitlines()
    assert "has changed ConfigLoaderImpl._compose_config_from_defaults_list" in line


def test_only_one_module_uses_hydras_private_code():
    sources = (ROOT / "dred").rglob("*.py")
    users = [path.name for path in sources if "hydra._internal" in path.read_text("utf-8")]
    assert users == ["hydra_internals.py"]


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
