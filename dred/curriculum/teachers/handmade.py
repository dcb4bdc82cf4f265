"""The curricula that people write by hand: a ladder, and automatic domain randomisation."""

from typing import TYPE_CHECKING

import numpy as np

from dred.core.context import Context
from dred.core.episodes import Episodes
from dred.core.levels import IdIndex, Levels
from dred.core.protocols import Lesson, require
from dred.core.spaces import Scaled
from dred.spaces.features import Features
from dred.support.components import suggestion
from dred.support.errors import DredError
from dred.support.types import Array, State, Stats

if TYPE_CHECKING:
    from dred.curriculum.methods import ADR, Ladder

_SAMPLE = 512


def _verdict(method: "Ladder | ADR", solved_rate: float) -> int:
    """1 to go on to harder levels, -1 to go back, or 0."""
    return int(solved_rate >= method.promote_at) - int(solved_rate < method.demote_at)


def _settings(method: "Ladder | ADR", episodes: Episodes) -> Array:
    """Under which each episode's level was drawn, or NaN."""
    if len(episodes) and not episodes.judged:
        raise DredError(
            f"{method.name} goes by the share of episodes that are solved, and nothing says what "
            "a success is: give solved_at=, or report solved="
        )
    return np.full(len(episodes), np.nan) if episodes.drawn_under is None else episodes.drawn_under


def _difficulty(context: Context, by: str) -> Array:
    """Of each training level, from the feature `by`, or else from the column of that name."""
    levels, features = context.train_levels, context.level_features
    assert isinstance(features, Features)
    known = features(levels[:1])
    columns = (features if by in known else Features(features.space, [by]))(levels)
    if (column := columns.get(by)) is None:
        names = [name for name in known if "#" not in name]
        raise DredError(
            f"the levels have no {by} for dred.methods.Ladder(by=...) to go by"
            + (suggestion(by, names) if names else "")
        )
    if column.dtype == object and by in features.orders:
        ranks = {category: rank for rank, category in enumerate(features.orders[by])}
        column = np.array([ranks.get(category, np.nan) for category in column])
    try:
        difficulty = np.asarray(column, float)
    except (TypeError, ValueError):
        difficulty = np.array(np.nan)
    if not np.isfinite(difficulty).all():
        raise DredError(
            f"a ladder needs a number for each level in {by}, or an ordered categorical"
        )
    return difficulty


class LadderTeacher:
    """Draws uniformly from the levels up to a limit of difficulty."""

    needs: frozenset[str] = frozenset()

    def __init__(self, method: "Ladder", context: Context):
        self.method, self.rng = method, context.rng()
        self.sign = 1 if method.easiest == "lowest" else -1
        self.levels = context.train_levels.with_info(origin="dataset", depth=0)
        difficulty = self.sign * _difficulty(context, method.by)
        self._order = np.argsort(difficulty, kind="stable")
        self._sorted, self._index = difficulty[self._order], IdIndex(self.levels.ids[self._order])
        shares = np.arange(1, method.rungs + 1) / method.rungs
        self._limits = np.unique(np.quantile(difficulty, shares, method="inverted_cdf"))
        self.limit, self.played, self.solved = float(self._limits[0]), 0, 0

    @property
    def _open(self) -> int:
        return max(1, int(self._sorted.searchsorted(self.limit, "right")))

    def _take(self, ranks: Array) -> Levels:
        return self.levels[self._order[ranks]].with_info(drawn_under=self.limit)

    def ask(self, progress: float) -> Lesson:
        return Lesson()

    def draw(self, n: int) -> Levels:
        return self._take(self.rng.integers(self._open, size=n))

    def queue(self, rng: np.random.Generator) -> Levels:
        """For a distinct batch: those within the limit in any order, and then the next easiest."""
        beyond = np.arange(self._open, len(self.levels))
        return self._take(np.concatenate([rng.permutation(self._open), beyond]))

    def tell(self, episodes: Episodes) -> Stats:
        """Results that were drawn under another limit say nothing of this one."""
        limits = _settings(self.method, episodes)
        is_within = self._index.find(episodes.level_ids) < self._open
        counted = is_within & (np.isnan(limits) | (limits == self.limit))
        self.played += int(counted.sum())
        self.solved += int(episodes.solved[counted].sum())
        if self.played >= self.method.episodes:
            rung = self._limits.searchsorted(self.limit)
            rung += _verdict(self.method, self.solved / self.played)
            self.limit = float(self._limits[np.clip(rung, 0, len(self._limits) - 1)])
            self.played = self.solved = 0
        return {"ladder_limit": self.sign * self.limit}

    def distribution(self) -> tuple[Levels, Array]:
        chances = np.zeros(len(self.levels))
        chances[self._order[: self._open]] = 1 / self._open
        return self.levels, chances

    def state_dict(self) -> State:
        counts = {"limit": self.limit, "played": self.played, "solved": self.solved}
        return counts | {"rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: State) -> None:
        self.limit, self.played, self.solved = state["limit"], state["played"], state["solved"]
        self.rng.bit_generator.state = state["rng"]


class ADRTeacher:
    """Draws uniformly from a box, each side of which moves by itself."""

    needs: frozenset[str] = frozenset()

    def __init__(self, method: "ADR", context: Context):
        self.method, self.rng = method, context.rng()
        self.space = require(context.domain, Scaled, "adr")
        self.start = self.space.to_unit(self.space.usual_level(method.start or {}))[0]
        self.box = np.where(self.space.ordered, self.start, [[0.0], [1.0]])
        """[2, axes], in the unit cube. Categories and switches are always all in it."""
        self.played, self.solved = np.zeros((2, self.box.size))

    @property
    def _side_settings(self) -> Array:
        """[sides]: a number that tells each side, and where it now is."""
        return 2 * np.arange(self.box.size) + self.box.ravel()

    def ask(self, progress: float) -> Lesson:
        return Lesson()

    def _sample(self, n: int, rng: np.random.Generator) -> tuple[Levels, Array]:
        """And the side that each was put on, or -1."""
        (low, high), axes = self.box, self.box.shape[1]
        points = rng.uniform(low, high, (n, axes))
        sides = rng.integers(self.box.size, size=n)
        on_side = (rng.random(n) < self.method.boundary_share) & self.space.ordered[sides % axes]
        points[on_side, sides[on_side] % axes] = self.box.flat[sides[on_side]]
        levels = self.space.from_unit(points).with_info(origin="adr", depth=0)
        return levels, np.where(on_side, sides, -1)

    def draw(self, n: int) -> Levels:
        levels, sides = self._sample(n, self.rng)
        return levels.with_info(drawn_under=np.append(self._side_settings, -1)[sides])

    def tell(self, episodes: Episodes) -> Stats:
        """A result counts for its side only if that is still where the level was drawn."""
        distances = _settings(self.method, episodes)[:, None] - self._side_settings
        counted = np.abs(distances) < 1e-9  # a step out and one back may not add up exactly
        self.played += counted.sum(0)
        self.solved += counted[episodes.solved].sum(0)
        for due in np.flatnonzero(self.played >= self.method.episodes).tolist():
            outwards = _verdict(self.method, self.solved[due] / self.played[due])
            self.box.flat[due] += (
                self.method.step * outwards * (1 if due >= len(self.start) else -1)
            )
            self.played[due] = self.solved[due] = 0
        self.box = np.stack([self.box[0].clip(0, self.start), self.box[1].clip(self.start, 1)])
        return {"adr_width": float(np.ptp(self.box, 0).mean())}

    def distribution(self) -> tuple[Levels, Array]:
        return self._sample(_SAMPLE, np.random.default_rng(0))[0], np.full(_SAMPLE, 1 / _SAMPLE)

    def state_dict(self) -> State:
        arrays = {name: getattr(self, name).copy() for name in ("box", "played", "solved")}
        return arrays | {"rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: State) -> None:
        for name in ("box", "played", "solved"):
            setattr(self, name, state[name].copy())
        self.rng.bit_generator.state = state["rng"]
