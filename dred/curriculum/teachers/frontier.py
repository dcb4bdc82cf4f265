"""The frontier teacher: train where the student's success is uncertain."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dred.core.context import Context
from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Lesson, LevelGenerator
from dred.curriculum.candidates import Proposer
from dred.curriculum.outcomes import COLUMNS, GROUPED, SOLVED, Measure, Recent, extremes, summarise
from dred.curriculum.predicting import Encoder, predict
from dred.curriculum.table import LevelTable
from dred.curriculum.teachers.generating import restore, rewinding, state_of
from dred.curriculum.weighing import Candidates, weigh
from dred.support.types import Array, State, Stats

if TYPE_CHECKING:
    from dred.curriculum.methods import Frontier

WINDOW = 8192
"""The most levels of the data that are weighed at a time. It slides over a shuffle of them all."""
_SOONEST, _LATEST = 64, 1024  # episodes between two fits
_PARENTS = 256  # edits and bridges start from so many of the latest solved levels
_FADE = 0.85  # each visit shrinks the weight of a level's earlier ones by this factor
_GRID = 2.0**20
_PLAIN = ("progress", "results", "due", "waiting_ids", "waiting", "extremes", "shuffle_seed")


class _Window(NamedTuple):
    """Rows of the data, their features, and the place in the shuffle of the next to enter."""

    rows: Array
    features: Array
    cursor: int


class _Memory(NamedTuple):
    """The latest results: each one's level, its row of the data or -1, and its outcomes."""

    levels: Levels
    places: Array
    outcomes: Array
    features: Array


class _Fit(NamedTuple):
    """The `chances` are of the window's levels, then of those `made`, then of any of the data."""

    made: Levels
    chances: Array
    predicted: Array
    stats: Stats


class FrontierTeacher:
    """Predicts each level's outcome from its features and its own visits, and draws by variance."""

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
        self.proposer = Proposer(context.domain, generator, settings.candidates, settings.edits)
        self.can_leave = settings.new_levels and self.proposer.can_leave
        self.progress, self.results, self.due = 0.0, 0, 0
        self.extremes: list[float] = []
        self.waiting_ids, self.waiting = np.zeros(0, np.int64), np.zeros((0, COLUMNS))
        self.data = context.train_levels.with_info(origin="dataset", depth=0)
        self.shuffle_seed = int(self.rng.integers(2**63))
        made, no_rows = self._stand_ins(), np.zeros(0, np.int64)
        chances = np.append(np.ones(len(made)), bool(len(self.data)))
        self._adopt(_Fit(made, chances, np.zeros(0), {}))
        self._prepare(no_rows, 0, Levels(self.data.data[:0], no_rows), no_rows, self.waiting)

    def _stand_ins(self) -> Levels:
        """With no data, random levels are what the student is to master."""
        if len(self.data):
            return Levels(self.data.data[:0], self.data.ids[:0]).with_info(origin="", depth=0)
        levels = self.proposer.space.random_levels(4 * self.proposer.count, self.rng)
        return levels.with_info(origin="random", depth=0)

    def _prepare(
        self, rows: Array, cursor: int, played: Levels, places: Array, outcomes: Array
    ) -> None:
        """Work out all that is not in the state."""
        rng = np.random.default_rng(self.shuffle_seed)
        self._order = rng.permutation(len(self.data))
        examples = self.data if len(self.data) else self.proposer.space.random_levels(512, rng)
        self._encode = Encoder(self.features, examples)
        self.window = _Window(rows, self._encode(self.data[rows]), cursor)
        self.memory = _Memory(played, places, outcomes, self._features_of(played, places))

    def _adopt(self, fit: _Fit) -> None:
        self.fit, self._cumulative = fit, np.cumsum(fit.chances)

    def _features_of(self, levels: Levels, places: Array) -> Array:
        """Levels of the data may have columns that those made from them lack."""
        order = np.argsort(places < 0, kind="stable")
        parts = [self._encode(self.data[places[places >= 0]]), self._encode(levels[places < 0])]
        return np.concatenate(parts)[np.argsort(order)]

    def ask(self, progress: float) -> Lesson:
        self.progress = progress
        return Lesson()

    def draw(self, n: int) -> Levels:
        picks = self._cumulative[:-1].searchsorted(
            self.rng.random(n) * self._cumulative[-1], "right"
        )
        window, made = self.window.rows, self.fit.made
        first = len(window)
        if n == 1 and picks[0] < first:  # as below, at half the cost for a wrapper's single draws
            self.rng.random()
            return self.data[window[picks]]
        is_made = (picks >= first) & (picks < first + len(made))
        if is_made.all():
            return made[picks - first]
        rows = (self.rng.random(n) * len(self.data)).astype(np.int64)
        rows[picks < first] = window[picks[picks < first]]
        if not is_made.any():
            return self.data[rows]
        parts = [self.data[rows[~is_made]], made[picks[is_made] - first]]
        order = np.argsort(np.argsort(is_made, kind="stable"))
        return Levels.concatenate(parts, fill=True)[order]

    def tell(self, episodes: Episodes) -> Stats:
        (ids, outcomes), seen = summarise(episodes), extremes(self.extremes, episodes.returns)
        due = self.due + len(ids) + int(outcomes[:, GROUPED].sum())  # a group counts twice
        ids = np.concatenate([self.waiting_ids, ids])
        outcomes = np.concatenate([self.waiting, outcomes])
        latest = _LATEST * (1 + (len(self.data) > 16 * WINDOW))
        if not len(ids) or due < min(max(self.results // 8, _SOONEST), latest):
            self.waiting_ids, self.waiting, self.due, self.extremes = ids, outcomes, due, seen
            return self.fit.stats
        now, places = self.results + len(ids), self.table.data.find(ids)
        window, memory = self._slid(2 * len(ids)), self._remembering(ids, places, outcomes)
        levels, rows = np.unique(ids[places >= 0], return_inverse=True)
        recent = self.table.recent(levels)
        recent = recent.after(rows, outcomes[places >= 0], _FADE, now, self._long_ago)
        if len(memory.outcomes):
            with rewinding(self.rng, self.proposer.generator):
                fit = self._fitted(window, memory, recent, now, episodes.judged, seen)
            stale = dict.fromkeys(self.fit.stats.keys() - fit.stats.keys(), np.nan)
            # The user's code has run, and what follows cannot fail.
            self.window, self.memory = window, memory
            self._adopt(fit)
        else:
            stale = {}
        self.table.keep(recent)
        self.extremes = seen
        self.waiting_ids, self.waiting, self.due, self.results = ids[:0], outcomes[:0], 0, now
        return self.fit.stats | stale

    def _slid(self, steps: int) -> _Window:
        (rows, features, cursor), count = self.window, len(self.data)
        if len(rows) == count:
            return self.window
        size = min(count, WINDOW)
        steps = count if count <= WINDOW else min(size, max(steps, size - len(rows)))
        entering = self._order.take(cursor + np.arange(steps), mode="wrap")
        return _Window(
            np.concatenate([rows, entering])[-size:],
            np.concatenate([features, self._encode(self.data[entering])])[-size:],
            (cursor + steps) % count,
        )

    def _remembering(self, ids: Array, places: Array, outcomes: Array) -> _Memory:
        """The memory with these results too."""
        kept = slice(-self.settings.memory, None)
        ids, places, outcomes = ids[kept], places[kept], outcomes[kept]
        made, is_made = self.table.levels(ids)
        order = np.concatenate([np.flatnonzero(places >= 0), np.flatnonzero(is_made)])
        places, old = places[order], self.memory
        parts = [old.levels[:0], self.data[places[places >= 0]], *filter(len, [made])]
        levels = Levels.concatenate(parts)
        return _Memory(
            Levels.concatenate([old.levels, levels])[kept],
            np.concatenate([old.places, places])[kept],
            np.concatenate([old.outcomes, outcomes[order]])[kept],
            np.concatenate([old.features, self._features_of(levels, places)])[kept],
        )

    @property
    def _long_ago(self) -> int:
        return max(self.settings.memory, 4 * len(self.data))

    def _fitted(
        self,
        window: _Window,
        memory: _Memory,
        recent: Recent,
        now: int,
        judged: bool,
        seen: list[float],
    ) -> _Fit:
        measure, count = Measure.of(memory.outcomes, judged, seen), len(window.rows)
        # Rounded, so that another unit's rounding errors break no tie in the fit.
        targets = np.round(measure.targets(memory.outcomes) * _GRID) / _GRID
        solved = np.flatnonzero(measure.is_binary & (targets[:, 0] > 0))[-_PARENTS:]
        candidates = self._candidates(window, memory.levels[solved])
        values, trust = predict(memory.features, targets, candidates.features, self.rng)
        # The guesses for the window's levels are blended with their own results. Old visits tell
        # less than a model that works, which follows the student more quickly.
        half_life = self.settings.memory**trust * self._long_ago ** (1 - trust)
        own = self.table.recent(self.data.ids[window.rows]).updated_by(recent)
        means, visits = own.means(now, half_life)
        values[:count] += visits / (visits + 1 + trust) * (measure.targets(means) - values[:count])
        is_stuck = judged and not memory.outcomes[:, SOLVED].any()
        proposer = self.proposer if self.can_leave else None
        chances = weigh(
            self.settings, measure, candidates, values, proposer, is_stuck, self.progress
        )
        mean = float(values[: len(candidates.data), 0].mean())
        mean = mean if measure.of_success else measure.least + measure.span * mean
        stats = {
            "model_trust": trust,
            "predicted_success" if measure.of_success else "predicted_return": mean,
            "dataset_share": float(chances[:count].sum() + chances[-1]),
        }
        return _Fit(candidates.made, chances, values[:, 0], stats)

    def _candidates(self, window: _Window, solved: Levels) -> Candidates:
        if len(window.rows):
            data, near = self.data[window.rows], self.proposer.like_data(self.rng)
        else:
            data = self._stand_ins()
            near = [data]
        away = []
        if self.can_leave:
            away = self.proposer.away(data, solved, self.rng)
        made = Levels.concatenate([self.fit.made[:0], *near, *away])
        features = np.concatenate([window.features, self._encode(made)])
        alike = len(window.rows) + sum(map(len, near))
        return Candidates(data, made, features, len(window.rows), alike, len(self.data))

    def distribution(self) -> tuple[Levels, Array]:
        first, chances = len(self.window.rows), self.fit.chances / self.fit.chances.sum()
        of_data = np.bincount(self.window.rows, chances[:first], len(self.data))
        of_data = of_data + chances[-1] / (len(self.data) or 1)
        levels = Levels.concatenate([self.data, self.fit.made], fill=True)
        return levels, np.concatenate([of_data, chances[first:-1]])

    def predictions(self) -> tuple[Levels, Array]:
        """The levels weighed at the last fit, each with its chance of success, or else NaN."""
        levels = Levels.concatenate([self.data[self.window.rows], self.fit.made], fill=True)
        is_known = "predicted_success" in self.fit.stats
        return levels, self.fit.predicted if is_known else np.full(len(levels), np.nan)

    def state_dict(self) -> State:
        return {name: getattr(self, name) for name in _PLAIN} | {
            **self.fit._replace(made=self.fit.made.state_dict())._asdict(),  # type: ignore[arg-type]
            "count": len(self.data),
            "window": self.window.rows,
            "cursor": self.window.cursor,
            "played": self.memory.levels.state_dict(),
            "places": self.memory.places,
            "outcomes": self.memory.outcomes,
            "rng": self.rng.bit_generator.state,
            "generator": state_of(self.proposer.generator),
        }

    def load_state_dict(self, state: State) -> None:
        """Added levels share the uniform draws, until the fit that the next result brings."""
        for name in _PLAIN:
            setattr(self, name, state[name])
        if len(self.data) > state["count"]:
            self.due = 2 * _LATEST
        self.rng.bit_generator.state = state["rng"]
        restore(self.proposer.generator, state["generator"])
        made, played = Levels(**state["made"]), Levels(**state["played"])
        self._adopt(_Fit(made, state["chances"], state["predicted"], state["stats"]))
        self._prepare(state["window"], state["cursor"], played, state["places"], state["outcomes"])
