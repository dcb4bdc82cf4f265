"""The manual's commands and links."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

from dred.cli.flags import translate
from dred.config.jobs import settle
from dred.config.loader import Loader

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def script(page):
    return "".join(re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_are_accepted_and_links_lead_somewhere(page, monkeypatch):
    monkeypatch.setattr("sys.path", sys.path.copy())
    text = script(page).replace("\\\n", "")
    for name, value in re.findall(r'(?m)^(\w+)="(.*)"', text):
        text = text.replace(f"${name}", value)
    for line in re.findall(r"\bdred ([a-z][^&\n]*)", text):
        command, *words = shlex.split(line, comments=True)
        if {"--config-dir", "-m", "domain=ledge"} & set(words):  # other tests run such lines
            continue
        overrides = [word for word in translate(command, words) if "=" in word]
        job = settle(command, Loader().compose(command, overrides), Loader(), overrides)
        assert len(job.typed) == len(overrides)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


@pytest.mark.slow
def test_the_tutorial_runs_as_written(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-ec", script(ROOT / "docs/tutorial.md")]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
    assert (tmp_path / "paper/figures/learning_by_steps.pdf").read_bytes().startswith(b"%PDF")
    assert list(tmp_path.glob("results/*.gif"))


@pytest.mark.slow
def test_the_readmes_first_example_runs(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    code = re.search(r"```python\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL)[1]
    assert "500_000" in code
    command = [sys.executable, "-c", code.replace("500_000", "41_000")]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "frontier.png").read_bytes().startswith(b"\x89PNG")
    assert all(
        name in (tmp_path / "report/index.html").read_text("utf-8")
        for name in ("uniform", "frontier")
    )
