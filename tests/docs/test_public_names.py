"""`docs/api.md` lists exactly the names that are public."""

import pkgutil
import re

import pytest
from helpers import ROOT, naming

import dred

TABLES = (ROOT / "docs/api.md").read_text("utf-8").partition("## What is public")[2]
PUBLIC = [
    f"{module or 'dred'}.{name}"
    for module, names in re.findall(r"(?m)^\| (?:`([\w.]+)`|[^|]+) \|(.*)", TABLES)
    for name in re.findall(r"`(\w+)`", names)
]
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md"), *(ROOT / "examples").rglob("*.py")]


@pytest.mark.parametrize("name", [naming(name) for name in PUBLIC])
def test_a_public_name_imports(name):
    assert pkgutil.resolve_name(name) is not None


def test_the_package_exports_the_listed_names_and_the_reference_describes_them():
    listed = {name.removeprefix("dred.") for name in PUBLIC if name.count(".") == 1}
    assert listed == {*dred.__all__, "methods", "integrations"}
    described = re.findall(r":: dred\.(\w+)[(\n]", (ROOT / "docs/reference.rst").read_text("utf-8"))
    assert set(described) == set(dred.__all__)


def test_the_manual_and_the_examples_use_public_names_alone():
    used = set()
    for page in PAGES:
        if page.name not in ("api.md", "upgrading.md"):
            text = page.read_text("utf-8")
            for module, names in re.findall(r"from (dred\b[\w.]*) import ([\w, ]+)", text):
                used |= {f"{module}.{name}" for name in re.findall(r"\w+", names)}
            used |= set(re.findall(r"(?<![\w/.])(?<!from )dred(?:\.\w+)+", text))
    # A member of `methods` is public, as is one of a class. `integrations` has rows of its own.
    owners = tuple(f"{name}." for name in PUBLIC if name != "dred.integrations")
    others = {name for name in used - set(PUBLIC) if not name.startswith(owners)}
    assert others <= {"dred.gym", "dred.plugins"}  # a module without names, and an entry point
