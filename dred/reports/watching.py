"""What is worth showing of a curriculum's history: the features that moved, and some levels."""

from functools import cached_property
from os.path import commonprefix
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from dred.core.levels import Levels
from dred.core.spaces import LevelSpace, space_of
from dred.curriculum.data import Data
from dred.curriculum.rounds import Rounds
from dred.reports.items import as_array, image_of, is_image, json_of, text_of
from dred.spaces.custom import Space
from dred.spaces.tasks import Tasks
from dred.support.types import Array

MOST_SHOWN = 6
"""Features, of which a category's shares count as one."""
MOST_CATEGORIES = 7
_REFERENCE, _RANDOM_REFERENCE = 4096, 512
_PICTURES, _TEXTS, _LONGEST_TEXT, _SHARED_TEXT = 4, 3, 400, 24
_JUDGED = 0.2
_FEW_ENTRIES, _MOST_SYMBOLS = 3, 64


@runtime_checkable
class _Rendering(Protocol):
    def render(self, level: Array) -> Array: ...


class Snapshot(NamedTuple):
    """A few levels that were drawn at about one time, as RGB pictures or as text."""

    title: str
    pictures: list[Array]
    texts: list[str]


class Watched:
    """A curriculum's history beside its data.

    Attributes:
        clock: `steps`, or `episodes` where no lengths were reported.
        drawn: evenly spaced among the levels sampled to learn on, with their `clock` in `info`.
    """

    def __init__(self, data: Data, record: Rounds):
        record.settle()
        self.data, self.record, self.space = data, record, space_of(data.domain)
        self.clock = "steps" if record.steps > record.first_step else "episodes"
        kept = dict(record.examples)
        self.drawn = Levels(kept.pop("data"), kept.pop("ids"), kept) if kept else Levels.none()
        self.reference_name = "the data" if len(data.levels) else "random levels"

    @property
    def is_empty(self) -> bool:
        return not (self.record.episodes and len(self.drawn))

    @cached_property
    def reference(self) -> dict[str, Array]:
        """The features of the data, or of random levels if there are none."""
        levels, rng = self.data.levels, np.random.default_rng(0)
        if not len(levels):
            levels = self.data.domain.random_levels(_RANDOM_REFERENCE, rng)
        return self.record.features_of(levels[rng.permutation(len(levels))[:_REFERENCE]])

    @cached_property
    def features(self) -> dict[str, Array]:
        """Those of `drawn`, where they or the reference's vary."""
        return {
            name: column
            for name, column in self.record.features_of(self.drawn).items()
            if (name in self.record.features or name in self.record.categories)
            and _known(np.append(column, self.reference.get(name, column))).nunique() > 1
        }

    @cached_property
    def shown(self) -> list[str]:
        """The features that strayed furthest from the reference, in their own order.

        Those of the user's making come before those counted in text and a long array's entries, of
        which two are enough.
        """
        ranked = sorted(self.features, key=lambda name: -self.shift(name))
        counted = [name for name in ranked if name.rpartition(".")[0] in self._prose]
        counted += [name for name in ranked if name in self._entries]
        chosen = [*(name for name in ranked if name not in counted), *counted[:2]][:MOST_SHOWN]
        return [name for name in self.features if name in chosen]

    @cached_property
    def _prose(self) -> set[str]:
        """The columns of free text. A list of strings is one, with no name."""
        parts = (name.rpartition(".") for name in self.record.features)
        return {column for column, _, count in parts if count == "longest_word"}

    @cached_property
    def _entries(self) -> list[str]:
        """The features that are entries of the level, if they are too many to mean much alone."""
        names = [name for name in self.features if name.isdecimal() and name in self.reference]
        names = [name for name in names if self.features[name].dtype != object]
        return names if len(names) > _FEW_ENTRIES else []

    def oddness(self) -> tuple[str, Array, Array] | None:
        """Of arrays: a name for how far one is from the usual; that of `drawn`; the reference's."""
        if not self._entries:
            return None
        tables = [pd.DataFrame(each)[self._entries] for each in (self.features, self.reference)]
        usual = tables[1]
        if usual.nunique().max() <= _MOST_SYMBOLS and not (usual % 1).any(axis=None):
            name = "entries unlike their commonest value"
            found = [(table != usual.mode().iloc[0]).sum(axis=1) for table in tables]
        else:
            name, units = "deviations from the mean level", usual.std()[usual.std() > 0]
            found = [(((t - usual.mean()) / units) ** 2).mean(axis=1) ** 0.5 for t in tables]
        return name, found[0].to_numpy(float), found[1].to_numpy(float)

    def shift(self, name: str) -> float:
        """The furthest that a quarter of the run's mean lay from the reference's, in deviations."""
        drawn = self.features[name]
        both = pd.Series(np.append(drawn, self.reference.get(name, drawn)))
        values = pd.get_dummies(both, dtype=float) if drawn.dtype == object else both.to_frame()
        quarters = values[: len(drawn)].groupby(np.arange(len(drawn)) * 4 // len(drawn)).mean()
        shifts = (quarters - values[len(drawn) :].mean()).abs() / values.std()
        return float(shifts.fillna(0).to_numpy().max())

    def categories(self, name: str) -> list[str]:
        """Of those counted, the commonest in the drawn and the reference's levels, sorted."""
        columns = (self.features[name], self.reference.get(name, self.features[name]))
        shares = pd.concat([_known(column).value_counts(normalize=True) for column in columns])
        ranked = shares.groupby(level=0).sum().sort_values(ascending=False, kind="stable")
        counted = ranked.index[ranked.index.isin(self.record.categories[name])]
        return sorted(counted[:MOST_CATEGORIES])

    def moments(self) -> list[Snapshot]:
        """The first, the middle and the last levels, if their features do not say it all."""
        if not len(self.drawn):
            return []
        is_list = isinstance(self.space, Tasks)
        array = as_array(self.space.as_given(self.drawn.data[0].tolist())[0]) if is_list else None
        is_grid = self.drawn.data.ndim == 3 or (array is not None and is_image(array))
        if not (is_grid or self._prose or array is not None or isinstance(self.space, Space)):
            return []
        count, found = _PICTURES if is_grid else _TEXTS, []
        for place, part in enumerate(np.array_split(np.arange(len(self.drawn)), 3)):
            start = max(0, len(part) - count) * place // 2
            if len(levels := self.drawn[part[start : start + count]]):
                title = f"after {levels.info[self.clock][0]:,} {self.clock}"
                pictures = self._pictures(levels) if is_grid else []
                found.append(Snapshot(title, pictures, [] if is_grid else self._texts(levels)))
        return found

    def _pictures(self, levels: Levels) -> list[Array]:
        """A user's arrays share a scale of colours, which a few other levels help to set."""
        if not isinstance(self.space, Tasks):
            return list(map(self._picture, levels.data))
        own, others = (
            [
                a
                for a in map(as_array, self.space.as_given(part.data[:, 0].tolist()))
                if a is not None
            ]
            for part in (levels, self._some)
        )
        numbers = np.concatenate([array[np.isfinite(array)] for array in others] + [[0]])
        return [image_of(array, numbers.min(), numbers.max()) for array in own if is_image(array)]

    @cached_property
    def _some(self) -> Levels:
        return self.drawn[:: -(-len(self.drawn) // 32)]

    def _picture(self, grid: Array) -> Array:
        for painter in (self.space, self.data.domain):
            if isinstance(painter, _Rendering):
                return painter.render(grid)
        from matplotlib import colormaps  # which a trainer would otherwise not load

        colours = colormaps["tab20"](grid.astype(int) % 20, bytes=True)[..., :3]
        return np.where(grid[..., None] == 0, np.uint8(255), colours).repeat(8, 0).repeat(8, 1)

    def _texts(self, levels: Levels) -> list[str]:
        """Without most of a template that they share, so that what differs can be seen."""
        count = len(levels)
        levels = Levels.concatenate([levels, self._some])
        items = self.space.items(levels) if isinstance(self.space, LevelSpace) else levels.data
        texts = list(map(json_of if isinstance(self.space, Space) else text_of, items))
        for _ in range(2 * (len(set(texts)) > 1)):  # from each end
            cut = max(0, len(commonprefix(texts)) - _SHARED_TEXT)  # noqa: RUF071
            cut += texts[0][cut : cut + _SHARED_TEXT // 2].find(" ") + 1  # at the start of a word
            texts = [(f"…{text[cut:]}" if cut > _SHARED_TEXT else text)[::-1] for text in texts]
        return [shortened(text, _LONGEST_TEXT) for text in texts[:count]]

    @property
    def knows_waste(self) -> bool:
        """Where few levels come again, the wasted share is of too few episodes to draw."""
        return bool(self.record.sums["telling"].sum() >= _JUDGED * self.record.episodes)

    @property
    def positions(self) -> Array | None:
        """Of `drawn` among the user's levels, if that is all that is known of them."""
        return self.data.find(self.drawn) if len(self.data.levels) and not self.features else None


def _known(column: Array) -> pd.Series:
    return pd.Series(column[column != "" if column.dtype == object else np.isfinite(column)])


def readable(feature: str) -> str:
    """An array's entries have only their numbers for names."""
    column, _, place = feature.rpartition(".")
    whole = f"row {column}" if column.isdecimal() else column or "a level"
    return f"entry {place} of {whole}" if place.isdecimal() else feature


def shortened(text: str, most: int) -> str:
    """Without its middle if it is long, and with a space for what cannot be printed."""
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)
