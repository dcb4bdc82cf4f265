"""Parting a text into grids. Every reader of typed levels does it here."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from dred.grids.titles import Line, find_titles, is_comment
from dred.support.messages import say

_LONG_COMMENT = re.compile(r"(?ims)^comment: *\n.*?^comment[-_]end: *$")
_REMARK = re.compile(r"(?<=\S)[ \t]+(;|//|<-+) +\w.*")
# Where the tiles are known, less marks a remark. A `;` between cells and a wall's `#` do not.
_REMARK_AMONG_KNOWN = re.compile(r"(?<=\S)(\s*(;(?!\S(;|$))|//)|\s+#+\s+\w\w).*")
_QUOTED = re.compile(r"""\s*(["'])(.+)\1,?\s*""")
_SEPARATED = {
    # A spreadsheet fills short and blank rows with its separator.
    **{mark: re.compile(f"([^{mark}]({mark}[^{mark}])+)?{mark}*") for mark in ",;\t"},
    **{mark: re.compile(f"[^{mark}]([{mark}][^{mark}])+[{mark}]?") for mark in "| "},
    ", ": re.compile(r"\S(, \S)+"),
}

Grid = list[Line]
"""Its rows, which may differ in length."""


class Split(NamedTuple):
    """A text's grids, the lines that are part of none, and what stood between all cells."""

    grids: list[Grid]
    titles: list[Line]
    separator: str = ""

    def tell(self, source: str) -> None:
        """Name the lines that were passed over, though nothing marks them as comments."""
        if guessed := [line for line in self.titles if not is_comment(line.text)]:
            more = f", and {len(guessed) - 1:,} more lines" * (len(guessed) > 1)
            first = guessed[0]
            say(f"{source}, line {first.number}: taking {first.text!r:.40} for a title{more}")


def split_grids(text: str, source: str, tiles: str = "") -> Split:
    """Blank lines part the grids. If the `tiles` are not given, any character may be one.

    A title then parts them too, and a separator must stand between all cells of the whole text.
    """
    blocks = list(_blocks(text, bool(tiles)))
    titles = find_titles(blocks, source, tiles)
    passed = [line for block in blocks for line in block if line.text in titles]
    if tiles:
        grids = ([line for line in block if line.text not in titles] for block in blocks)
        return Split([bare for grid in grids if grid for bare in _unseparated([grid])[0]], passed)
    rows = {line.text for block in blocks for line in block} - titles
    if not any(" " in row.rstrip() for row in rows):  # spaces are no tile, and so no row either
        rows = set(filter(str.strip, rows))
    parted, separator = _unseparated(_parted(blocks, rows.__contains__))
    return Split(parted, passed, separator)


def _blocks(text: str, are_known: bool) -> Iterator[list[Line]]:
    """Runs of lines, without the remarks that follow rows."""
    rows = _LONG_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text).split("\n")
    if are_known:
        rows = [row if is_comment(row) else _REMARK_AMONG_KNOWN.sub("", row) for row in rows]
        rows = [row.strip() for row in rows]
    block: list[Line] = []
    for _, same_width in groupby(map(Line._make, enumerate([*rows, ""], 1)), Line.width):
        run = list(same_width)
        if not any(line.text.strip() for line in run):  # among rows as wide, spaces are floor
            if block:
                yield block
            block = []
        elif all(_REMARK.search(line.text) for line in run):
            block += [Line(number, _REMARK.sub("", row)) for number, row in run]
        else:
            block += run


def _parted(blocks: Iterable[list[Line]], is_row: Callable[[str], bool]) -> list[Grid]:
    parts = (part for block in blocks for part in groupby(block, lambda line: is_row(line.text)))
    return [list(lines) for are_rows, lines in parts if are_rows]


def _unseparated(grids: list[Grid]) -> tuple[list[Grid], str]:
    """Without what stands between all cells, if anything does; and that."""

    def changed(change: Callable[[str], str]) -> list[Grid]:
        return [[Line(number, change(row)) for number, row in grid] for grid in grids]

    rows = [row for grid in grids for _, row in grid]
    if all(map(_QUOTED.fullmatch, rows)):  # pasted from a program
        return changed(lambda row: _QUOTED.sub(r"\2", row)), ""
    for trim in (str, str.strip):  # a space is a cell, if that fits
        for mark, pattern in _SEPARATED.items():
            if all(map(pattern.fullmatch, map(trim, rows))):
                bare = changed(lambda row: trim(row).replace(mark, ""))  # noqa: B023
                return _parted(bare, bool), mark
    return grids, ""
