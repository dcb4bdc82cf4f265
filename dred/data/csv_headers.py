"""Where a CSV file's header is, and what separates its cells.

The plain reading takes the first row for the header, and the separator that the file's name
implies. Another is taken only if that one does not fit.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from dred.support.errors import DredError

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
MISSING = re.compile(r"|na|n/a|#n/a|<na>|nan|nat|null|[-?.]|#[a-z/0]+[!?]", re.IGNORECASE)
"""How programs and people write that a cell has no value."""
YEAR = re.compile(r"(19|20)\d\d")
_NAME = re.compile(r"[^\W\d][\w ()/.-]{0,40}")
_SEPARATORS, _MOST_TITLE_LINES, _LOOKED_AT = "\t;|,", 50, 150

Record = tuple[int, list[str]]


def records(text: str, separator: str, spaced: bool, strict: bool = True) -> Iterator[Record]:
    """Each row that is not blank, with the line where it begins. `spaced` is for `a, b`."""
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=spaced, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) or cells == [""]:  # as a lone empty cell is written
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error) and text.count('"') % 2 == 0:
            raise DredError(
                f"line {line} has a cell past the limit of {csv.field_size_limit():,} characters: "
                "save the table as JSONL or Parquet"
            ) from None
        raise DredError(f"line {line}: a quote is unclosed or out of place") from None


@dataclass(frozen=True)
class Header:
    """A row that may be the header, with the rows above it and the first ones below."""

    separator: str
    line: int
    cells: list[str]
    above: list[Record]
    below: list[list[str]]

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.cells]

    @property
    def is_spaced(self) -> bool:
        return _is_spaced(self.cells)

    def _column(self, place: int) -> list[str]:
        cells = (row[place].strip() for row in self.below if len(row) > place)
        return [cell for cell in cells if cell and cell != self.cells[place].strip()]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers and nothing else."""
        columns = map(self._column, range(len(self.cells)))
        return [bool(cells) and all(map(NUMBER.fullmatch, cells)) for cells in columns]

    @property
    def fits(self) -> bool:
        """Whether most rows are as wide, and each column has a name. pandas's index has none."""
        as_wide = sum(len(row) == len(self.cells) for row in self.below)
        unnamed = (place for place, name in enumerate(self.names) if place and not name)
        return 2 * as_wide >= len(self.below) and not any(map(self._column, unnamed))

    @property
    def has_names(self) -> bool:
        words = [name for name in self.names if name and not YEAR.fullmatch(name)]
        return bool(words) and not any(NUMBER.fullmatch(w) or MISSING.fullmatch(w) for w in words)


def find_header(text: str, path: Path, needed: Sequence[str]) -> Header | None:
    """The first row with one of each name that is `needed`, if any are. None if there is none."""
    usual = "\t" if path.name.lower().endswith((".tsv", ".tsv.gz")) else ","
    headers = [header for mark in _SEPARATORS for header in _headers(text, mark)]
    headers.sort(key=lambda header: (header.line, -len(header.cells), header.separator != usual))
    if needed:
        return next((header for header in headers if has_each(header.names, needed)), None)
    if not headers:
        return None
    first = _first_row([header for header in headers if not header.above], usual, path)
    for header in headers:
        if header.line > first.line and header.below and _is_under_title(header, first, path):
            return header
    return first


def has_each(names: Sequence[str], needed: Sequence[str]) -> bool:
    return all([name.lower() for name in names].count(wanted) == 1 for wanted in needed)


def _headers(text: str, separator: str) -> list[Header]:
    found: list[Record] = []
    with suppress(DredError):  # what is wrong is told when the whole file is read
        found.extend(islice(records(text, separator, spaced=False, strict=False), _LOOKED_AT))
    rows = [cells for _, cells in found]
    return [
        Header(separator, line, cells, found[:place], rows[place + 1 :])
        for place, (line, cells) in enumerate(found[: _MOST_TITLE_LINES + 1])
    ]


def _first_row(readings: list[Header], usual: str, path: Path) -> Header:
    """The file's first row, cut by the right separator."""
    plain = next((header for header in readings if header.separator == usual), readings[0])
    others = [
        header
        for header in readings
        if header is not plain
        and len(header.cells) > 1
        and 2 * sum(len(row) > 1 for row in header.below) >= len(header.below)
    ]
    fitting = [header for header in others if header.fits]
    if len(plain.cells) == 1:
        return [*fitting, *others, plain][0]
    if not plain.fits:
        return [*fitting, plain][0]
    if usual == "," and fitting and any(fitting[0].numeric):
        raise DredError(
            f"{path} may be separated by commas or by {fitting[0].separator!r}: take the other "
            "one out of the header"
        )
    return plain


def _is_under_title(header: Header, first: Header, path: Path) -> bool:
    """Whether `header` is the header, and the rows above it, from `first` on, are a title."""
    if not (header.above and header.has_names and header.fits):
        return False
    titles = [cells for _, cells in header.above]
    is_prose = all(_is_prose(cells, header) for cells in titles)
    has_numbers = any(header.numeric)
    if not first.fits:
        is_narrow = all(_filled(cells) < _filled(header.cells) for cells in titles)
        is_wide = len(header.cells) > 1 and not header.is_spaced
        return (is_prose or is_narrow) if has_numbers else (is_prose and is_wide)
    if not is_prose:
        return False
    is_phrase = any(" " in cell.strip() for cell in titles[0])
    is_apart = header.line > header.above[-1][0] + 1 and "\n" not in "".join(titles[-1])
    if len(first.cells) > 1 or len(header.cells) == 1:
        # The file is regular, so only a name over nothing but numbers outweighs that.
        is_alike = header.separator == first.separator
        return is_alike and has_numbers and (is_apart or (is_phrase and len(titles) == 1))
    # One column fits any file that lacks the usual separator, so that it fits says little.
    if any(len(row) == 1 for row in header.below[:-1]) or len(titles) > len(header.below) + 2:
        return False
    if has_numbers or (is_apart and not header.is_spaced):
        return True
    is_table = all(map(_NAME.fullmatch, header.cells)) and len(header.below) >= len(titles)
    if is_phrase and is_table:
        raise DredError(
            f"{path}, line {first.line} may be a title or the name of the only column: delete a "
            "title, or give the column a name of one word"
        )
    return False


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_spaced(cells: list[str]) -> bool:
    return any(cells[1:]) and all(cell.startswith(" ") for cell in cells[1:] if cell)


def _is_prose(cells: list[str], header: Header) -> bool:
    """Whether a row is one cell, or a sentence that its commas have cut."""
    return _filled(cells) == 1 or (_is_spaced(cells) and not header.is_spaced)
