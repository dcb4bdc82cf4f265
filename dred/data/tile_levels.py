"""A tile game's levels, from files, folders and lists."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.data.dataset import MANIFEST, StoredDataset
from dred.grids.level_files import Form, Rows, read_levels
from dred.support.errors import DredError
from dred.support.files import read_text
from dred.support.messages import warn
from dred.support.types import Array

MOST_SIDE, MOST_CELLS, MOST_TILES = 2048, 2**26, 128
TEXT_SUFFIXES = (".txt", ".xsb", ".sok", ".map")
_NO_LEVELS, _VALIDATION = {"readme", "license", "licence"}, {"val", "valid", "validation"}


def rows_of(level: Array) -> Rows:
    """One level [height, width], without its padding."""
    rows = np.ascontiguousarray(level, np.int32).view(f"U{level.shape[1]}")[:, 0].tolist()
    return [row for row in rows if row]


def read_tiles(given: Any) -> tuple[Levels, Form]:
    """From a path, or a list of levels that are each a list of rows or one text."""
    if isinstance(given, str | PathLike):
        path = Path(given).expanduser()
        return _read_folder(path) if path.is_dir() else _read_file(path)
    if isinstance(given, Mapping) or hasattr(given, "columns") or not isinstance(given, Collection):
        raise DredError(f"tile levels are a file or a list, not a {type(given).__name__}")
    levels = [_as_rows(level, number) for number, level in enumerate(given, 1)]
    if len(levels) > 1 and all(isinstance(level, str) and "\n" not in level for level in given):
        raise DredError("these look like the rows of one level: give a list of levels")
    return _encoded(levels, "levels", [f"level {n + 1}" for n in range(len(levels))]), Form()


def _as_rows(level: Any, number: int) -> Rows:
    try:
        rows = (
            level.strip("\r\n").splitlines()
            if isinstance(level, str)
            else list(map("".join, level))
        )
    except TypeError:
        rows = []
    if not any(rows):
        raise DredError(f"level {number} is {level!r:.40}, and should be a list of strings")
    return rows


def _read_file(path: Path) -> tuple[Levels, Form]:
    levels, form = text_levels(read_text(path), str(path))
    if path.suffix.lower() in (".csv", ".tsv", ".json", ".jsonl") and not form.separator:
        raise DredError(f"{path} is not a file of tile levels, with one character for each cell")
    return levels, form


def _read_folder(folder: Path) -> tuple[Levels, Form]:
    """Files named with `test` are the test split, or else those for validation."""
    if (folder / MANIFEST).is_file():
        if (dataset := StoredDataset(folder)).read(stop=1).data.dtype != np.int32:
            raise DredError(f"{folder} holds {dataset.domain} levels, which are not tile levels")
        return dataset.read(), Form()
    files = sorted(
        f for f in folder.iterdir() if f.suffix.lower() in TEXT_SUFFIXES and f.name[0] != "."
    )
    words = {file: set(re.findall("[a-z]+", file.stem.lower())) for file in files}
    held_out = {"test"} & set().union(*words.values()) or _VALIDATION
    files = [file for file in files if not words[file] & ((_NO_LEVELS | _VALIDATION) - held_out)]
    if not files:
        raise DredError(f"{folder} has no file that ends in {', '.join(TEXT_SUFFIXES)}")
    found = list(map(_read_file, files))
    batches = [
        levels.with_info(split="test" if words[file] & held_out else "train", file=file.name)
        for file, (levels, _) in zip(files, found, strict=True)
    ]
    height, width = np.max([batch.shape for batch in batches], 0).tolist()
    _check_size(sum(map(len, batches)), height, width, folder)
    return Levels.concatenate(batches), found[0][1]


@lru_cache(maxsize=2)  # a command reads its file several times, and should warn once
def text_levels(text: str, source: str) -> tuple[Levels, Form]:
    if len(text) > 2 * MOST_CELLS:
        raise DredError(f"{source} is past the limit of {MOST_CELLS:,} cells")
    levels, lines, form = read_levels(text, source)
    return _encoded(levels, source, [f"line {line}" for line in lines]).with_info(line=lines), form


def _encoded(levels: list[Rows], source: str, places: list[str]) -> Levels:
    """Short rows are filled with spaces."""
    if not levels:
        raise DredError(f"{source} holds no levels")
    widths = [max(map(len, rows)) for rows in levels]
    height, width = max(map(len, levels)), max(widths)
    _check_size(len(levels), height, width, source)
    tiles = {tile for rows in levels for row in rows for tile in row}
    if len(tiles) > MOST_TILES:
        raise DredError(
            f"{source} has {len(tiles):,} kinds of tile, past the limit of {MOST_TILES}"
        )
    for rows, place in zip(levels, places, strict=True):
        if odd := next((c for row in rows for c in row if c < " "), "") if min(tiles) < " " else "":
            raise DredError(f"{source}, {place}: this level has the control character {odd!r}")
        if " " not in tiles and len(set(map(len, rows))) > 1:
            tiles.add(" ")
            warn(
                f"{source}, {place}: this level's rows differ in length, and are filled with spaces"
            )
    filled = [
        [row.ljust(own) for row in rows] + [""] * (height - len(rows))
        for rows, own in zip(levels, widths, strict=True)
    ]
    return Levels.of(np.array(filled, f"U{width}").view(np.int32).reshape(-1, height, width))


def _check_size(count: int, height: int, width: int, source: object) -> None:
    if max(height, width) > MOST_SIDE or count * height * width > MOST_CELLS:
        raise DredError(
            f"{source} has {count:,} levels of up to {height:,} by {width:,} cells, past the limit "
            f"of {MOST_SIDE:,} a side or {MOST_CELLS:,} in all"
        )
