"""A run from someone else cannot have a command import a module, or write elsewhere."""

import sys
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
import yaml

from dred.cli.main import main

TRAIN = "train domain=gym domain.env=CartPole-v1 method=plr xpid=r"
GYM = "dred.domains.gym.domain.GymDomain"
PLANTED = {
    "domain._target_": "planted.Domain",
    "domain.env": "planted:Game-v0",
    "domain.apply": "planted.apply",
    "student._target_": "planted.Student",
    "teacher._target_": "planted.Teacher",
    "teacher.buffer.priorities.primary.score": "planted.score",
    "dataset._target_": "planted.Recipe",
    "dataset.name": "../../elsewhere/levels",
    "log_dir": "../elsewhere",
    "datasets_root": "../elsewhere",
    "xpid": "../../elsewhere/r",
}


def test_no_command_follows_what_only_a_stored_config_names(cli, tmp_path, monkeypatch):
    for folder in ("work", "elsewhere"):
        Path(folder).mkdir()
    monkeypatch.chdir("work")
    cli(TRAIN, "updates=1", "datasets_root=datasets")
    Path("planted.py").write_text("open('ran', 'w').close()")
    path = Path("runs/r/config.yaml")
    for key, value in PLANTED.items():
        config = yaml.safe_load(whole := path.read_text())
        *parents, name = key.split(".")
        reduce(getitem, parents, config)[name] = value
        path.write_text(yaml.safe_dump(config))
        more = f"{TRAIN} updates={config['updates'] + 1} extend=true"
        for line in ("runs", "eval datasets=train overwrite=true", more):
            status = main(cli.arguments(line, "datasets_root=datasets"))
            assert not Path("ran").exists(), (key, line)
            assert not any((tmp_path / "elsewhere").iterdir()), (key, line)
        assert status == ("." in key), key  # the folders of the command replace the stored ones
        if status:
            path.write_text(whole)
    assert "planted" not in sys.modules


def test_play_refuses_an_agent_that_names_a_module(cli):
    cli("train method=plr updates=1 xpid=r")
    Path("planted.py").write_text("open('ran', 'w').close()")
    config = yaml.safe_load((path := Path("runs/r/config.yaml")).read_text())
    config["student"]["_target_"] = "planted.Student"
    path.write_text(yaml.safe_dump(config))
    assert "neither dred's own" in cli.fails("play agent=runs/r source=cave_escape_8_4ts_varp")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("settings", "top", "told"),
    [
        ({"apply": "planted.apply"}, {"domain.apply": None}, "one dotted name"),
        (
            {"env_kwargs": {"a": [{"_target_": GYM, "env": "planted:Game-v0"}]}},
            {},
            "import planted",
        ),
        ({"env_kwargs": {"xml_file": "./planted.py"}}, {}, "trust=./planted.py"),
    ],
)
def test_a_name_cannot_hide_in_a_stored_domain(cli, settings, top, told):
    cli(TRAIN, "updates=1")
    Path("planted.py").write_text("open('ran', 'w').close()")
    config = yaml.safe_load((path := Path("runs/r/config.yaml")).read_text())
    config["domain"] |= settings
    path.write_text(yaml.safe_dump(config | top, sort_keys=False))
    assert told in cli.fails("eval xpid=r datasets=train")
    cli.fails(TRAIN, "updates=2", "extend=true")
    assert not Path("ran").exists()
