"""Packages that only some features need."""

from importlib.util import find_spec

from dred.support.errors import DredError


def need(extra: str, user: str, *modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise DredError(f"{user} needs {missing[0]}: {install(extra)}")


def install(extra: str) -> str:
    return f"run pip install '.[{extra}]' in dred's folder, or add [{extra}] to its git URL"
