"""Grids typed as text: one row a line, grids apart by blank lines."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from dred.core.errors import DredError
from dred.core.levels import Levels, pad
from dred.core.types import Array

_TRAILING_COMMENT = re.compile(r"(;|//).*")
# '#' is also a wall, so it starts a comment only when a space and some text follow.
_HASH_COMMENT = re.compile(r"(^#+|\s#+)\s+\S.*")


def read_grids(
    text: str, source: str, alphabet: str, max_side: int
) -> Iterator[tuple[list[int], Array]]:
    """Each grid's line numbers and codes [height, width]; a code is a position in `alphabet`.

    Letter case, spaces around a row and comments (`;`, `//` or `# ` with text) are ignored.
    """
    symbols = alphabet.strip()
    table = np.zeros(128, np.uint8)
    for character in symbols:
        table[[ord(character.lower()), ord(character.upper())]] = alphabet.index(character)
    foreign = re.compile(f"[^{re.escape(symbols.lower() + symbols.upper())}]")
    rows: list[str] = []
    lines: list[int] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        row = line.strip()
        if not row and rows:
            raw = np.frombuffer("".join(rows).encode(), np.uint8)
            yield lines, table[raw].reshape(len(rows), -1)
            rows, lines = [], []
        if foreign.search(row):
            row = _TRAILING_COMMENT.sub("", row)
            if foreign.search("".join(row.split())):
                row = _HASH_COMMENT.sub("", row)
            row = row.strip()
        if not row:
            continue
        place = f"{source}, line {number}"
        if unknown := foreign.search(row):
            raise DredError(
                f"{place}: unknown character {unknown[0]!r} in column "
                f"{line.index(row) + unknown.end()}; use only {' '.join(symbols)}"
            )
        if max(len(row), len(rows) + 1) > max_side:
            raise DredError(f"{place}: past the limit of {max_side} cells a side")
        if rows and len(row) != len(rows[0]):
            raise DredError(
                f"{place}: this row has {len(row)} cells, and line {lines[0]} has {len(rows[0])}"
            )
        rows.append(row)
        lines.append(number)


def checked_levels(
    grids: Iterable[tuple[list[int], Array]],
    source: str,
    fault: Callable[[Array], tuple[int, str] | None],
) -> Levels:
    """What `read_grids` found, as levels with a `line` column, unless one has a `fault`."""
    kept, first_lines = [], []
    for lines, grid in grids:
        if found := fault(grid):
            raise DredError(f"{source}, line {lines[found[0]]}: {found[1]}")
        kept.append(grid)
        first_lines.append(lines[0])
    return Levels.of(stack_grids(kept, source), line=first_lines)


def stack_grids(grids: Sequence[Array], source: str) -> Array:
    """[n, height, width], padded with zeros to the largest."""
    if not grids:
        raise DredError(f"{source} holds no levels")
    shape = tuple(np.max([grid.shape for grid in grids], axis=0))
    return np.concatenate([pad(grid[None], shape) for grid in grids])


def write_grids(grids: Array, alphabet: str) -> str:
    """The text that `read_grids` reads. Code 0 is padding, and is left out."""
    table = np.frombuffer(f"{alphabet}\n".encode(), np.uint8)
    ended = np.pad(grids, ((0, 0), (0, 0), (0, 1)), constant_values=len(alphabet))
    blocks = (table[grid].tobytes().decode().replace(alphabet[0], "").rstrip() for grid in ended)
    return "\n\n".join(blocks) + "\n"
