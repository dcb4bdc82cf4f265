"""Text files of any game's levels: plain rows, Boxoban's and XSB's titles, and MovingAI's maps."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dred.support.errors import DredError
from dred.support.messages import say

Rows = list[str]
Line = tuple[int, str]

_HEADER = re.compile(r"type \w+\s*\nheight (\d+)\s*\nwidth (\d+)\s*\nmap *\n", re.IGNORECASE)
_FIELD = re.compile(r"[A-Z][a-z]{2}[\w -]*:( .*)?|(level|map|maze|puzzle) #?\d+.*", re.IGNORECASE)
_WORDS = re.compile(r"""[\s#/'"]*(\d+|[^\W_]+ .*[a-z]{2}.*|[^\W_]*[a-z]{3}[\w .,'"!?-]*)\s*""")
_COMMENT = re.compile(r"[ \t]+; *\w.*")
_LONG_COMMENT = re.compile(
    r"^comment: *\n.*?^comment[-_]end: *$", re.IGNORECASE | re.MULTILINE | re.DOTALL
)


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


def read_levels(text: str, source: str) -> Read:
    """Every character of a row is a tile. Blank lines and titles part the levels."""
    if _HEADER.match(text.lstrip()):
        return _read_maps(text, source)
    text = _LONG_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    lines = list(enumerate(text.split("\n"), 1))
    if _has_semicolons(lines):
        is_titled = False
    else:
        is_titled = any(line.lstrip().startswith(";") for _, line in lines)
        lines = [(n, "" if row.lstrip()[:1] == ";" else _COMMENT.sub("", row)) for n, row in lines]
    blocks = [part for block in _blocks(lines) for part in _without_fields(block)]
    blocks = _without_titles(blocks, source)
    levels = [[row for _, row in block] for block in blocks]
    separator = _separator([row for rows in levels for row in rows])
    if separator:
        levels = [[row[::2] for row in rows] for rows in levels]
    levels = _without_stray_spaces(levels)
    ragged = any(len(set(map(len, rows))) > 1 for rows in levels)
    return Read(
        levels, [block[0][0] for block in blocks], Form("title" * is_titled, ragged, separator)
    )


def _read_maps(text: str, source: str) -> Read:
    headers, levels, lines = list(_HEADER.finditer(text)), [], []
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


def _has_semicolons(lines: list[Line]) -> bool:
    """Whether `;` is a tile or a separator: it stands within a row, and begins no comment."""
    rows = (row for _, row in lines if ";" in row and not row.lstrip().startswith(";"))
    return any(";" in _COMMENT.sub("", row) and not _is_worded(row) for row in rows)


def _is_worded(row: str) -> bool:
    return bool(_FIELD.fullmatch(row.strip()) or _WORDS.fullmatch(row))


def _blocks(lines: list[Line]) -> Iterator[list[Line]]:
    """Runs of rows. A line of spaces is a row of floor only among rows of its own length."""
    runs = (list(run) for _, run in groupby(lines, lambda line: len(line[1])))
    rows = {number for run in runs if any(row.strip() for _, row in run) for number, _ in run}
    for are_rows, block in groupby(lines, lambda line: line[0] in rows):
        if are_rows:
            yield list(block)


def _without_fields(block: list[Line]) -> Iterator[list[Line]]:
    """Lines such as `Author: ...` and `Level 3` part levels too."""
    for are_fields, part in groupby(block, lambda line: bool(_FIELD.fullmatch(line[1].strip()))):
        if not are_fields:
            yield list(part)


def _without_titles(blocks: list[list[Line]], source: str) -> list[list[Line]]:
    """A title is words or a number above or below a level, unlike its rows in length and tiles."""
    tiles = {tile for block in blocks for _, row in block if not _is_worded(row) for tile in row}
    kept, titles = [], []
    for block in blocks:
        widths = [len(row) for _, row in block]
        is_title = [
            _is_worded(row) and widths.count(len(row)) == 1 and not tiles.issuperset(row)
            for _, row in block
        ]
        places = [place for place, it_is in enumerate(is_title) if not it_is]
        first, last = (places[0], places[-1] + 1) if places else (0, 0)
        titles += block[:first] + block[last:]
        kept += [block[first:last]] if places else []
    if titles and kept:
        number, row = titles[0]
        more = f", and {len(titles) - 1:,} more like it" * (len(titles) > 1)
        say(f"{source}, line {number}: taking {row!r:.40} for a title{more}")
    return kept or blocks


def _separator(rows: Rows) -> str:
    between = {tile for row in rows for tile in row[1::2]}
    is_one = len(between) == 1 and between <= set(" \t,;|") and max(map(len, rows)) >= 5
    return between.pop() if is_one and not any(between & set(row[::2]) for row in rows) else ""


def _without_stray_spaces(levels: list[Rows]) -> list[Rows]:
    """Spaces that only indent or trail rows are no tile, if the levels are rectangles without."""
    bare = [[row.strip() for row in rows] for rows in levels]
    is_tile = any(" " in row or not row for rows in bare for row in rows)
    if not is_tile and all(len(set(map(len, rows))) == 1 for rows in bare):
        indents = ({len(row) - len(row.lstrip()) for row in rows} for rows in levels)
        if all(len(indent) == 1 for indent in indents):
            return bare
    return levels
