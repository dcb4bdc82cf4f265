"""The parts of the site that are made from other files: settings, examples and arguments."""

import ast
import re
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

from docs.extensions.descriptions import (
    CONF,
    ROOT,
    arguments,
    comments,
    entries,
    group_of,
    keys_of,
    replay_settings,
)
from dred.curriculum.methods import BY_NAME

EXAMPLES = [
    ROOT / "dred/examples/puzzle.py",
    *sorted(
        (
            file
            for file in (ROOT / "examples").rglob("*")
            if file.suffix in (".py", ".yaml", ".toml")
        ),
        key=lambda file: (file.parent != ROOT / "examples", file),
    ),
]
_FEW = 10
"""A setting that fewer files have names them."""
_LANGUAGES = {".py": "python", ".yaml": "yaml", ".toml": "toml"}


def label(name: str | Path) -> str:
    """Of a setting's entry, or of a file's."""
    text = name.relative_to(ROOT).as_posix() if isinstance(name, Path) else f"setting {name}"
    return re.sub(r"\W+", "-", text.lower().replace("_", "-"))


def _listing(file: Path) -> str:
    return f"````{_LANGUAGES[file.suffix]}\n{file.read_text('utf-8')}````\n"


def _escaped(comment: str) -> str:
    """A comment is plain text, but for what is in backticks."""
    return re.sub(r"(`[^`]*`)|([\\*_<\[{#])", lambda found: found[1] or f"\\{found[2]}", comment)


def _entry(term: str, meanings: list[str]) -> str:
    return f"\n{term}\n" + "".join(f": {' '.join(text.split())}\n" for text in meanings)


def _only(group: str, names: list[str]) -> str:
    return f" *({group}={_escaped(', '.join(names))})*" if names else ""


def _command(file: Path) -> str:
    bases = re.findall(r"(?m)^  - (common|testing)$", file.read_text("utf-8"))
    text = f"\n({label(file)})=\n### {file.stem}\n"
    text += "".join(f"\nIt also has those of `conf/{base}.yaml`.\n" for base in bases)
    text += "".join(_entry(f"`{key}`", [_escaped(said)]) for key, said in comments(file).items())
    return f"{text}\n<details><summary>Defaults</summary>\n\n{_listing(file)}\n</details>\n"


def _group(group: str, files: list[Path]) -> str:
    """Each key once, with its meanings and the files that it has them in; then the files."""
    names = {file: file.relative_to(CONF / group).with_suffix("").as_posix() for file in files}
    meanings: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    if group == "method":
        meanings |= {key: {said: []} for key, said in replay_settings().items()}
    for file, name in names.items():
        for key, said in comments(file).items():
            meanings[key][said].append(name)
    text = f"\n## {group}\n"
    options = {name: keys_of(file) for file, name in names.items() if "/" not in name}
    for key, found in sorted(meanings.items()):
        having = [name for name, keys in options.items() if key in keys]
        if len(found) == 1:  # then all that have the key mean this
            found = dict.fromkeys(found, having if len(having) < min(len(options), _FEW) else [])
        lines = [_escaped(said) + _only(group, whose) for said, whose in found.items()]
        text += _entry(f"`{key}`{{#{label(key)}}}", lines)
    text += f"\n### Files for `{group}=`\n"
    for file, name in names.items():
        text += f"\n<details><summary><code>{name}</code></summary>\n\n({label(file)})=\n"
        text += _listing(file)
        if group == "method" and name in BY_NAME:
            text += f"\nIn Python it is {{class}}`dred.methods.{BY_NAME[name].__name__}`.\n"
        text += "\n</details>\n"
    return text


def add_files(_app: Any, page: str, source: list[str]) -> None:
    if page == "examples":
        names = {f: f.relative_to(ROOT).as_posix().removeprefix("examples/") for f in EXAMPLES}
        for file in (file for file in EXAMPLES if file.suffix == ".py"):
            if said := ast.get_docstring(ast.parse(file.read_text("utf-8"))):
                term = f"[{_escaped(names[file])}](#{label(file)})"
                source[0] += _entry(term, [_escaped(said.splitlines()[0])])
        for file, name in names.items():
            source[0] += f"\n({label(file)})=\n## {_escaped(name)}\n\n{_listing(file)}"
    elif page == "settings":
        files = sorted(CONF.rglob("*.yaml"), key=lambda file: (group_of(file), file))
        for group, members in groupby(files, group_of):
            if group:
                source[0] += _group(group, list(members))
            else:
                source[0] += "\n## Commands\n" + "".join(map(_command, members))


def add_arguments(_app: Any, what: str, _name: str, thing: Any, _: Any, lines: list[str]) -> None:
    """List all of a class's arguments alike, in their order, with those that it inherits."""
    if what != "class" or not any((said := arguments(thing)).values()):
        return
    text = "\n".join(lines) + "\n"
    prose = re.sub(r"(?m)^(?:Args|Attributes):\n(?: {4}.*\n)+", "", text)
    named = f'Its name is `"{thing.name}"`.\n\n' if thing in BY_NAME.values() else ""
    listed = said | entries(thing.__doc__)
    own = "".join(f"    {name}: {meaning}\n" for name, meaning in listed.items() if meaning)
    lines[:] = f"{prose}\n{named}Args:\n{own}\n".splitlines()


def setup(app: Any) -> None:
    app.connect("source-read", add_files)
    app.connect("autodoc-process-docstring", add_arguments, priority=400)  # before Napoleon
