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
_PROSE = re.compile(
    r"[A-Z][A-Za-z]+[\w -]*:|(?i:level|map|maze|puzzle) #?\d|.*(://|\b[A-Za-z][a-z]+,? [a-z]{3})"
    r"|\S [=:] [a-z]{3}|(-{3,}|={3,}|`{3,}\w*)$"
)
_WORDED, _TITLE = re.compile(r"[^\W_]|:"), re.compile(r"\s*;+ \w")
_COMMENT = re.compile(r"[ \t]+(;|//|<-+) +\w.*")
_LONG_COMMENT = re.compile(r"(?ims)^comment: *\n.*?^comment[-_]end: *$")
_QUOTED = re.compile(r"""\s*(["'])(.+)\1,?\s*""")
_SPACED_COMMAS, _NUMBERS = re.compile(r"\S(, \S)+"), re.compile(r"\s*\d+([\s,]+\d+)+[\s,]*")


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
    if re.match(r"\s*type octile", text, re.IGNORECASE):
        return _read_maps(text, source)
    text = _LONG_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    blocks = [_uncommented(block) for block in _blocks(list(enumerate(text.split("\n"), 1)))]
    tiles = {tile for block in blocks for row in _sure_rows(block) for tile in row}
    for block in blocks:  # some tiles come only in a first or last row
        for place in (0, len(block) - 1):
            if _fits(block, place) and not _is_foreign(row := block[place][1], tiles):
                tiles.update(row if row[0] != ";" else "")
    titles = dict(line for block in blocks for line in _titles(block, tiles))
    texts = set(titles.values())  # a rule between levels may happen to fit some of them
    titles = {number: row for block in blocks for number, row in block if row in texts}
    if guessed := [line for line in titles.items() if not line[1].lstrip().startswith(";")]:
        more = f", and {len(guessed) - 1:,} more lines" * (len(guessed) > 1)
        say(f"{source}, line {guessed[0][0]}: taking {guessed[0][1]!r:.40} for a title{more}")
    parts = (groupby(block, lambda line: line[0] in titles) for block in blocks)
    blocks = [list(part) for block in parts for is_title, part in block if not is_title]
    levels, separator = _unseparated([[row for _, row in block] for block in blocks], source)
    levels = _without_stray_spaces(levels)
    ragged = any(len(set(map(len, rows))) > 1 for rows in levels)
    form = Form("title" if titles else "", ragged, separator)
    return Read(levels, [block[0][0] for block in blocks], form)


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


def _blocks(lines: list[Line]) -> Iterator[list[Line]]:
    """Runs of lines. One of spaces is a row of floor only among rows of its own length."""
    runs = (list(run) for _, run in groupby(lines, lambda line: len(line[1])))
    rows = {number for run in runs if any(row.strip() for _, row in run) for number, _ in run}
    for are_rows, block in groupby(lines, lambda line: line[0] in rows):
        if are_rows:
            yield list(block)


def _fits(block: list[Line], place: int) -> bool:
    """Whether a line is as long as the one above or below it."""
    widths = [len(row) for _, row in block[max(place - 1, 0) : place + 2]]
    return widths.count(len(block[place][1])) > 1


def _uncommented(block: list[Line]) -> list[Line]:
    return [
        (number, row if _fits(block, place) else _COMMENT.sub("", row) or row)
        for place, (number, row) in enumerate(block)
    ]


def _sure_rows(block: list[Line]) -> Rows:
    """The lines that show what the tiles are: those between others, and those with no letters."""
    rows = [row for _, row in block if not (row.lstrip().startswith(";") or _PROSE.match(row))]
    inner = rows if len(rows) == 2 and len(rows[0]) == len(rows[1]) else rows[1:-1]
    return inner + [row for row in rows if len(rows) > 1 and not _WORDED.search(row)]


def _is_foreign(row: str, tiles: set[str]) -> bool:
    return 2 * sum(mark not in tiles for mark in row.replace(" ", "")) > len(row.replace(" ", ""))


def _titles(block: list[Line], tiles: set[str]) -> Iterator[Line]:
    """The lines that are mostly not of `tiles`, or begin with a `;` that is no tile."""
    for place, (number, row) in enumerate(block):
        marks = row.replace(" ", "")
        if marks.startswith(";"):
            is_row = _fits(block, place) and (";" in tiles or not _TITLE.match(row))
            is_title = not (is_row and 2 * sum(c in tiles or c == ";" for c in row) > len(row) + 1)
        else:
            fits = _fits(block, place)
            has_stranger = any(mark.isalnum() and mark not in tiles for mark in marks)
            is_border = len(set(marks)) == 1 and ":" not in marks
            if fits:
                is_title = _is_foreign(row, tiles) and bool(_WORDED.search(row)) and not is_border
            else:
                is_title = _is_foreign(row, tiles) or has_stranger
        if is_title and (tiles or marks[0] == ";"):
            yield number, row


def _unseparated(levels: list[Rows], source: str) -> tuple[list[Rows], str]:
    """Without what stands between all cells, if anything does; and that."""
    rows = [row for level in levels for row in level]
    if rows and all(map(_QUOTED.fullmatch, rows)):  # pasted from a program
        return [[_QUOTED.sub(r"\2", row) for row in level] for level in levels], ""
    if rows and all(map(_SPACED_COMMAS.fullmatch, rows)):
        return [[row[::3] for row in level] for level in levels], ", "
    between = {tile for row in rows for tile in row[1::2]}
    is_one = len(between) == 1 and between <= set(" \t,;|") and max(map(len, rows)) >= 5
    if is_one and not any(between & set(row[::2]) for row in rows):
        return [[row[::2] for row in level] for level in levels], between.pop()
    if rows and all(map(_NUMBERS.fullmatch, rows)) and re.search(r"\d\d", "\n".join(rows)):
        raise DredError(f"{source} holds numbers, and a level has one character for each cell")
    return levels, ""


def _without_stray_spaces(levels: list[Rows]) -> list[Rows]:
    """Spaces that only indent or trail rows are no tile, if the levels are rectangles without."""
    bare = [[row.strip() for row in rows] for rows in levels]
    is_tile = any(" " in row or not row for rows in bare for row in rows)
    if not is_tile and all(len(set(map(len, rows))) == 1 for rows in bare):
        indents = ({len(row) - len(row.lstrip()) for row in rows} for rows in levels)
        if all(len(indent) == 1 for indent in indents):
            return bare
    return levels
