"""Which software made a run."""

import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import dred
from dred.support.types import Config

_PACKAGES = ("torch", "numpy", "numba", "hydra-core")


def software() -> Config:
    own = {"dred": dred.__version__, "python": platform.python_version()}
    return {"versions": own | {name: version(name) for name in _PACKAGES}, "commit": _commit()}


def _commit() -> str | None:
    """The checkout's commit, if dred runs from one."""
    root = Path(dred.__file__).resolve().parents[1]
    if not (root / ".git").exists():
        return None
    try:
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40"]
        return subprocess.run(
            command, cwd=root, capture_output=True, text=True, check=True
        ).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
