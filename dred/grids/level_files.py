"""Text files of any game's levels: plain rows, Boxoban's and XSB's titles, and MovingAI's maps."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from dred.grids.splitting import Split, split_grids
from dred.support.errors import DredError

Rows = list[str]

_HEADER = re.compile(r"type \w+\s*\nheight (\d+)\s*\nwidth (\d+)\s*\nmap *\n", re.IGNORECASE)
_NUMBERS = re.compile(r"\s*\d+([\s,;]+\d+)+[\s,;]*")
# A row of Sokoban with a count in it, as `7#` and `#5-#` have, or several rows that `|` joins.
_RUN_LENGTH = re.compile(r"(?=\d+[-_ #(]|#\S*\d[-_]|.*#\|)[-_ #@+$*.pPbB\d|()]*[#|)]\s*")


class Form(NamedTuple):
    """How a file was written.

    Attributes:
        heading: what stands above each level: nothing, a `title` or MovingAI's `map` header.
        ragged: whether rows leave out their last spaces.
        separator: what stands between all cells.
    """

    heading: str = ""
    ragged: bool = False
    separator: str = ""

    def write(self, levels: Sequence[Rows]) -> str:
        """Text that reads back as these levels, in this form if it can hold them."""
        for form in (self, Form("title")):
            text = form._text(levels)
            with suppress(DredError):
                if [filled(rows) for rows in _read(text, "text")[0].levels] == list(levels):
                    return text
        raise DredError(
            "these levels would not read back from text as they are: some of their tiles look "
            "like a title, a separator or a blank margin. Use other characters for those"
        )

    def _text(self, levels: Sequence[Rows]) -> str:
        blocks = []
        for number, rows in enumerate(levels):
            heading = {
                "title": [f"; {number}"],
                "map": ["type octile", f"height {len(rows)}", f"width {len(rows[0])}", "map"],
            }.get(self.heading, [])
            if self.ragged and all(map(str.strip, rows)) and any(row[-1] != " " for row in rows):
                rows = [row.rstrip(" ") for row in rows]
            blocks.append("\n".join([*heading, *map(self.separator.join, rows)]) + "\n")
        return "\n".join(blocks)


class Read(NamedTuple):
    """Each level's rows, which may differ in length, and the number of its first line."""

    levels: list[Rows]
    lines: list[int]
    form: Form


def filled(rows: Rows) -> Rows:
    """Short rows get spaces."""
    width = max(map(len, rows))
    return [row.ljust(width) for row in rows]


def read_levels(text: str, source: str) -> Read:
    """Every character of a row is a tile. Blank lines and titles part the levels."""
    read, split = _read(text, source)
    split.tell(source)
    return read


def _read(text: str, source: str) -> tuple[Read, Split]:
    if re.match(r"\s*type octile", text, re.IGNORECASE):
        return _read_maps(text, source), Split([], [])
    split = split_grids(text, source)
    _refuse_codes(split, source)
    levels = _without_margins([[row for _, row in grid] for grid in split.grids])
    ragged = not all(map(_is_rectangle, levels))
    form = Form("title" if split.titles else "", ragged, split.separator)
    return Read(levels, [grid[0].number for grid in split.grids], form), split


def _read_maps(text: str, source: str) -> Read:
    headers, levels, lines = list(_HEADER.finditer(text)), [], []
    if len(headers) != text.lower().count("type octile"):
        raise DredError(f"{source}: a map begins with the lines type, height, width and map")
    line, place = 1, 0
    for header, end in zip(headers, [*(h.start() for h in headers[1:]), len(text)], strict=True):
        line, place = line + text.count("\n", place, header.end()), header.end()
        rows, (height, width) = text[place:end].split(), map(int, header.groups())
        if [len(row) for row in rows] != [width] * min(height, len(rows) + 1):
            raise DredError(
                f"{source}, line {line}: this map is not {height} rows of {width} cells, as its "
                "header says"
            )
        levels.append(rows)
        lines.append(line)
    return Read(levels, lines, Form("map"))


def _is_rectangle(rows: Rows) -> bool:
    return len(set(map(len, rows))) == 1


def _refuse_codes(split: Split, source: str) -> None:
    """Refuse rows in which a character is no cell."""
    rows = [row for grid in split.grids for _, row in grid]
    is_numeric = not split.separator and all(map(_NUMBERS.fullmatch, rows))
    if is_numeric and re.search(r"\d\d", "\n".join(rows)):
        raise DredError(f"{source} holds numbers, and a level has one character for each cell")
    irregular = (g for g in split.grids if len(g) == 1 or not _is_rectangle([r for _, r in g]))
    for number, row in sorted(chain(split.titles, *irregular)):
        if "#" in row and _RUN_LENGTH.fullmatch(row):
            raise DredError(
                f"{source}, line {number}: {row!r:.40} is run-length encoded: save the levels "
                "with one line for each row, and one character for each cell"
            )


def _without_margins(levels: list[Rows]) -> list[Rows]:
    """Without spaces that trail every row of the file, or some rows of a level that they make
    uneven. An indent goes too, if the levels have no other spaces.
    """
    bare = [[row.strip() for row in rows] for rows in levels]
    indents = ({len(row) - len(row.lstrip()) for row in rows} for rows in levels)
    is_tile = any(" " in row or not row for rows in bare for row in rows)
    if not is_tile and all(map(_is_rectangle, bare)) and all(len(own) == 1 for own in indents):
        return bare
    spare = min(len(row) - len(row.rstrip(" \t")) for rows in levels for row in rows)
    return [
        [row[: len(row) - spare] if is_even else row.rstrip(" \t") for row in rows]
        for rows, is_even in zip(levels, map(_is_rectangle, levels), strict=True)
    ]
