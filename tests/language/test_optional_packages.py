"""Language students and rewards from instructions can each be deleted."""

import subprocess
import sys

import pytest

PROGRAM = """
import importlib, pathlib, sys

gone, *arguments = sys.argv[1:]
sys.modules[f"dred.{gone}"] = None
import dred

root = pathlib.Path(dred.__file__).parent
for path in sorted(root.rglob("*.py")):
    parts = path.relative_to(root).with_suffix("").parts
    if gone in parts or "__main__" in parts:
        continue
    try:
        importlib.import_module(".".join(("dred", *parts)).removesuffix(".__init__"))
    except (ImportError, dred.DredError) as error:  # an extra may be missing
        if f"dred.{gone}" in str(error):
            raise
assert dred.train(overrides=arguments).finished
"""


@pytest.mark.parametrize("gone", ["language", "instructions"])
def test_the_rest_imports_and_trains_without_it(cli, gone):
    arguments = cli.arguments("train domain=maze method=uniform updates=1")[1:]
    command = [sys.executable, "-c", PROGRAM, gone, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr[-2000:]
