"""The frontier teacher: train where the student's success is uncertain."""

from typing import NamedTuple

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import IdIndex, Levels
from dred.core.protocols import Domain, Lesson, LevelGenerator
from dred.curriculum.candidates import Proposer
from dred.curriculum.outcomes import COLUMNS, GROUPED, SOLVED, LevelHistory, Reading, summarise
from dred.curriculum.success import Encoder, LevelFeatures, Prediction, predict
from dred.curriculum.teachers.cycles import SelfPaced, restore, state_of
from dred.support.types import Array, Count, Fraction, NonNegative, State, Stats

WINDOW = 8192
"""The most levels of the data that are weighed at a time. It slides over a shuffle of them all."""
_SOONEST, _LATEST = 64, 1024  # episodes between two fits
_LATE_FITS, _LATEST_FITS = 8, 64  # after so many, a new level's result counts: at least, at most
_PARENTS = 256  # edits and bridges start from so many of the latest solved levels
_TINY = 1e-300  # what is left of a weight under the strongest pull
_PLATEAU = 0.8  # levels with this share of the greatest variance are all as good
_SOLVED_RESERVE = 0.2  # what a solved level weighs in the reserve; an unsolved one weighs 1 more
_MASTERED = 0.8  # the solved rate on the data at which no other levels are needed
_HOMECOMING = 0.2  # the share of the budget over which training returns to the data
_PLAIN = ("progress", "results", "due", "cursor", "judged", "outcomes", "places", "window")
_WEIGHED = ("chances", "predicted", "stats", "waiting_ids", "waiting")


class _Candidates(NamedTuple):
    """The levels that one fit weighs: the window's, then those like the data, then those unlike.

    Attributes:
        data: the first of them, which are the window's, or with no data what stands in for those.
        made: all but the window's.
        features: [all of them, width].
        home: how many are of the data or like them.
    """

    data: Levels
    made: Levels
    features: Array
    home: int


class FrontierTeacher(SelfPaced):
    """Predicts each level's outcome from its features and its own history, and draws by variance.

    `methods.Frontier` describes the arguments.
    """

    def __init__(
        self,
        domain: Domain,
        train_levels: Levels,
        level_features: LevelFeatures,
        rng: np.random.Generator,
        generator: LevelGenerator | None = None,
        new_levels: bool = True,
        sharpness: NonNegative = 4.0,
        uniform_share: Fraction = 0.02,
        in_play: Count = 256,
        memory: Count = 3000,
        candidates: Count = 256,
        edits: Count = 2,
        pull: NonNegative = 12.0,
    ):
        self.features, self.rng = level_features, rng
        self.sharpness, self.uniform_share, self.in_play = sharpness, uniform_share, in_play
        self.memory, self.pull = memory, pull
        self.proposer = Proposer(domain, generator if new_levels else None, candidates, edits)
        self.can_leave = new_levels and self.proposer.can_leave
        self.progress, self.results, self.due, self.cursor, self.judged = 0.0, 0, 0, 0, True
        self.stats: Stats = {}
        self.waiting_ids, self.waiting = np.zeros(0, np.int64), np.zeros((0, COLUMNS))
        self.data = train_levels.with_info(origin="dataset", depth=0)
        self.shuffle_seed = int(rng.integers(2**63))
        self.history = LevelHistory(len(self.data))
        # The latest results: each one's level, its row of the data or -1, and its outcomes.
        self.played = Levels(self.data.data[:0], self.data.ids[:0])
        self.places, self.outcomes = np.zeros(0, np.int64), np.zeros((0, COLUMNS))
        # The `chances` are of the window's levels, then of the newest `made`, then of any data.
        self.window, self.made = np.zeros(0, np.int64), [self._stand_ins()]
        self.chances = np.ones(len(self.made[-1]) + 1)
        self.chances[-1] = bool(len(self.data))
        self.predicted = np.zeros(0)
        self._prepare()

    def _stand_ins(self) -> Levels:
        """With no data, random levels are what the student is to master."""
        if len(self.data):
            return self.played.with_info(origin="", depth=0)
        count = 4 * self.proposer.count
        return self.proposer.space.random_levels(count, self.rng).with_info(
            origin="random", depth=0
        )

    def _prepare(self) -> None:
        """Work out all that is not in the state."""
        rng = np.random.default_rng(self.shuffle_seed)
        self._order, self._index = rng.permutation(len(self.data)), IdIndex(self.data.ids)
        examples = self.data if len(self.data) else self.proposer.space.random_levels(512, rng)
        self._encode = Encoder(self.features, examples)
        self._of_window = self._encode(self.data[self.window])
        self._of_played = self._features_of(self.played, self.places)
        self._cumulative = np.cumsum(self.chances)

    def _features_of(self, levels: Levels, places: Array) -> Array:
        """Levels of the data may have columns that those made from them lack."""
        order = np.argsort(places < 0, kind="stable")
        parts = [self._encode(self.data[places[places >= 0]]), self._encode(levels[places < 0])]
        return np.concatenate(parts)[np.argsort(order)]

    def add(self, levels: Levels) -> None:
        """Until the next fit, they get their share of the draws that are uniform."""
        added = levels.with_info(origin="dataset", depth=0)
        self.data = Levels.concatenate([self.data, added], fill=True)
        self.history.grow(len(levels))
        self.due = _LATEST * 2
        self._prepare()

    def ask(self, progress: float) -> Lesson:
        self.progress = progress
        return Lesson()

    def draw(self, n: int) -> Levels:
        picks = self._cumulative[:-1].searchsorted(
            self.rng.random(n) * self._cumulative[-1], "right"
        )
        first, made = len(self.window), self.made[-1]
        if n == 1 and picks[0] < first:  # as below, at half the cost for a wrapper's single draws
            self.rng.random()
            return self.data[self.window[picks]]
        is_made = (picks >= first) & (picks < first + len(made))
        if is_made.all():
            return made[picks - first]
        rows = (self.rng.random(n) * len(self.data)).astype(np.int64)
        rows[picks < first] = self.window[picks[picks < first]]
        if not is_made.any():
            return self.data[rows]
        parts = [self.data[rows[~is_made]], made[picks[is_made] - first]]
        order = np.argsort(np.argsort(is_made, kind="stable"))
        return Levels.concatenate(parts, fill=True)[order]

    def tell(self, episodes: Episodes) -> Stats:
        if len(episodes):
            ids, outcomes = summarise(episodes)
            self.waiting_ids = np.concatenate([self.waiting_ids, ids])
            self.waiting = np.concatenate([self.waiting, outcomes])
            self.judged = episodes.judged
            self.due += len(ids) + int(outcomes[:, GROUPED].sum())  # a group counts twice
        latest = _LATEST * (1 + (len(self.data) > 16 * WINDOW))
        if len(self.waiting) and self.due >= min(max(self.results // 8, _SOONEST), latest):
            self._slide(2 * len(self.waiting))
            self._remember()
            if len(self.outcomes):
                self._weigh()
        return self.stats

    def _slide(self, steps: int) -> None:
        count = len(self.data)
        if len(self.window) == count:
            return
        steps = min(WINDOW, count, max(steps, WINDOW - len(self.window)))
        if count <= WINDOW:
            steps = count
        entering = self._order.take(self.cursor + np.arange(steps), mode="wrap")
        self.cursor, size = (self.cursor + steps) % count, min(count, WINDOW)
        self.window = np.concatenate([self.window, entering])[-size:]
        features = self._encode(self.data[entering])
        self._of_window = np.concatenate([self._of_window, features])[-size:]

    def _remember(self) -> None:
        """Move the waiting results into the history of their levels, and among the latest."""
        ids, outcomes, self.due = self.waiting_ids, self.waiting, 0
        self.waiting_ids, self.waiting = ids[:0], outcomes[:0]
        self.results += len(ids)
        places, made = self._index.find(ids), Levels.concatenate(self.made)
        is_data = places >= 0
        self.history.record(places[is_data], outcomes[is_data], self.results, self._long_ago)
        rows = IdIndex(made.ids).find(ids)
        is_made = ~is_data & (rows >= 0)
        self._forget(some_came_late=not (is_data | is_made).all())
        latest = np.flatnonzero(is_data | is_made)[-self.memory :]
        latest = np.concatenate([latest[is_data[latest]], latest[is_made[latest]]])
        places, rows = places[latest], rows[latest]
        levels = Levels.concatenate([self.data[places[places >= 0]], made[rows[places < 0]]])
        kept = slice(-self.memory, None)
        self.played = Levels.concatenate([self.played, levels])[kept]
        self.places = np.concatenate([self.places, places])[kept]
        self.outcomes = np.concatenate([self.outcomes, outcomes[latest]])[kept]
        self._of_played = np.concatenate([self._of_played, self._features_of(levels, places)])[kept]

    def _forget(self, some_came_late: bool) -> None:
        """Drop the oldest new levels, unless their results are seen to take longer than that.

        With thousands of environments, the long episodes would be lost, which are the failures.
        """
        is_steady = self.results > _LATE_FITS * _LATEST  # earlier fits come in quick succession
        if len(self.made) > (_LATEST_FITS if some_came_late and is_steady else _LATE_FITS):
            self.made = self.made[1:]

    @property
    def _long_ago(self) -> int:
        return max(self.memory, 4 * len(self.data))

    def _weigh(self) -> None:
        """Work out the `chances` anew."""
        reading, candidates = Reading.of(self.outcomes, self.judged), self._candidates()
        values, trust = self._predict(reading, candidates.features)
        merits, means = self._merits(reading, values), values[: len(candidates.data), 0]
        leave = self._leave(reading, means.mean()) if self.can_leave else 0.0
        weights = self._at_home(merits[: candidates.home], 1 - leave)
        if self.can_leave:
            away = merits[candidates.home :]
            wanted = away * self._nearness(reading, candidates, means) + _TINY
            weights = np.append(weights, leave * away.max() * wanted / wanted.sum())
        self.made, self.predicted = [*self.made, candidates.made], values[:, 0]
        in_play = self.in_play / 4 if reading.grouped else self.in_play
        self.chances = self._spread(weights / weights.sum(), _reserve(reading, means), in_play)
        self._cumulative = np.cumsum(self.chances)
        self.stats = {
            "model_trust": trust,
            "predicted_success" if reading.by_flags else "predicted_return": float(means.mean()),
            "dataset_share": float(self.chances[: len(self.window)].sum() + self.chances[-1]),
        }

    def _candidates(self) -> _Candidates:
        if len(self.window):
            data, near = self.data[self.window], self.proposer.like_data(self.rng)
        else:
            data = self._stand_ins()
            near = [data]
        away = []
        if self.can_leave:
            solved = np.flatnonzero(self.outcomes[:, SOLVED] > 0)[-_PARENTS:]
            away = self.proposer.away(data, self.played[solved], self.rng)
        made = Levels.concatenate([self.made[-1][:0], *near, *away])
        features = np.concatenate([self._of_window, self._encode(made)])
        return _Candidates(data, made, features, len(self.window) + sum(map(len, near)))

    def _predict(self, reading: Reading, features: Array) -> Prediction:
        """The model's guesses. Those for the window's levels are blended with their own results."""
        targets, count = self.outcomes[:, reading.columns], len(self.window)
        values, trust = predict(self._of_played, targets, features, self.rng)
        # Old visits tell less than a model that works, which follows the student more quickly.
        half_life = self.memory**trust * self._long_ago ** (1 - trust)
        rows = self._index.find(self.data.ids[self.window])  # equal rows share the first's history
        values[:count] = self.history.blend(
            rows, reading.columns, values[:count], 1 + trust, self.results, half_life
        )
        return Prediction(values, trust)

    def _at_home(self, merits: Array, share: float) -> Array:
        """The weights of the levels of or like the data. They sum to `share` of the best merit."""
        weights, count = merits.copy(), len(self.window)
        if 0 < count < len(merits):  # the generator's samples count as much as all the data
            weights[:count] *= (len(merits) - count) / count
        return weights * (share * merits.max() / weights.sum())

    def _nearness(self, reading: Reading, candidates: _Candidates, means: Array) -> Array:
        """For each level unlike the data, how near it is to one of them that is still unsolved.

        Distance counts for more as more of the data is solved.
        """
        data, made, features, home = candidates
        away = made[home - len(self.window) :]
        far = self.proposer.distances(away, features[home:], data, features[: len(data)])
        far = far * (means.mean() if reading.by_flags else 0)
        unsolved = _unsolved(reading, means)[: far.shape[1]]
        return ((unsolved + 1e-6) * np.exp(-self.pull * far)).max(1)

    def _merits(self, reading: Reading, values: Array) -> Array:
        """From 0 to 1, by predicted `values` [levels, columns]."""
        variance = reading.variance(values)
        if variance.max() <= 1e-12 * np.abs(values).max():
            return np.ones(len(values))
        # Any group that varies teaches, and sharp weights would give all draws to one kind.
        power = self.sharpness / (4 if reading.grouped else 1 if reading.by_flags else 2)
        return np.minimum(variance / (_PLATEAU * variance.max()), 1) ** power + 1e-12

    def _leave(self, reading: Reading, success: float) -> float:
        """The share of the draws that may go to levels unlike the data."""
        if reading.by_flags:
            need = 0.9 * max(0.0, 1 - success / _MASTERED)
        else:  # the returns give something to learn from, even if nothing is solved
            need = 0.25 * (self.judged and not self.outcomes[:, SOLVED].any())
        return need * min(1.0, (1 - self.progress) / _HOMECOMING)

    def _spread(self, weights: Array, reserve: Array, in_play: float) -> Array:
        """The `chances`: with as many draws from the `reserve` as keep enough levels in play.

        That is over the first weights, which are of the data, or of what stands in for them.
        """
        count = len(reserve)
        for share in np.linspace(0, 1, 21):
            chances = (1 - self.uniform_share) * (1 - share) * weights
            chances[:count] += (1 - self.uniform_share) * share * reserve
            chances[:count] += self.uniform_share / count
            if 1 / (chances @ chances) >= min(in_play, count / 2):
                break
        # What nearly all of the window gets goes to the levels beyond it too.
        lowest = 0.1 if count < len(self.data) else 0.0
        floor = np.quantile(chances[:count], lowest) if len(self.data) else 0.0
        chances[:count] = np.maximum(chances[:count] - floor, 0)
        return np.append(chances, floor * count)

    def distribution(self) -> tuple[Levels, Array]:
        first, chances = len(self.window), self.chances / self.chances.sum()
        of_data = np.bincount(self.window, chances[:first], len(self.data))
        of_data = of_data + chances[-1] / (len(self.data) or 1)
        levels = Levels.concatenate([self.data, self.made[-1]], fill=True)
        return levels, np.concatenate([of_data, chances[first:-1]])

    def predictions(self) -> tuple[Levels, Array]:
        """The levels weighed at the last fit, each with its chance of success, or else NaN."""
        levels = Levels.concatenate([self.data[self.window], self.made[-1]], fill=True)
        is_known = "predicted_success" in self.stats
        return levels, self.predicted if is_known else np.full(len(levels), np.nan)

    def state_dict(self) -> State:
        return {name: getattr(self, name) for name in (*_PLAIN, *_WEIGHED, "shuffle_seed")} | {
            "rng": self.rng.bit_generator.state,
            "history": {name: held.copy() for name, held in vars(self.history).items()},
            "played": self.played.state_dict(),
            "made": [levels.state_dict() for levels in self.made],
            "generator": state_of(self.proposer.generator),
        }

    def load_state_dict(self, state: State) -> None:
        for name in (*_PLAIN, *_WEIGHED, "shuffle_seed"):
            setattr(self, name, state[name])
        self.rng.bit_generator.state = state["rng"]
        vars(self.history).update({name: held.copy() for name, held in state["history"].items()})
        self.data = self.data[: len(self.history.visits)]
        self.played, self.made = Levels(**state["played"]), [Levels(**s) for s in state["made"]]
        restore(self.proposer.generator, state["generator"])
        self._prepare()


def _unsolved(reading: Reading, means: Array) -> Array:
    return 1 - means if reading.by_flags else np.ones(len(means))


def _reserve(reading: Reading, means: Array) -> Array:
    """The chances with which more of the data are mixed in.

    A flat group teaches nothing, but a single episode on a hard level may.
    """
    shares = np.ones(len(means)) if reading.grouped else _unsolved(reading, means) + _SOLVED_RESERVE
    return shares / shares.sum()
