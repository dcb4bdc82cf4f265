"""Tables of sentences and the actions that they describe."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dred.data.csv_headers import MISSING
from dred.data.tables import as_text, place, read_table
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Array

NOTHING = -1
"""Pads a row of actions, which begins with those that were taken."""
MOST_KINDS, MOST_ACTIONS, MOST_CELLS = 256, 10_000, 10**8
_NULL = ("", "nan", "null", "<na>")  # as programs write a missing value


@dataclass(frozen=True)
class Clips:
    """A row for each sentence. `actions` is [rows, steps], and rows of one clip share a `clip`."""

    sentences: Array
    actions: Array
    games: Array
    clips: Array

    def __len__(self) -> int:
        return len(self.sentences)

    def __getitem__(self, rows: Array) -> "Clips":
        return Clips(self.sentences[rows], self.actions[rows], self.games[rows], self.clips[rows])


def stacked(rows: Sequence[Sequence[int]]) -> Array:
    actions = np.full((len(rows), max(1, *map(len, rows))), NOTHING, np.int16)
    for padded, row in zip(actions, rows, strict=True):
        padded[: len(row)] = row
    return actions


def without(actions: Array, kind: int | None) -> Array:
    """`actions` with those of one `kind` taken out."""
    dropped = (actions == kind) | (actions == NOTHING)
    order = np.argsort(dropped, 1, kind="stable")
    return np.take_along_axis(np.where(dropped, NOTHING, actions), order, 1)


def read_clips(path: Path, needed: Sequence[str]) -> tuple[pd.DataFrame, Clips]:
    """The table as text, and its clips. `needed` are the columns that it must have."""
    table = as_text(read_table(path, needed))
    for note in table.attrs["notes"]:
        warn(note)
    frame = pd.DataFrame(table.to_numpy(), columns=table.columns)
    named = frame.rename(columns=str.lower)
    named = named.loc[:, ~named.columns.duplicated()]
    null = named[list(needed)].map(lambda cell: cell.strip().lower() in _NULL)
    null["instruction"] |= named["instruction"].map(_is_no_sentence)
    if len(empty := np.argwhere(null.to_numpy())):
        row, column = empty[0]
        raise DredError(f"{place(table, row)}: the {needed[column]} cell is empty")
    rows = []
    for row, text in enumerate(named["actions"]):
        words = re.findall(r"[^\s,;\[\]]+", text)
        if not (0 < len(words) <= MOST_ACTIONS and all(map(_is_action, words))):
            raise DredError(
                f"{place(table, row)}: actions should be 1 to {MOST_ACTIONS:,} whole numbers below "
                f"{MOST_KINDS}, apart by spaces"
            )
        rows.append(list(map(int, words)))
    if len(rows) * max(map(len, rows)) > MOST_CELLS:
        raise DredError(f"{path} is past the limit of {MOST_CELLS:,} rows times the longest clip")
    games = named["game"].to_numpy() if "game" in named else np.zeros(len(rows))
    names = named["clip"] if "clip" in named else named["actions"]
    clips = pd.MultiIndex.from_arrays([games, names]).factorize()[0]
    return frame, Clips(named["instruction"].to_numpy(object), stacked(rows), games, clips)


def _is_no_sentence(cell: str) -> bool:
    """Such as `NA`, which may well be the name of a game or a clip."""
    return cell == "None" or bool(MISSING.fullmatch(cell))


def _is_action(word: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,3}", word)) and int(word) < MOST_KINDS


def split_by_game(clips: Clips, shares: Sequence[float], rng: np.random.Generator) -> list[Clips]:
    """Training clips, then a part with about each of `shares` of the games, and at least one."""
    games = rng.permutation(np.unique(clips.games))
    counts = [max(1, round(share * len(games))) for share in shares]
    if sum(counts) >= len(games):
        raise DredError(
            f"{len(games)} games are too few to hold {sum(counts)} out: neighbouring clips "
            "overlap, so validation and test need games of their own"
        )
    *held, rest = np.split(games, np.cumsum(counts))
    return [clips[np.isin(clips.games, part)] for part in (rest, *held)]
