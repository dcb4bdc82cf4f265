"""Which lines of a file of levels are text, and no rows.

A line as wide as its level is a row. A title is of another width, or is plainly words, and its
characters are not the game's tiles.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import ne
from typing import Literal, NamedTuple

from dred.support.errors import DredError

Look = Literal["comment", "words", "rule", "moves", "plain"]

_COMMENT = re.compile(r"\s*(;|::|//)")
_WORDS = re.compile(
    r"\s*([A-Z][A-Za-z]+[\w -]*:|(?i:(level|map|maze|puzzle|room|stage) ?#?\d|solution))"
    r"|#+ [A-Za-z]{3}|\S [=:] [a-z]{3}|.*(://|\b[A-Za-z][a-z]+,? [a-z]{3})"
)
_RULE = re.compile(r"(-{3,}|={3,}|`{3,}\w*)\s*")
_MOVES = re.compile(r"[\d(]*[lurd][lurd\d()\[\]* ]*", re.IGNORECASE)  # a saved solution of Sokoban
_ALPHANUMERIC, _BETWEEN_CELLS = re.compile(r"[^\W_]"), re.compile(r"[\s,;|]")


class Line(NamedTuple):
    number: int
    text: str

    def width(self) -> int:
        return len(self.text)


class _Seen(NamedTuple):
    """A line among its neighbours.

    Attributes:
        fits: whether the run of lines of its width holds another that looks plain.
        is_paired: whether that run holds any other line.
        is_first, is_last: of a run of lines of its look.
    """

    text: str
    look: Look
    fits: bool
    is_paired: bool
    is_first: bool
    is_last: bool


def is_comment(text: str) -> bool:
    return bool(_COMMENT.match(text))


def find_titles(blocks: list[list[Line]], source: str, known: str = "") -> set[str]:
    """The texts of the lines that are no rows. `known` are the tiles, if the game names them."""
    texts = {line.text for block in blocks for line in block}
    is_sokoban = set("#$") <= set("".join(texts))
    looks = {text: _look(text, is_sokoban) for text in texts}
    seen = {line for block in blocks for line in _see(block, looks)}
    tiles = set(known or "".join(line.text for line in seen if _shows_tiles(line)))
    titles = {line.text for line in seen if _is_title(line, tiles)}

    # Where every level has a title, one of them may happen to be as wide as its level.
    heads = {s.text for s in seen if s.look == "plain" and s.is_first and not s.is_last}
    if heads & titles and all(_is_name(head, tiles) for head in heads):
        titles |= heads
    for block in blocks:
        _refuse_doubtful_rules(block, titles, source)
    return titles


def _look(text: str, is_sokoban: bool) -> Look:
    if is_comment(text):
        return "comment"
    if _RULE.fullmatch(text):
        return "rule"
    if is_sokoban and _MOVES.fullmatch(text):
        return "moves"
    is_one_word = text.isalpha() and text.istitle() and len(set(text)) > 3
    return "words" if (is_one_word or _WORDS.match(text)) and not _is_pattern(text) else "plain"


def _see(block: list[Line], looks: dict[str, Look]) -> Iterator[_Seen]:
    own = [looks[line.text] for line in block]
    fits, is_paired = [False] * len(block), [False] * len(block)
    for filling in ("", " \t,"):  # widths are equal as they stand, or without what trails a row
        widths = [len(line.text.rstrip(filling)) for line in block]
        for _, same_width in groupby(range(len(block)), widths.__getitem__):
            run = list(same_width)
            plain = sum(own[place] == "plain" for place in run)
            for place in run:
                fits[place] |= plain > (own[place] == "plain")
                is_paired[place] |= len(run) > 1
    is_first = map(ne, own, [None, *own])
    is_last = map(ne, own, [*own[1:], None])
    return map(_Seen, (line.text for line in block), own, fits, is_paired, is_first, is_last)


def _shows_tiles(line: _Seen) -> bool:
    """Whether it is surely a row."""
    has_words = bool(_ALPHANUMERIC.search(line.text))
    if line.look != "plain":
        return line.fits and (line.look == "moves" or (line.look == "comment" and not has_words))
    if line.is_first:
        return not line.is_last and not has_words
    return line.fits or not line.is_last or not has_words


def _is_title(line: _Seen, tiles: set[str]) -> bool:
    text = line.text
    if line.look == "comment":
        may_be_row = line.is_paired and text.lstrip()[0] in tiles
        return not may_be_row or (" " in text and _is_name(text, tiles))
    if line.look == "words":
        return _is_foreign(text, tiles) or (not line.fits and _has_stranger(text, tiles))
    if line.fits or not tiles:
        return False
    if line.look != "plain":
        return _is_foreign(text, tiles)
    is_alone = line.is_first and line.is_last and not line.is_paired
    return _is_name(text, tiles) or (is_alone and tiles.isdisjoint(text.replace(" ", "")))


def _is_foreign(text: str, tiles: set[str]) -> bool:
    """Whether half of it or more is no tile. A separated row with one bad cell is still a row."""
    if sum(cell in tiles for cell in re.split("[,;\t]", text)) > 1:
        return False
    marks = _BETWEEN_CELLS.sub("", text)
    return 2 * sum(mark not in tiles for mark in marks) >= len(marks) > 0


def _has_stranger(text: str, tiles: set[str]) -> bool:
    return any(mark.isalnum() and mark not in tiles for mark in text)


def _is_name(text: str, tiles: set[str]) -> bool:
    return _has_stranger(text, tiles) and _is_foreign(text, tiles) and not _is_pattern(text)


def _is_pattern(text: str) -> bool:
    """Whether it is a few letters over and over, as a floor is, or set apart, as in a sky."""
    marks = _BETWEEN_CELLS.sub("", text)
    kinds = len(set(marks))
    is_spread = kinds <= 3 and "  " in f" {text.rstrip()}"
    is_repeated = kinds <= 4 and len(marks) >= 2 * kinds + 2
    return (is_spread or is_repeated) and not any(map(str.isdigit, marks))


def _refuse_doubtful_rules(block: list[Line], titles: set[str], source: str) -> None:
    """Where rows differ in length, width cannot tell a rule from a floor or a ceiling."""
    for number, text in (block[0], block[-1]):
        if text in titles and text[0] in "-=" and _RULE.fullmatch(text):
            widths = {line.width() for line in block if line.text not in titles}
            if len(widths) > 1 and len(text) >= max(widths):
                raise DredError(
                    f"{source}, line {number}: {text!r:.40} may be a row or a rule: fill its "
                    "level's rows with spaces to one width, or begin the rule with ;"
                )
