"""The Python of the pages that are not whole programs. `test_pages.py` runs the others."""

import re
from functools import partial

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, blocks

import dred
from dred.instructions.judge import Judge, JudgeSettings


def run(page, **given):
    names = {"dred": dred, "np": np} | given
    exec(blocks(ROOT / page, "python"), names)
    return names


def test_extending():
    names = run("docs/extending.md")
    assert names["curriculum"].sample(4).items == ["a", "b", "c", "a"]
    assert names["slow_success"].needs == {"value"}
    dred.check_domain(names["Volcano"](shape=(7, 7), max_objects=5))


@pytest.mark.slow
def test_levels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dred.generate(overrides=["dataset.train=1", "dataset.test=0"], workers=1)
    names = run("docs/levels.md")
    assert names["env"].reset(seed=0)[0]["image"].shape == (5, 5, 3)
    assert len(names["envs"].reset(seed=0)[0]["image"]) == 512


@pytest.mark.slow
def test_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    short = {"preset": "smoke", "method": "dr", "xpid": "run", "threads": 1}
    monkeypatch.setattr(dred, "train", partial(dred.train, **short))
    run("docs/training.md")
    assert dred.Run("runs/run").finished


@pytest.mark.slow
def test_instructions(tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = JudgeSettings(kind="frequency", encoder=tiny_model, actions=4, no_op=0)
    Judge(settings).save(tmp_path / "relatedness")
    env = run("docs/instructions.md", env=gymnasium.make("MountainCar-v0"))["env"]
    env.reset(seed=0)
    assert env.step(1)[-1]["task_reward"] == -1


def test_no_pages_python_is_left_out():
    tests = "".join(file.read_text("utf-8") for file in (ROOT / "tests").rglob("test_*.py"))
    programs = (ROOT / "tests/docs/test_pages.py").read_text("utf-8").split("def test_python")[0]
    named = {
        *re.findall(r'"docs/([\w/-]+)\.md"', tests),
        *re.findall(r'\(\s*"([\w-]+)",', programs),
    }
    pages = [page for page in (ROOT / "docs").rglob("*.md") if blocks(page, "python")]
    assert {page.relative_to(ROOT / "docs").with_suffix("").as_posix() for page in pages} <= named
