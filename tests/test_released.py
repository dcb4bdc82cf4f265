"""Programs and files of release 69d5064 keep working.

`stored/v1/kinds` was made by that release. For each line of `commands.txt` it has a finished run
and one that was stopped after update 3, with their scores. It also lists its names and keys.
"""

import shutil
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from helpers import CONF, ROOT, weights
from omegaconf import OmegaConf

from dred.config.jobs import compose
from dred.config.loader import Loader
from dred.config.naming import job_name
from dred.support.components import flatten, locate
from dred.support.files import fingerprint

KINDS = ROOT / "tests/stored/v1/kinds"
QUOTED = "dataset.path='~/a.txt'"
OWN_FOLDERS = ("datasets_root=datasets", "pretrained_root=pretrained")


def lines(name):
    return [line.split() for line in (KINDS / name).read_text().splitlines()]


COMMANDS = {
    name: " ".join(["train", *rest, f"xpid={name}"]) for name, *rest in lines("commands.txt")
}


@pytest.fixture
def stored(dred):
    shutil.copytree(KINDS, ".", dirs_exist_ok=True)
    return dred


def test_every_name_imports():
    missing = [
        f"{module}.{name}"
        for module, *names in lines("names.txt")
        for name in names
        if not hasattr(import_module(module), name)
    ]
    assert missing == []
    assert sum(callable(locate(target)) for (target,) in lines("targets.txt")) == 22


def test_every_config_key_exists():
    for words in lines("keys.txt"):
        split = words.index("|")
        config = Loader().compose(words[0], words[1:split])
        assert set(words[split + 1 :]) <= set(flatten(OmegaConf.to_container(config))), words[
            :split
        ]


@pytest.mark.parametrize("state", ["finished", "unfinished"])
def test_every_run_gives_its_scores(stored, state):
    stored(f"eval base_path={state}", OWN_FOLDERS[0])
    now, then = map(pd.read_csv, ("results/model.csv", f"{state}_model.csv"))
    pd.testing.assert_frame_equal(now.iloc[:, : then.shape[1]], then)


def assert_as_released(folder, name):
    # Equal to the last bit where the matrix routines are those that made the stored runs.
    torch.testing.assert_close(weights(f"{folder}/{name}"), weights(f"finished/{name}"))
    counts = ["update", "cycle", "train_steps", "scoring_steps", "episodes", "mean_return"]
    logs = [pd.read_csv(f"{place}/{name}/logs.csv")[counts] for place in (folder, "finished")]
    pd.testing.assert_frame_equal(*logs, atol=1e-4)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_run_resumes_to_the_released_weights(stored, name):
    assert "finished already" in stored(COMMANDS[name], "log_dir=finished", *OWN_FOLDERS)
    stored(COMMANDS[name], "log_dir=unfinished", *OWN_FOLDERS)
    assert "from update 3" in stored.err
    assert_as_released("unfinished", name)


@pytest.mark.parametrize("name", ["uniform", "el_dred", "dr", "sfl", "detours", "easiest", "boids"])
def test_the_same_command_draws_the_same_seeds(stored, name):
    stored(COMMANDS[name], *OWN_FOLDERS)
    assert_as_released("runs", name)


def test_a_run_keeps_its_values_when_keys_and_defaults_change(stored):
    shutil.copytree(CONF, "later")
    student = yaml.safe_load(Path("later/student/smoke.yaml").read_text())
    student["ppo"] |= {"lr": 0.5, "added_later": True}
    Path("later/student/smoke.yaml").write_text(yaml.safe_dump(student))
    with Path("later/train.yaml").open("a") as file:
        file.write("added_later: 1\n")
    line = (COMMANDS["sfl"], "log_dir=unfinished", *OWN_FOLDERS, "--config-path=later")
    assert "student.ppo.lr (0.003 there, 0.2 here)" in stored.fails(*line, "student.ppo.lr=0.2")
    stored(*line)
    assert "keeps its stored student.ppo.lr" in stored.err
    assert_as_released("unfinished", "sfl")


@pytest.mark.parametrize(
    ("overrides", "name"),
    [
        ("held_out=train updates=3", "vae_dred-fast-held_out=train,updates=3-seed0"),
        ("seed=4 dataset.seed=${seed}", "vae_dred-fast-dataset.seed=4-seed4"),
        ("dataset.path=~/a.txt", f"vae_dred-fast-{fingerprint(QUOTED)[:8]}-seed0"),
    ],
)
def test_a_command_finds_its_run_under_the_released_name(overrides, name):
    assert job_name(compose("train", overrides.split())) == name
