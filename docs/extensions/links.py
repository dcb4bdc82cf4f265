"""Link what a page shows as code to its entry: names, settings, commands and files."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.util.nodes import make_refnode

from docs.extensions.descriptions import CONF, ROOT, comments, group_of, replay_settings
from docs.extensions.pages import EXAMPLES, label
from dred.curriculum.methods import BY_NAME

Place = tuple[str, str]
"""A page and an anchor."""

_FILES: dict[Path, Place] = {
    **{file: ("examples", label(file)) for file in EXAMPLES},
    **{file: ("settings", label(file)) for file in CONF.rglob("*.yaml")},
}
_UNLINKED = (nodes.reference, nodes.title, nodes.term, addnodes.desc_signature)


def _names(app: Any) -> dict[str, Place]:
    """Each way to write a name of the reference, unless it could mean two things."""
    found: dict[str, set[Place]] = defaultdict(set)
    objects = app.env.domains["py"].objects
    for name, entry in objects.items():
        if entry.aliased:
            continue
        parts = name.split(".")
        for spelling in (".".join(parts[start:]) for start in range(len(parts))):
            # A word such as `train` or `report` is also a suite, a setting or a folder.
            is_call = "_" in spelling and entry.objtype in ("function", "method")
            if "." in spelling or spelling[0].isupper() or is_call:
                found[spelling].add((entry.docname, entry.node_id))
        if name.startswith("dred.Curriculum."):
            found[f"curriculum.{parts[-1]}"].add((entry.docname, entry.node_id))
    places = {spelling: each.pop() for spelling, each in found.items() if len(each) == 1}
    for name, kind in BY_NAME.items():
        places[name] = places[f"method={name}"] = places[f"dred.methods.{kind.__name__}"]
    return places


def _settings_and_files() -> dict[str, Place]:
    keys = [
        key
        for file in _FILES
        if file.is_relative_to(CONF) and group_of(file)
        for key in comments(file)
    ]
    places = {key: ("settings", label(key)) for key in (*keys, *replay_settings()) if "." in key}
    places |= {f"dred {file.stem}": _FILES[file] for file in CONF.glob("*.yaml")}
    return places | {file.relative_to(ROOT).as_posix(): place for file, place in _FILES.items()}


def find_places(app: Any, _env: Any) -> None:
    app.env.dred_places = _settings_and_files() | _names(app)


def link_code(app: Any, tree: nodes.document, page: str) -> None:
    """The first mention in each section, or in each entry of the reference."""
    places, seen = app.env.dred_places, set()
    for code in list(tree.findall(nodes.literal)):
        text = code.astext()
        name = re.match(r"dred \w+|[^(= ]*", text)[0]
        around, node = [], code
        while node := node.parent:
            around.append(node)
        place = places.get(text) or places.get(name)
        if not place or any(isinstance(node, _UNLINKED) for node in around):
            continue
        part = next((node for node in around if isinstance(node, nodes.section | addnodes.desc)), 0)
        if (id(part), place) not in seen:
            seen.add((id(part), place))
            code.replace_self(make_refnode(app.builder, page, *place, code.deepcopy()))


def list_names(app: Any, tree: nodes.document, page: str) -> None:
    """End a guide with links for the names in its blocks of Python."""
    blocks = tree.findall(nodes.literal_block)
    code = " ".join(block.astext() for block in blocks if block.get("language") == "python")
    used = re.findall(r"(?<![\w.])(?:(?:dred|curriculum)(?:\.\w+)+|[A-Z]\w+)", code)
    places = {app.env.dred_places.get(name): name for name in used}
    links = [
        make_refnode(app.builder, page, *place, nodes.literal(name, name))
        for place, name in places.items()
        if place and place[0] == "reference"
    ]
    if links and page not in ("examples", "reference"):
        line = nodes.paragraph("", "In the reference: ")
        for link in links:
            line += [link, nodes.Text("." if link is links[-1] else ", ")]
        tree += [nodes.transition(), line]


def link_files(app: Any, tree: nodes.document) -> None:
    """A link to a file that the site shows leads there, and is no download."""
    for link in list(tree.findall(addnodes.download_reference)):
        file = Path(app.env.relfn2path(link["reftarget"])[1]).resolve()
        if file in _FILES:
            shown = make_refnode(app.builder, app.env.docname, *_FILES[file], link.children)
            link.replace_self(shown)


def setup(app: Any) -> None:
    app.connect("doctree-read", link_files, priority=400)  # before downloads are collected
    app.connect("env-updated", find_places)
    app.connect("doctree-resolved", link_code)
    app.connect("doctree-resolved", list_names)
