"""Grids typed as text: one row a line, grids apart by blank lines."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from dred.core.levels import Levels, pad
from dred.grids.splitting import split_grids
from dred.support.errors import DredError
from dred.support.types import Array


def read_grids(
    text: str, source: str, alphabet: str, max_side: int
) -> Iterator[tuple[list[int], Array]]:
    """Each grid's line numbers and codes [height, width]; a code is a position in `alphabet`.

    Letter case does not matter. `split_grids` says what else the text may hold.
    """
    symbols = alphabet.strip()
    tiles, table = symbols.lower() + symbols.upper(), np.zeros(128, np.uint8)
    table[list(map(ord, tiles))] = 2 * [alphabet.index(symbol) for symbol in symbols]
    foreign, split = re.compile(f"[^{re.escape(tiles)}]"), split_grids(text, source, tiles)
    for grid in split.grids:
        lines, rows = [line.number for line in grid], [line.text for line in grid]
        # A slip leaves a level's separators in place, so they are the last to be blamed.
        if strangers := foreign.findall("".join(rows)):
            odd = min(strangers, key=lambda stranger: stranger in " \t,;|")
            number, row = next(line for line in grid if odd in line.text)
            raise DredError(
                f"{source}, line {number}: unknown character {odd!r} in column "
                f"{row.index(odd) + 1}; use only {' '.join(symbols)}"
            )
        for height, (number, row) in enumerate(grid, 1):
            if max(len(row), height) > max_side:
                raise DredError(
                    f"{source}, line {number}: past the limit of {max_side} cells a side"
                )
            if len(row) != len(rows[0]):
                raise DredError(
                    f"{source}, line {number}: this row has {len(row)} cells, and line "
                    f"{lines[0]} has {len(rows[0])}"
                )
        yield lines, table[np.frombuffer("".join(rows).encode(), np.uint8)].reshape(len(rows), -1)
    split.tell(source)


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
