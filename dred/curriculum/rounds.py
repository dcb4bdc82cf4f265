"""What a curriculum sampled and was told, in a bounded number of rounds."""

from collections.abc import Container, Sequence
from contextlib import suppress

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels, pad
from dred.core.success import Success
from dred.curriculum.data import Data
from dred.curriculum.part_sums import PartSums
from dred.curriculum.table import LevelTable
from dred.spaces.features import Features
from dred.support.errors import DredError
from dred.support.signals import uninterrupted
from dred.support.types import Array, State

ROUNDS = 256
"""Beyond so many, neighbours merge in pairs."""
MOST_FEATURES = 256
_MOST_CATEGORIES = 512
"""Of all features together. Beyond that a feature still has its first few, so none is lost."""
_FEW_CATEGORIES = 8
IN_PLAY = 1000
"""The levels in play are the distinct ones among so many of the latest."""
TELLING = 4
"""The visits after which a level counts as always or never solved."""
_EXAMPLES = 1024
_AT_ONCE = 2048  # counting has a fixed cost, which this spreads over many episodes
_TOTALS = ("steps", "episodes", "sampled")
_MEANS = {
    "solved_rate": ("solved", "episodes"),
    "mean_return": ("returns", "episodes"),
    "wasted_share": ("wasted", "telling"),
    "generated_share": ("generated", "learned"),
}
OWN = (*_TOTALS, *_MEANS, "levels_in_play")
"""The columns that are not features."""
_SUMS = (*_TOTALS, "solved", "returns", "wasted", "telling", "generated", "learned")
_PLAIN = ("size", "steps", "episodes", "first_step", "stride", "extremes")
_ARRAYS = ("sums", "features", "categories", "in_play", "latest", "examples")


_Sample = tuple[Array, Array, Array, int, int]
"""Ids, data and `learn`, and the steps and episodes until then."""


class Rounds:
    """A sample or a report belongs to round `episodes reported before it // size`.

    Both wait in lists to be counted. Each sum is added to in the order of events, so reading the
    history, which counts them early, changes no result.

    Attributes:
        features: by name, [2, ROUNDS]: the sum of its values, and their number.
        categories: for a feature of text, the name in `features` of each category's share.
        examples: every `stride`th level sampled to learn on, with the steps and episodes until it.
        extremes: the least and the greatest return.
        by_part: set for a mixture, before anything is counted or loaded.
    """

    by_part: PartSums | None = None

    def __init__(self, data: Data, features: Features, table: LevelTable, size: int):
        self._data, self._features_of, self._table = data, features, table
        self.size, self.steps, self.first_step, self.episodes = size, 0, 0, 0
        self.success, self.sampled_count = Success(), 0
        self.sums = {name: np.zeros(ROUNDS) for name in _SUMS}
        self.features: dict[str, Array] = {}
        self.categories: dict[str, dict[str, str]] = {}
        self.in_play, self.latest = np.zeros(ROUNDS, np.int64), np.zeros(0, np.int64)
        self.examples: dict[str, Array] = {}
        self.stride, self.extremes = 1, list[float]()
        self._samples: list[_Sample] = []
        self._reports: list[tuple[Episodes, int]] = []  # each with the levels sampled until it
        self._waiting = 0

    def sampled(self, levels: Levels, learn: Array) -> None:
        ids, data = levels.ids.copy(), levels.data.copy()  # trainers write into their batches
        self._samples.append((ids, data, learn.copy(), self.steps, self.episodes))
        self.sampled_count += len(ids)
        self._waiting += len(ids)

    def reported(self, episodes: Episodes) -> None:
        """`make_room` comes first."""
        success, count = self.success.after(episodes), len(episodes.level_ids)
        self._reports += [(episodes, self.sampled_count)]
        self.success, self.steps = success, self.steps + episodes.steps
        self.episodes, self._waiting = self.episodes + count, self._waiting + count
        if self.episodes >= self.size * ROUNDS:
            self.settle()

    def make_room(self, episodes: int, slack: int) -> None:
        """Settle if `slack` times too many wait, or if so many more `episodes` merge rounds."""
        if self._waiting >= slack * _AT_ONCE or self.episodes + episodes >= self.size * ROUNDS:
            self.settle()

    def settle(self) -> None:
        """Count what waits. If the user's features fail, it goes on waiting."""
        levels = _together(self._samples) if self._samples else None
        features = {} if levels is None else self.features_of(levels[levels.info["learn"]])
        with uninterrupted():
            self.count_reports()
            if levels is not None:
                self._count_samples(levels, features)
            self._samples, self._waiting = [], 0
            while self.episodes >= self.size * ROUNDS:
                self._merge()

    def count_reports(self) -> None:
        """The part of `settle` that runs none of the user's code."""
        with uninterrupted():
            if self._reports:
                self._count_reports(*zip(*self._reports, strict=True))
            self._reports = []

    def _merge(self) -> None:
        half, self.size = ROUNDS // 2, self.size * 2
        of_parts = [self.by_part.sums] if self.by_part else []
        for sums in (*self.sums.values(), *self.features.values(), *of_parts):
            sums[..., :half], sums[..., half:] = sums[..., ::2] + sums[..., 1::2], 0
        earlier, later = self.in_play[::2], self.in_play[1::2]
        self.in_play = np.pad(np.where(later > 0, later, earlier), (0, half))

    def _add(self, rounds: Array, **values: Array | float) -> None:
        for name, value in values.items():
            np.add.at(self.sums[name], rounds, np.asarray(value, np.float64))

    def _count_samples(self, levels: Levels, features: dict[str, Array]) -> None:
        """`features` are of those to learn on."""
        turns = int(self.sums["sampled"].sum()) + np.arange(len(levels))
        self._table.count_samples(levels.ids, turns + levels.info["episodes"])
        self._add(levels.info["episodes"] // self.size, sampled=1)
        if not len(levels := levels[levels.info["learn"]]):
            return
        rounds = levels.info["episodes"] // self.size
        self._keep_examples(levels)
        self._count_in_play(levels.ids, rounds)
        self._add(rounds, learned=1, generated=self._data.index.find(levels.ids) < 0)
        if self.by_part:
            self.by_part.sampled(levels.ids, rounds)
        for name, column in features.items():
            self._count_feature(name, column, rounds)

    def _keep_examples(self, levels: Levels) -> None:
        numbers = int(self.sums["learned"].sum()) + np.arange(len(levels))
        new = {"data": levels.data, "ids": levels.ids, "number": numbers}
        new |= {name: levels.info[name] for name in ("steps", "episodes")}
        kept = {name: column[numbers % self.stride == 0] for name, column in new.items()}
        kept |= {name: _joined((old, kept[name])) for name, old in self.examples.items()}
        while numbers[-1] >= self.stride * _EXAMPLES:
            self.stride *= 2
        self.examples = {name: c[kept["number"] % self.stride == 0] for name, c in kept.items()}

    def _count_in_play(self, ids: Array, rounds: Array) -> None:
        recent = np.concatenate([self.latest, ids])
        order, previous = np.argsort(recent, kind="stable"), np.full(len(recent), -1)
        repeats = np.flatnonzero(np.diff(recent[order]) == 0)
        previous[order[repeats + 1]] = order[repeats]
        for last in np.flatnonzero(np.diff(rounds, append=-1)).tolist():
            end = len(self.latest) + last + 1
            start = max(0, end - IN_PLAY)
            self.in_play[rounds[last]] = np.count_nonzero(previous[start:end] < start)
        self.latest = recent[-IN_PLAY:]

    def features_of(self, levels: Levels) -> dict[str, Array]:
        """The [levels] columns that mean something to a reader: floats, or categories as text."""
        _, firsts, places = np.unique(levels.ids, return_index=True, return_inverse=True)
        rows, found = self._data.index.find(levels.ids[firsts]), dict[str, Array]()
        is_data = rows >= 0
        generated = Levels(levels.data, levels.ids)[firsts[~is_data]]
        for chosen, part in ((is_data, self._data.levels[rows[is_data]]), (~is_data, generated)):
            with suppress(DredError):  # too many to read, under a method that needs none
                named = [pair for pair in self._features_of(part).items() if not _is_hash(pair[0])]
                for name, column in named[:MOST_FEATURES]:
                    blank = "" if column.dtype == object else np.nan
                    kind = object if column.dtype == object else np.float64
                    whole = found.setdefault(encodable(name), np.full(len(firsts), blank, kind))
                    if whole.dtype == kind:
                        whole[chosen] = list(map(encodable, column)) if kind is object else column
        return {name: column[places] for name, column in found.items()}

    def _count_feature(self, name: str, column: Array, rounds: Array) -> None:
        shares = sum(map(len, self.categories.values()))
        is_new = name not in self.features and name not in self.categories
        if is_new and len(self.features) - shares + len(self.categories) >= MOST_FEATURES:
            return
        if column.dtype != object:
            known, sums = np.isfinite(column), self._sums_of(name)
            np.add.at(sums[0], rounds[known], column[known])
            np.add.at(sums[1], rounds[known], 1.0)
            return
        numbers = {text: number for number, text in enumerate(dict.fromkeys(column.tolist()))}
        codes = np.fromiter(map(numbers.get, column.tolist()), np.int64, len(column))
        for text in filter(None, numbers):
            own = self.categories.setdefault(name, {})
            if text not in own and (shares < _MOST_CATEGORIES or len(own) < _FEW_CATEGORIES):
                own[text], shares = f"{name}={text}", shares + 1
            if text in own:
                drawn = rounds[codes == numbers[text]]
                self._sums_of(own[text])[0] += np.bincount(drawn, minlength=ROUNDS)

    def _sums_of(self, name: str) -> Array:
        return self.features.setdefault(name, np.zeros((2, ROUNDS)))

    def _count_reports(self, reports: Sequence[Episodes], sampled: Sequence[int]) -> None:
        ids, returns, solved = (
            np.concatenate([getattr(report, name) for report in reports])
            for name in ("level_ids", "returns", "solved")
        )
        sizes = np.array([len(report.returns) for report in reports])
        ends = np.cumsum(sizes)
        before = self.episodes - ends[-1] + ends - sizes
        self._add(before // self.size, steps=np.array([report.steps for report in reports]))
        if not len(ids):  # a rollout in which no episode ended
            return
        judged = np.repeat([report.judged for report in reports], sizes)
        firsts = np.ones(len(ids), bool)
        for place, report in enumerate(reports):
            if report.firsts is not None:
                firsts[ends[place] - sizes[place] : ends[place]] = report.firsts
        times, outcomes = np.repeat(before, sizes), np.where(judged, solved, returns)
        ages = times + np.repeat(sampled, sizes)
        visits, varied = self._table.count_episodes(ids, solved, returns, outcomes, ages)

        starts, group = np.flatnonzero(firsts), np.cumsum(firsts) - 1
        is_grouped = (np.diff(starts, append=len(ids)) > 1)[group]
        is_flat = np.minimum.reduceat(returns, starts) == np.maximum.reduceat(returns, starts)
        telling = is_grouped | (visits >= TELLING)
        wasted = telling & np.where(is_grouped, is_flat[group], ~varied)
        counts = {"solved": solved, "returns": returns, "wasted": wasted, "telling": telling}
        self._add(times // self.size, episodes=1, **counts)
        if self.by_part:
            self.by_part.reported(ids, times // self.size, solved, returns)

        known = [*self.extremes, float(returns.min()), float(returns.max())]
        self.extremes = [min(known), max(known)]

    def heading(self, feature: str) -> str:
        """Its column. A name that is taken gains `level_`."""
        return heading(feature, OWN, self.features)

    def columns(self, most: int = ROUNDS) -> dict[str, Array]:
        """[rows], at `most` so many. The last row includes the round under way."""
        self.settle()
        used = np.flatnonzero(self.sums["episodes"] + self.sums["sampled"])
        starts = used[:-1] if len(used) > 1 and used[-1] == self.episodes // self.size else used
        starts = starts[:: max(1, -(-len(starts) // most))]
        sums = {name: np.add.reduceat(column, starts) for name, column in self.sums.items()}
        found = {name: np.cumsum(sums[name]).astype(np.int64) for name in _TOTALS}
        found["steps"] += self.first_step
        found |= {name: _ratio(sums[a], sums[b]) for name, (a, b) in _MEANS.items()}
        if not self.success.is_known:
            found["solved_rate"][:] = np.nan
        if self.success.scores_only:
            found["mean_return"][:] = found["wasted_share"][:] = np.nan
        counted = np.maximum.accumulate(np.where(self.in_play > 0, np.arange(ROUNDS), 0))
        found["levels_in_play"] = self.in_play[counted[np.append(starts, ROUNDS)[1:] - 1]]
        shares = {name for names in self.categories.values() for name in names.values()}
        for name, both in self.features.items():
            total, count = np.add.reduceat(both, starts, 1)
            found[self.heading(name)] = _ratio(total, sums["learned"] if name in shares else count)
        return found | (self.by_part.columns(starts, self.success) if self.by_part else {})

    def state_dict(self) -> State:
        self.settle()
        counts = {name: getattr(self, name) for name in (*_PLAIN, *_ARRAYS)}
        if self.by_part:
            counts["by_part"] = self.by_part.state_dict()
        return counts | {"success": list(self.success)}

    def load_state_dict(self, state: State) -> None:
        for name in (*_PLAIN, *_ARRAYS):
            setattr(self, name, state[name])
        if self.by_part:
            self.by_part.load_state_dict(state["by_part"])
        self.success = Success(*state["success"])
        self.sampled_count = int(self.sums["sampled"].sum())


def _together(samples: list[_Sample]) -> Levels:
    ids, data, learn, steps, episodes = zip(*samples, strict=True)
    sizes = list(map(len, ids))
    times = {"steps": np.repeat(steps, sizes), "episodes": np.repeat(episodes, sizes)}
    return Levels(_joined(data), np.concatenate(ids), times | {"learn": np.concatenate(learn)})


def heading(name: str, reserved: Container[str], others: Container[str]) -> str:
    """`name`, after `level_` if it is reserved, and as often again as `others` have taken that."""
    found = name
    while found in reserved or (found != name and found in others):
        found = f"level_{found}"
    return found


def encodable(text: str) -> str:
    """With lone surrogates spelled out, which no heading or file can hold."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _is_hash(feature: str) -> bool:
    return feature.rpartition(".")[2].startswith("words#")


def _joined(parts: tuple[Array, ...]) -> Array:
    """Grids of different sizes are padded."""
    if len(shapes := {part.shape[1:] for part in parts}) > 1:
        largest = np.max(list(shapes), axis=0)
        return np.concatenate([pad(part, largest) for part in parts])
    return np.concatenate(parts)


def _ratio(totals: Array, counts: Array) -> Array:
    return totals / np.where(counts > 0, counts, np.nan)
