"""A tile game's levels, from files, folders and lists."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from os import PathLike
from os.path import commonpath
from pathlib import Path
from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.data.dataset import MANIFEST, StoredDataset
from dred.data.splits import split_named
from dred.grids.level_files import Form, Rows, filled, read_levels
from dred.support.errors import DredError
from dred.support.files import read_text
from dred.support.messages import warn
from dred.support.types import Array

MOST_SIDE, MOST_CELLS, MOST_TILES = 2048, 2**26, 128
TEXT_SUFFIXES = (".txt", ".xsb", ".sok", ".map")
_NO_LEVELS = re.compile(r"^\.|readme|licen[sc]e", re.IGNORECASE)


def rows_of(level: Array) -> Rows:
    """One level [height, width], without its padding."""
    rows = np.ascontiguousarray(level, np.int32).view(f"U{level.shape[1]}")[:, 0].tolist()
    return [row for row in rows if row]


def read_tiles(given: Any) -> tuple[Levels, Form]:
    """From a path, a list of files, or a list of levels, each a list of rows or one text."""
    if isinstance(given, str | PathLike):
        path = Path(given).expanduser()
        return _read_folder(path) if path.is_dir() else _file_levels(path, read_text(path))
    if isinstance(given, Mapping) or hasattr(given, "columns") or not isinstance(given, Collection):
        raise DredError(f"tile levels are a file or a list, not a {type(given).__name__}")
    if len(given) and all(map(_is_file_name, given)):
        return _read_files([Path(name).expanduser() for name in given], "the list of files")
    levels = [_as_rows(level, number) for number, level in enumerate(given, 1)]
    if len(levels) > 1 and all(isinstance(level, str) and "\n" not in level for level in given):
        raise DredError("these look like the rows of one level: give a list of levels")
    return _encoded(levels, "levels", "level", range(1, len(levels) + 1)), Form()


def _is_file_name(given: Any) -> bool:
    is_line = isinstance(given, str) and "\n" not in given
    return isinstance(given, PathLike) or (is_line and given.lower().endswith(TEXT_SUFFIXES))


def _as_rows(level: Any, number: int) -> Rows:
    try:
        rows = (
            level.strip("\r\n").splitlines()
            if isinstance(level, str)
            else [row if isinstance(row, str) else "".join(row) for row in level]
        )
    except TypeError:
        rows = []
    if not any(rows):
        raise DredError(f"level {number} is {level!r:.40}, and should be a list of strings")
    return rows


def _file_levels(path: Path, text: str) -> tuple[Levels, Form]:
    levels, form = text_levels(text, str(path))
    if path.suffix.lower() in (".csv", ".tsv", ".json", ".jsonl") and not form.separator:
        raise DredError(f"{path} is not a file of tile levels, with one character for each cell")
    return levels, form


def _read_folder(folder: Path) -> tuple[Levels, Form]:
    if (folder / MANIFEST).is_file():
        if (dataset := StoredDataset(folder)).read(stop=1).data.dtype != np.int32:
            raise DredError(f"{folder} holds {dataset.domain} levels, which are not tile levels")
        return dataset.read(), Form()
    files = sorted(
        file
        for file in folder.iterdir()
        if file.suffix.lower() in TEXT_SUFFIXES and not _NO_LEVELS.search(file.name)
    )
    if not files:
        raise DredError(f"{folder} has no file that ends in {', '.join(TEXT_SUFFIXES)}")
    return _read_files(files, folder)


def _read_files(files: list[Path], source: object) -> tuple[Levels, Form]:
    """Their names, and their folders' if those differ, say which are the test split. Without
    any, those for validation are.
    """
    shared = len(commonpath([file.absolute().parent for file in files]))
    splits = {f: split_named(str(f.absolute().with_suffix(""))[shared:]) or "train" for f in files}
    held_out = "test" if "test" in splits.values() else "validation"
    texts, cells = {}, 0
    for file in (file for file in files if splits[file] in ("train", held_out)):
        texts[file] = read_text(file)
        _check_cells(cells := cells + _rough_cells(texts[file]), source)
    found = [_file_levels(file, text) for file, text in texts.items()]
    batches = [
        levels.with_info(split="train" if splits[file] == "train" else "test", file=file.name)
        for file, (levels, _) in zip(texts, found, strict=True)
    ]
    height, width = np.max([batch.shape for batch in batches], 0).tolist()
    _check_size(sum(map(len, batches)), height, width, source)
    return Levels.concatenate(batches), found[0][1]


@lru_cache(maxsize=2)  # a command reads its file several times, and should warn once
def text_levels(text: str, source: str) -> tuple[Levels, Form]:
    _check_cells(_rough_cells(text), source)
    levels, lines, form = read_levels(text, source)
    return _encoded(levels, source, "line", lines).with_info(line=lines), form


def _rough_cells(text: str) -> int:
    """All but the `;` titles and the line ends: known at once, where parting takes a while."""
    return len(text) - text.count("\n") - sum(map(len, re.findall(r"\n;(.*)", text)))


def _check_cells(cells: int, source: object) -> None:
    if cells > MOST_CELLS:
        raise DredError(f"{source} is past the limit of {MOST_CELLS:,} cells: use fewer levels")


def _encoded(levels: list[Rows], source: str, unit: str, places: Sequence[int]) -> Levels:
    """Short rows are filled with spaces. `places` are the levels' numbers in `unit`s."""
    if not levels:
        raise DredError(f"{source} holds no levels")
    height, width = max(map(len, levels)), max(max(map(len, rows)) for rows in levels)
    _check_size(len(levels), height, width, source)
    tiles = {tile for rows in levels for row in rows for tile in row}
    if len(tiles) > MOST_TILES:
        raise DredError(
            f"{source} has {len(tiles):,} kinds of tile, past the limit of {MOST_TILES}"
        )
    for rows, place in zip(levels, places, strict=True):
        if odd := next((c for row in rows for c in row if c < " "), "") if min(tiles) < " " else "":
            raise DredError(
                f"{source}, {unit} {place}: this level has the control character {odd!r}"
            )
        if " " not in tiles and len(set(map(len, rows))) > 1:
            tiles.add(" ")
            warn(
                f"{source}, {unit} {place}: this level's rows differ in length, and are filled "
                "with spaces"
            )
    padded = [filled(rows) + [""] * (height - len(rows)) for rows in levels]
    return Levels.of(np.array(padded, f"U{width}").view(np.int32).reshape(-1, height, width))


def _check_size(count: int, height: int, width: int, source: object) -> None:
    if max(height, width) > MOST_SIDE or count * height * width > MOST_CELLS:
        raise DredError(
            f"{source} has {count:,} levels of up to {height:,} by {width:,} cells, past the limit "
            f"of {MOST_SIDE:,} a side or {MOST_CELLS:,} in all"
        )
