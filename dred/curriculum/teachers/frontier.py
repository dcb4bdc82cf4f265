"""The frontier teacher: train where outcomes vary, and there is room to improve.

It predicts (`predicting.py`) for the data (`window.py`) and for new levels (`candidates.py`), and
a rule turns that into chances (`weighing.py`).
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dred.core.context import Context
from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Lesson, LevelGenerator
from dred.curriculum.candidates import Proposer
from dred.curriculum.outcomes import COLUMNS, GROUPED, SOLVED, Recent, Scale, extremes, summarise
from dred.curriculum.predicting import Encoder, blended, by_level, fit_forest
from dred.curriculum.table import LevelTable
from dred.curriculum.teachers.generating import restore, rewinding, state_of
from dred.curriculum.weighing import ALIKE, DATA, for_samples, for_stones, weigh
from dred.curriculum.window import Memory, Window, with_uniform
from dred.support.types import Array, State, Stats

if TYPE_CHECKING:
    from dred.curriculum.methods import Frontier

SOONEST, _LATEST, _PACE = 64, 1024, 32  # results between two fits: a 32nd of all, within these
_FADE = 0.85  # each visit shrinks the weight of a level's earlier ones by this factor
_SCOUTS = 0.5  # the share of random levels at first, which is gone by half time
_HALF_TIME = 4000  # results, where there is no budget
_STAND_INS = 1024
_AHEAD, _NO_LOTS = 256, np.zeros((0, 2))
_POOL = 4  # this many times `candidates` of the generator's samples are kept
_FEW = 0.05  # no stones are made for a smaller share of the draws
_PLAIN = ("progress", "results", "due", "waiting_ids", "waiting", "extremes", "shuffle_seed")


class _Fit(NamedTuple):
    """The `chances` are of the window's levels, then of those `made`, then of any of the data.

    The first of those made are the generator's, and `samples` has their features.
    """

    made: Levels
    chances: Array
    scale: Scale
    stats: Stats
    samples: Array


class FrontierTeacher:
    """With no data, random levels stand in for them: those are what the student is to master."""

    needs: frozenset[str] = frozenset()

    def __init__(
        self,
        settings: "Frontier",
        generator: LevelGenerator | None,
        context: Context,
        table: LevelTable,
    ):
        self.settings, self.table = settings, table
        self.features, self.rng = context.level_features, context.rng()
        self.proposer = Proposer(context.domain, generator, settings.candidates)
        self.progress, self.results, self.due = 0.0, 0, 0
        self.extremes: list[float] = []
        self.waiting_ids, self.waiting = np.zeros(0, np.int64), np.zeros((0, COLUMNS))
        self.data = context.train_levels.with_info(origin="dataset", depth=0)
        self.shuffle_seed = int(self.rng.integers(2**63))
        no_rows = self.waiting_ids
        none = Levels(self.data.data[:0], no_rows)
        made = none.with_info(origin="", depth=0) if len(self.data) else self._stand_ins(self.rng)
        self._prepare(no_rows, 0, none, no_rows, self.waiting)
        chances = np.append(np.ones(len(made)), not len(made))
        self._adopt(_Fit(made, chances, Scale(), {}, self.window.features))

    def _stand_ins(self, rng: np.random.Generator) -> Levels:
        return self.proposer.random(min(4 * self.proposer.count, _STAND_INS), rng)

    def _prepare(
        self, rows: Array, cursor: int, played: Levels, places: Array, outcomes: Array
    ) -> None:
        """Work out all that is not in the state."""
        rng = np.random.default_rng(self.shuffle_seed)
        self._order = rng.permutation(len(self.data))
        self._encode = Encoder(self.features, self.data or self._stand_ins(rng))
        self.window = Window(rows, self._encode(self.data[rows]), cursor)
        self.memory = Memory.of(played, places, outcomes, self.data, self._encode)

    def _adopt(self, fit: _Fit, lots: Array = _NO_LOTS) -> None:
        self.fit, self._cumulative = fit, np.cumsum(fit.chances)
        self._cast(lots)

    def _cast(self, lots: Array) -> None:
        """The next draws, from two random numbers each. One costs nearly as much as many."""
        self.lots, self._used, window, made = lots, 0, self.window.rows, self.fit.made
        picks = self._cumulative[:-1].searchsorted(lots[:, 0] * self._cumulative[-1], "right")
        in_window, rows = picks < len(window), (lots[:, 1] * len(self.data)).astype(np.int64)
        rows[in_window] = window[picks[in_window]]
        is_made = ~in_window & (picks < len(window) + len(made))
        parts = [self.data[rows[~is_made]], made[picks[is_made] - len(window)]]
        order = np.argsort(np.argsort(is_made, kind="stable"))
        self._ahead = Levels.concatenate([*filter(len, parts)] or parts[1:], fill=True)[order]

    def ask(self, progress: float) -> Lesson:
        self.progress = progress
        return Lesson()

    def draw(self, n: int) -> Levels:
        if self._used + n > len(self.lots):
            self._cast(self.rng.random((max(n, _AHEAD), 2)))
        self._used += n
        return self._ahead[self._used - n : self._used]

    def tell(self, episodes: Episodes) -> Stats:
        (ids, outcomes), seen = summarise(episodes), extremes(self.extremes, episodes.returns)
        due = self.due + len(ids) + int(outcomes[:, GROUPED].sum())  # a group counts twice
        ids = np.concatenate([self.waiting_ids, ids])
        outcomes = np.concatenate([self.waiting, outcomes])
        if not len(ids) or due < min(max(self.results // _PACE, SOONEST), _LATEST):
            self.waiting_ids, self.waiting, self.due, self.extremes = ids, outcomes, due, seen
            return self.fit.stats
        now, size = self.results + len(ids), self.settings.memory
        window = self.window.slid(2 * len(ids), self.data, self._order, self._encode)
        memory = self.memory.after(ids, outcomes, size, self.table, self.data, self._encode)
        levels, rows = np.unique(ids, return_inverse=True)
        own = self.table.recent(levels).after(rows, outcomes, _FADE, now, self._long_ago)
        stale = dict.fromkeys(self.fit.stats, np.nan)
        if len(memory.outcomes):
            # Until the memory is full it has every result, and shows best which were freaks.
            before = self.fit.scale if now > size else Scale()
            scale = before.after(memory.outcomes, episodes.judged, seen)
            with rewinding(self.rng, self.proposer.generator):
                fit = self._fitted(window, memory, own, now, scale)
            # The user's code has run, and what follows cannot fail.
            self.window, self.memory = window, memory
            self._adopt(fit)
        self.table.keep(own)
        self.extremes = seen
        self.waiting_ids, self.waiting, self.due, self.results = ids[:0], outcomes[:0], 0, now
        return stale | self.fit.stats

    @property
    def _long_ago(self) -> int:
        return max(3 * self.settings.memory, 4 * len(self.data))

    def _fitted(self, window: Window, memory: Memory, own: Recent, now: int, scale: Scale) -> _Fit:
        targets, count = scale.targets(memory.outcomes), len(window.rows)
        forest = fit_forest(*by_level(memory.levels.ids, memory.features, targets), self.rng)
        # Old visits tell less than a model that works, which follows the student more quickly.
        half_life = self.settings.memory**forest.trust * self._long_ago ** (1 - forest.trust)

        def judged(levels: Levels, features: Array) -> Array:
            means, visits = self.table.recent(levels.ids).updated_by(own).means(now, half_life)
            return _corrected(scale, forest(features), forest.trust, means, visits[:, 0])

        data = self.data[window.rows] or self._stand_ins(self.rng)
        of_data = judged(data, window.features if count else self._encode(data))
        m = float(of_data[0].mean())
        # The data's best return may be a poor one, and look like mastery. Random levels show that.
        spent = 2 * self.progress or now / _HALF_TIME
        scouting = 0.0 if scale.is_binary or not count else _SCOUTS * max(0.0, 1 - spent)

        samples, features = self._samples(for_samples(m) if count else 0.0)
        stones: dict[int, Levels] = {}
        # Data that are all solved need no stones, whatever their returns.
        is_solved = not scale.is_binary and memory.outcomes[:, SOLVED].all()
        is_needed = not is_solved and scouting + for_stones(m) > _FEW
        if is_needed and self.settings.new_levels and self.proposer.can_leave:
            best = memory.levels[_best_quarter(targets[:, 0])]
            stones = self.proposer.stones(data, best, self.rng)
        new = Levels.concatenate([samples, *stones.values()])
        of_new = judged(new, np.concatenate([features, *map(self._encode, stones.values())]))
        kinds = np.repeat([DATA, ALIKE, *stones], list(map(len, [data, samples, *stones.values()])))
        mastery, deviation = np.hstack([of_data, of_new])

        rule = self.settings.sharpness, self.progress, scouting
        chances = weigh(mastery, deviation, kinds, *rule, scale.is_binary and not scale.grouped)
        if count:
            chances = with_uniform(chances, self.settings.uniform_share, count, len(self.data))
        else:
            evenly, new = (kinds == DATA) / len(data), Levels.concatenate([data, new])
            chances = np.append(chances + self.settings.uniform_share * (evenly - chances), 0)
        stats = scale.figures(m) | {
            "model_trust": forest.trust,
            "dataset_share": float(chances[:count].sum() + chances[-1]),
        }
        return _Fit(new, chances, scale, stats, features)

    def _samples(self, share: float) -> tuple[Levels, Array]:
        """The generator's latest, and their features. Some are new, the more the more are drawn."""
        levels, features = self.fit.made[: len(self.fit.samples)], self.fit.samples
        if self.proposer.generator is None:  # though a loaded state may have had one
            return levels[:0], features[:0]
        if len(fresh := self.proposer.like_data(share, self.rng)):
            kept = slice(-_POOL * self.settings.candidates, None)
            levels = Levels.concatenate([levels, fresh])[kept]
            features = np.concatenate([features, self._encode(fresh)])[kept]
        return levels, features

    def distribution(self) -> tuple[Levels, Array]:
        first, chances = len(self.window.rows), self.fit.chances / self.fit.chances.sum()
        of_data = np.bincount(self.window.rows, chances[:first], len(self.data))
        of_data = of_data + chances[-1] / (len(self.data) or 1)
        levels = Levels.concatenate([self.data, self.fit.made], fill=True)
        return levels, np.concatenate([of_data, chances[first:-1]])

    def state_dict(self) -> State:
        return {name: getattr(self, name) for name in _PLAIN} | {
            "made": self.fit.made.state_dict(),
            "samples": len(self.fit.samples),
            "chances": self.fit.chances,
            "lots": self.lots[self._used :],
            "scale": list(self.fit.scale),
            "stats": self.fit.stats,
            "count": len(self.data),
            "window": self.window.rows,
            "window_ids": self.data.ids[self.window.rows],
            "cursor": self.window.cursor,
            "played": self.memory.levels.state_dict(),
            "places": self.memory.places,
            "outcomes": self.memory.outcomes,
            "rng": self.rng.bit_generator.state,
            "generator": state_of(self.proposer.generator),
        }

    def load_state_dict(self, state: State) -> None:
        """The data may have gained levels, or lost some. The next result then brings a fit."""
        for name in _PLAIN:
            setattr(self, name, state[name])
        self.rng.bit_generator.state = state["rng"]
        restore(self.proposer.generator, state["generator"])
        played, places = Levels(**state["played"]), state["places"]
        is_kept = (places < 0) | ((places := self._rows_now(places, played.ids)) >= 0)
        rows = self._rows_now(state["window"], state["window_ids"])
        chances = np.delete(state["chances"], np.flatnonzero(rows < 0))
        if len(self.data) != state["count"] or (rows < 0).any():
            self.due = _LATEST
            chances[-1] = max(chances[-1], 1 - chances[:-1].sum())
        kept = played[is_kept], places[is_kept], state["outcomes"][is_kept]
        self._prepare(rows[rows >= 0], state["cursor"], *kept)
        made, scale = Levels(**state["made"]), Scale(*state["scale"])
        samples = self._encode(made[: state["samples"]])
        self._adopt(_Fit(made, chances, scale, state["stats"], samples), state["lots"])

    def _rows_now(self, rows: Array, ids: Array) -> Array:
        """Where the levels that had these rows are now, or -1."""
        if len(self.data) and (self.data.ids.take(rows, mode="clip") == ids)[rows >= 0].all():
            return np.minimum(rows, len(self.data) - 1)
        return np.where(rows < 0, -1, self.table.data.find(ids))


def _corrected(scale: Scale, guesses: Array, trust: float, means: Array, visits: Array) -> Array:
    """Mastery and deviation [2, levels], from the model's `guesses` and their own `means`."""
    own = scale.targets(means)
    mastery = blended(guesses[:, 0], own[:, 0], visits, trust).clip(0, 1)
    guessed, seen = scale.deviation(guesses), scale.deviation(own)
    if scale.grouped:  # groups that vary more than those of like levels may have a noisy verifier
        seen -= trust * np.maximum(seen - guessed, 0)
    else:  # a level's first visit tells nothing of its deviation
        visits = np.maximum(visits - 1, 0)
    return np.array([mastery, blended(guessed, seen, visits, trust)])


def _best_quarter(outcomes: Array) -> Array:
    """Unless those are the worst too."""
    return np.flatnonzero((outcomes >= np.quantile(outcomes, 0.75)) & (outcomes > 0))
