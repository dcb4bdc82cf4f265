"""The manual's commands and links."""

import re
import shlex
import sys

import pytest
from helpers import ROOT, blocks

from dred.cli.flags import translate
from dred.config.jobs import settle
from dred.config.loader import Loader

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_are_accepted_and_links_lead_somewhere(page, monkeypatch):
    monkeypatch.setattr("sys.path", sys.path.copy())
    text = blocks(page, "sh").replace("\\\n", "")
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
