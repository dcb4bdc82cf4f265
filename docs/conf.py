"""Sphinx's settings, for `make docs`."""

from itertools import groupby
from pathlib import Path
from typing import Any

from dred import __version__

CONF = Path(__file__).resolve().parents[1] / "conf"

project, release = "dred", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_show_copyright = "furo", False
myst_heading_anchors = 3
default_role = "literal"
napoleon_use_ivar = True
autodoc_typehints, autodoc_member_order = "none", "bysource"
autodoc_default_options = {"members": True, "inherited-members": "tuple,BaseException"}
autodoc_mock_imports = ["ray", "trl"]


def add_settings(_app: Any, page: str, source: list[str]) -> None:
    """The commands' files, and then each group's."""
    if page != "settings":
        return
    files = sorted(CONF.rglob("*.yaml"), key=lambda file: (_group(file), file))
    for group, members in groupby(files, _group):
        source[0] += f"\n## {group or 'Commands'}\n"
        for file in members:
            name = file.relative_to(CONF / group).with_suffix("").as_posix()
            source[0] += f"\n### `{name}`\n\n```yaml\n{file.read_text('utf-8')}```\n"


def _group(file: Path) -> str:
    return "" if file.parent == CONF else file.relative_to(CONF).parts[0]


def setup(app: Any) -> None:
    app.connect("source-read", add_settings)
