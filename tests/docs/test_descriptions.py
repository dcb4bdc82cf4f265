"""Every argument in the reference, and every setting, says what it is."""

import inspect
import pkgutil
import re

import pytest
import yaml
from helpers import ROOT, naming

from docs.extensions.descriptions import (
    CONF,
    NO_SETTINGS,
    arguments,
    comments,
    entries,
    group_of,
    replay_settings,
)
from dred.config.methods import built_in
from dred.curriculum.methods import BY_NAME
from dred.support.components import flatten

REFERENCE = (ROOT / "docs/reference.rst").read_text("utf-8")
# An entry that ends in () is made by dred, and shows no arguments.
ENTRIES = re.findall(
    r"(?m)^\.\. auto(?:class|function):: ([\w.]+)(\(\))?.*\n((?: +:.*\n)*)", REFERENCE
)
FILES = sorted(CONF.rglob("*.yaml"))
# The user names the keys below these.
OPEN = ("suites.", "dataset.structures.", "dataset.tiles.")
# These have the keys of another section, as their own comments say.
LIKE = {
    "teacher.designer.network.": "student.network.",
    "teacher.designer.ppo.": "student.ppo.",
    "student.judging.": "student.sampling.",
}


def shown_methods(kind, options):
    if ":members:" not in options:
        return []
    chosen = re.search(r":members: (.*)", options)
    return [
        method
        for name, method in inspect.getmembers(kind, inspect.isroutine)
        if name[0] != "_" and getattr(method, "__module__", None) not in (None, "builtins")
        if (name in chosen[1].split(", ") if chosen else method.__doc__ or ":undoc-" in options)
    ]


@pytest.mark.parametrize(("name", "bare", "options"), [naming(*entry) for entry in ENTRIES])
def test_every_argument_is_described(name, bare, options):
    thing = pkgutil.resolve_name(name)
    missing = [] if bare else [key for key, text in arguments(thing).items() if not text]
    for method in shown_methods(thing, options):  # whose sentences may describe theirs
        if (method.__doc__ or "").startswith("As `"):  # another's arguments
            continue
        missing += [
            f"{method.__name__}({key})"
            for key, text in arguments(method).items()
            if not text and not re.search(f"`{key}\\b", method.__doc__ or "")
        ]
    assert not missing, f"say what these are, with their units: {missing}"


def test_the_reference_has_every_method():
    listed = re.findall(r":: dred\.methods\.(\w+)", REFERENCE)
    assert sorted(listed) == sorted(kind.__name__ for kind in BY_NAME.values())


@pytest.fixture(scope="module")
def shared():
    """A key of a group means the same in each of its files, while each command has its own."""
    files = [CONF / "train.yaml", *filter(group_of, FILES)]  # presets change the first one's
    return {key for file in files for key in comments(file)} | {
        key.replace("NAME", name) for key in replay_settings() for name in ("primary", "secondary")
    }


def undescribed(settings, prefix, described):
    keys = [prefix + key for key in flatten(settings) if not NO_SETTINGS & set(key.split("."))]
    for section, other in LIKE.items():
        keys = [key.replace(section, other) for key in keys]
    keys = [next((start[:-1] for start in OPEN if key.startswith(start)), key) for key in keys]
    return [key for key in keys if key not in described]


def test_every_setting_is_described(shared):
    missing = {}
    for file in FILES:
        text, group = file.read_text("utf-8"), group_of(file)
        prefix = "" if not group or "@package _global_" in text else f"{group}."
        described = shared if group else comments(file)
        if keys := undescribed(
            yaml.safe_load(text), prefix.replace("method", "teacher"), described
        ):
            missing[file.relative_to(CONF).as_posix()] = keys
    assert missing == {"domain/parts/unlisted.yaml": ["domain"]}, missing  # no domain at all


@pytest.mark.parametrize("name", BY_NAME)
def test_every_setting_of_a_built_in_method_is_described(name, shared):
    own = {f"teacher.{key}" for key, text in arguments(BY_NAME[name]).items() if text}
    generators = {f"teacher.{key}" for key in shared if key.startswith("generator.")}
    assert set(undescribed(built_in(name, {}), "teacher.", shared | own | generators)) <= {
        "teacher.generator.steered"  # what makes the method `vae_steered`
    }


def test_entries_are_read_whole():
    docstring = """Words: not an entry.

    Args:
        low, high: the bounds,
            as in: metres.
        seed: of all.

    after: no entry either.
    """
    bounds = "the bounds, as in: metres."
    assert entries(docstring) == {"low": bounds, "high": bounds, "seed": "of all."}


def test_a_comment_belongs_to_the_key_beside_or_below_it(tmp_path, monkeypatch):
    monkeypatch.setattr("docs.extensions.descriptions.CONF", tmp_path)
    (file := tmp_path / "student/own.yaml").parent.mkdir()
    file.write_text(
        "# The file.\na: 1\nb:\n  # One\n  # two.\n  c: 2\n  d: {e: 3}  # metres\nf: 4\n"
    )
    assert comments(file) == {"student.b.c": "One\ntwo.", "student.b.d": "metres"}
