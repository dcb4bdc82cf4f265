"""Grids typed as text: one row a line, grids apart by blank lines."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from dred.core.levels import Levels, pad
from dred.support.errors import DredError
from dred.support.types import Array

_TRAILING_COMMENT = re.compile(r"(;|//).*")
# '#' is also a wall, so it starts a comment only when a space and some text follow.
_HASH_COMMENT = re.compile(r"(^#+|\s#+)\s+\S.*")
_SEPARATED = re.compile(r"[^\s,;|]([ \t,;|])[^\s,;|](\1[^\s,;|])*\1?")
_SEMICOLONS = re.compile(r"[^\s;](;[^\s;])+;?")


def read_grids(
    text: str, source: str, alphabet: str, max_side: int
) -> Iterator[tuple[list[int], Array]]:
    """Each grid's line numbers and codes [height, width]; a code is a position in `alphabet`.

    Letter case, spaces around a row, one separator between all its cells, and comments (`;`, `//`
    or `# ` with text) are ignored.
    """
    symbols = alphabet.strip()
    table = np.zeros(128, np.uint8)
    for character in symbols:
        table[[ord(character.lower()), ord(character.upper())]] = alphabet.index(character)
    foreign = re.compile(f"[^{re.escape(symbols.lower() + symbols.upper())}]")
    rows: list[str] = []
    lines: list[int] = []
    comments: dict[int, str] = {}
    for number, line in enumerate([*text.split("\n"), ""], 1):
        row, place = line.strip(), f"{source}, line {number}"
        if not row:
            if rows:
                _check_comments(comments, lines, len(rows[0]), foreign, source)
                raw = np.frombuffer("".join(rows).encode(), np.uint8)
                yield lines, table[raw].reshape(len(rows), -1)
            rows, lines, comments = [], [], {}
            continue
        if foreign.search(row) and not (row := _bare(row, foreign)):
            comments[number] = line.strip()
            continue
        if unknown := foreign.search(row):
            column = line.index(row) + unknown.end() if row in line else line.index(unknown[0]) + 1
            raise DredError(
                f"{place}: unknown character {unknown[0]!r} in column {column}; use only "
                f"{' '.join(symbols)}"
            )
        if max(len(row), len(rows) + 1) > max_side:
            raise DredError(f"{place}: past the limit of {max_side} cells a side")
        if rows and len(row) != len(rows[0]):
            raise DredError(
                f"{place}: this row has {len(row)} cells, and line {lines[0]} has {len(rows[0])}"
            )
        rows.append(row)
        lines.append(number)


def _bare(row: str, foreign: re.Pattern[str]) -> str:
    """A row without its comment and its separators."""
    if not _SEMICOLONS.fullmatch(row):
        row = _TRAILING_COMMENT.sub("", row).strip()
        if foreign.search(re.sub(r"[\s,|]", "", row)):
            row = _HASH_COMMENT.sub("", row).strip()
    return row[::2] if _SEPARATED.fullmatch(row) else row


def _check_comments(
    comments: dict[int, str], lines: list[int], width: int, foreign: re.Pattern[str], source: str
) -> None:
    """Refuse a comment that may as well be a row with a slip in it."""
    for number, comment in comments.items():
        inside = lines[0] < number < lines[-1]
        cells = [cell for cell in re.split("[ \t,|]", comment) if len(cell) == 1]
        spaced = sum(not foreign.search(cell) for cell in cells) >= max(3, width - 2)
        fits = len(comment) == width or spaced or (inside and comment.endswith("#"))
        worded = any(map(foreign.search, re.findall(r"[^\W_]{3,}", comment)))
        if comment.startswith("#") and fits and not worded and (inside or spaced or "." in comment):
            raise DredError(
                f"{source}, line {number}: {comment!r:.40} is neither a valid row nor plainly a "
                "comment: mend the row, or begin the comment with ;"
            )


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


def checked_codes(
    array: Array,
    source: str,
    codes: Sequence[int],
    fault: Callable[[Array], tuple[int, str] | None],
) -> Array:
    """An array [n, height, width] of a domain's own `codes`, or one such grid, as its levels."""
    grids = array[None] if array.ndim == 2 else array
    if grids.ndim != 3 or grids.dtype.kind not in "iuf" or not grids.size:
        raise DredError(f"{source}: expected tile codes [n, height, width], found {array.shape}")
    for number, grid in enumerate(grids, 1):
        inside = cropped(grid)
        unknown = inside[~np.isin(inside, codes)]
        if len(unknown) or np.count_nonzero(grid) != inside.size:
            code = unknown[0] if len(unknown) else 0
            raise DredError(f"{source}, level {number}: {code} is not a tile code")
        if found := fault(inside):
            raise DredError(f"{source}, level {number}: {found[1]}")
    return grids.astype(np.uint8)


def cropped(level: Array) -> Array:
    """One level without its padding."""
    return level[: np.count_nonzero(level[:, 0]), : np.count_nonzero(level[0])]
