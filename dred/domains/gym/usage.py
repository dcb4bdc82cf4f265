"""What an environment's code does with its attributes, found by reading it.

A trial episode would not do: it misses whatever is read only on rare steps.
"""

import ast
import dis
import inspect
import textwrap
from collections.abc import Iterator
from functools import cache
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import gymnasium

_NOT_PHYSICS = ("render", "_render", "close", "__repr__", "__str__")


class Usage(NamedTuple):
    """`read` and `written` hold what any method but `__init__` touches.

    `sources` gives, for each attribute that `__init__` sets, those that it is worked out from.
    """

    read: set[str]
    written: set[str]
    sources: dict[str, set[str]]

    def stale(self, name: str) -> list[str]:
        """The attributes in use that were worked out from `name` once, and never again."""
        in_use = (self.read | {"action_space"}) - self.written - {name}
        return [other for other, held in self.sources.items() if name in held and other in in_use]


def usage(env: gymnasium.Env[Any, Any]) -> Usage:
    """Of the unwrapped environment. Its wrappers and the objects that it holds may read it too."""
    kind: type = type(env.unwrapped)
    own = _of_class(kind)
    readers = [part for part in vars(env.unwrapped).values() if hasattr(part, "__dict__")]
    while isinstance(env, gymnasium.Wrapper):
        readers, env = [*readers, env], env.env
    read = set(own.read)
    for reader in readers:
        if isinstance(reader, FunctionType):
            read |= _touched(reader)[0]
        elif not type(reader).__module__.startswith(("gymnasium.", "numpy.", "dred.")):
            read |= _of_class(type(reader)).read  # type: ignore[arg-type]
    return own._replace(read=read)


@cache
def _of_class(kind: type) -> Usage:
    found = Usage(set(), set(), {})
    for base in kind.__mro__[::-1]:
        for name, member in vars(base).items():
            function = getattr(member, "fget", None) or getattr(member, "func", member)
            function = inspect.unwrap(function) if inspect.isroutine(function) else function
            if not isinstance(function, FunctionType) or name.startswith(_NOT_PHYSICS):
                continue
            if name == "__init__":
                found.sources.update(_sources(function))
            else:
                read, written = _touched(function)
                found.read.update(read)
                found.written.update(written)
    return found


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _touched(function: FunctionType, depth: int = 2) -> tuple[set[str], set[str]]:
    """The attributes that a function, or one that it calls by name, reads and writes."""
    read, written = set(), set()
    for step in _instructions(function.__code__):
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_CONST"):  # text may go to `getattr`
            names = step.argval if isinstance(step.argval, tuple) else [step.argval]
            read |= {name for name in names if isinstance(name, str)}
        elif step.opname == "STORE_ATTR":
            written.add(step.argval)
        elif step.opname == "LOAD_GLOBAL" and depth:
            called = function.__globals__.get(step.argval)
            if isinstance(called, FunctionType):
                more = _touched(called, depth - 1)
                read, written = read | more[0], written | more[1]
    return read, written


def _assignments(function: FunctionType) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each target with its value. There are none if the source cannot be found."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):
        return
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.AnnAssign)]
    for node in sorted(nodes, key=lambda node: node.lineno):
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                yield from zip(target.elts, node.value.elts, strict=False)
            elif node.value is not None:
                yield target, node.value


def _sources(function: FunctionType) -> dict[str, set[str]]:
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
