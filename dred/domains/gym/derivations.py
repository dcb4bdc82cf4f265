"""Which attributes an environment's `__init__` works out from which, by its source text.

Behaviour cannot show this: by the time that dred has an environment, `__init__` has run.
"""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from typing import Any


def derivations(env: Any) -> dict[str, set[str]]:
    """For each attribute that an `__init__` sets, those that it is worked out from."""
    found: dict[str, set[str]] = {}
    for base in type(env).__mro__[::-1]:
        if "__init__" in vars(base):
            found |= _sources(vars(base)["__init__"])
    return found


def _assignments(function: Any) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each target with its value. There are none if the source cannot be found."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError, TypeError):
        return
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.AnnAssign)]
    for node in sorted(nodes, key=lambda node: node.lineno):
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                yield from zip(target.elts, node.value.elts, strict=False)
            elif node.value is not None:
                yield target, node.value


def _sources(function: Any) -> dict[str, set[str]]:
    """An argument that is stored as it came, or after a cast, counts as that attribute."""
    inputs: dict[str, set[str]] = {}
    stored_as: dict[str, str] = {}
    for target, value in _assignments(function):
        name = ast.unparse(target)
        parts = (part for part in ast.walk(value) if isinstance(part, ast.Name | ast.Attribute))
        used = set(map(ast.unparse, parts))
        inputs[name] = used.union(*(inputs.get(other, ()) for other in used))
        if (own := name.removeprefix("self.")) != name and own in used:
            stored_as[own] = name
    return {
        name[5:]: {other[5:] for other in map(stored_as.get, used, used) if other[:5] == "self."}
        for name, used in inputs.items()
        if name[:5] == "self."
    }
