"""Under which setting each level was handed out, so that a late result counts for that one.

A setting is a number of the teacher's choosing, such as a ladder's limit. It comes in the column
`drawn_under` of the levels that it draws, and goes back to it in `Episodes.drawn_under`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dred.core.episodes import Episodes
from dred.support.types import Array

DRAWN_UNDER = "drawn_under"
TRIAL = np.inf
"""The setting of a level that is only to be scored."""


class Handouts(NamedTuple):
    """Oldest first. All are [n].

    Attributes:
        batches: the sum of the ids that were handed out with it.
        is_open: false once it has been reported. The last of those stays for each level, to
            answer for further reports.
    """

    ids: Array
    settings: Array
    batches: Array
    is_open: Array

    @classmethod
    def of(cls, ids: Array, settings: Array) -> "Handouts":
        """One batch, of which those with a setting of NaN are left out."""
        known = ~np.isnan(settings)
        count = np.count_nonzero(known)
        return cls(ids[known], settings[known], np.full(count, ids.sum()), np.ones(count, bool))

    @classmethod
    def join(cls, parts: Sequence["Handouts"], most: int) -> "Handouts":
        none = cls.of(np.zeros(0, np.int64), np.zeros(0))
        return cls(*(np.concatenate(column)[-most:] for column in zip(none, *parts, strict=True)))

    def answer(self, episodes: Episodes, sizes: list[int]) -> tuple[Array, "Handouts"]:
        """The setting of each episode, or NaN, and the handouts that are left.

        They came in reports of these `sizes`. One level may be out several times: a report of just
        the levels of some batch is taken to be of that batch, and any other to be of each level's
        oldest handout.
        """
        firsts = np.ones(len(episodes), bool) if episodes.firsts is None else episodes.firsts
        ids, report = episodes.level_ids[firsts], np.repeat(np.arange(len(sizes)), sizes)[firsts]
        sums = np.zeros(len(sizes), np.int64)
        np.add.at(sums, report, ids)
        concerned = np.flatnonzero(np.isin(self.ids, ids))
        is_open, rows = self.is_open.copy(), np.full(len(ids), -1)
        for held, asked, may_match in (
            (self.ids + 3 * self.batches, ids + 3 * sums[report], np.bincount(report)[report] > 1),
            (self.ids, ids, True),
        ):
            free, waiting = concerned[is_open[concerned]], (rows < 0) & may_match
            rows[waiting] = np.append(free, -1)[_paired(held[free], asked[waiting])]
            is_open[rows[rows >= 0]] = False

        # A trial's level is tried once, whatever it is played for later.
        closed = concerned[~is_open[concerned] & (self.settings[concerned] != TRIAL)][::-1]
        levels, latest = np.unique(self.ids[closed], return_index=True)
        again = (rows < 0) & np.isin(ids, levels)
        rows[again] = closed[latest[levels.searchsorted(ids[again])]]
        stays = np.ones(len(self.ids), bool)
        stays[concerned], stays[closed[latest]] = is_open[concerned], True
        left = Handouts(*(column[stays] for column in self._replace(is_open=is_open)))
        return np.append(self.settings, np.nan)[rows][np.cumsum(firsts) - 1], left


def _paired(held: Array, asked: Array) -> Array:
    """For the nth of some value in `asked`, the place of its nth in `held`, or -1."""
    order, turns = np.argsort(held, kind="stable"), np.argsort(asked, kind="stable")
    held, asked = held[order], asked[turns]
    places = held.searchsorted(asked) + np.arange(len(asked)) - asked.searchsorted(asked)
    places[places >= held.searchsorted(asked, "right")] = -1
    return np.append(order, -1)[places][np.argsort(turns)]
