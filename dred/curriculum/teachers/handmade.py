"""The curricula that people write by hand: a ladder, and automatic domain randomisation."""

from typing import TYPE_CHECKING

import numpy as np

from dred.core.context import Context
from dred.core.episodes import Episodes
from dred.core.levels import IdIndex, Levels
from dred.core.protocols import Lesson, require
from dred.core.spaces import Branched, Scaled
from dred.curriculum.table import LevelTable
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


def _check_judged(method: "Ladder | ADR", episodes: Episodes) -> None:
    if len(episodes) and not episodes.judged:
        raise DredError(
            f"{method.name} goes by the share of episodes that are solved, and nothing says what "
            "a success is: give solved_at=, or report solved="
        )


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
        self.limit = float(self._limits[0])
        self.played, self.solved = np.zeros((2, 2))
        """Under this limit: on the lower rungs, and on the top one."""

    @property
    def _open(self) -> int:
        return max(1, int(self._sorted.searchsorted(self.limit, "right")))

    def ask(self, progress: float) -> Lesson:
        return Lesson()

    def draw(self, n: int) -> Levels:
        return self.levels[self._order[self.rng.integers(self._open, size=n)]]

    def queue(self, rng: np.random.Generator) -> Levels:
        """For a distinct batch: those within the limit in any order, and then the next easiest."""
        beyond = np.arange(self._open, len(self.levels))
        return self.levels[self._order[np.concatenate([rng.permutation(self._open), beyond])]]

    def tell(self, episodes: Episodes) -> Stats:
        """A result on a lower rung may be of a level that was drawn under a lower limit.

        So those count only once results on the top rung come in, and by their share of the draws.
        """
        _check_judged(self.method, episodes)
        lower = self._limits[self._limits < self.limit]
        below = self._sorted.searchsorted(lower[-1], "right") if len(lower) else 0
        ranks = self._index.find(episodes.level_ids)
        is_top = (ranks >= below) & (ranks < self._open)
        counted = np.stack([(ranks < below) & bool(self.played[1] or is_top.any()), is_top])
        self.played += counted.sum(1)
        self.solved += counted[:, episodes.solved].sum(1)
        shares, wanted = np.array([below, self._open - below]) / self._open, self.method.episodes
        if self.played.sum() >= wanted and (self.played >= shares * wanted / 4).all():
            verdict = _verdict(self.method, shares @ (self.solved / np.maximum(self.played, 1)))
            others = self._limits[np.sign(self._limits - self.limit) == verdict][:: verdict or 1]
            self.limit = float(others[0]) if len(others) else self.limit
            self.played, self.solved = np.zeros((2, 2))
        return {"ladder_limit": self.sign * self.limit}

    def distribution(self) -> tuple[Levels, Array]:
        chances = np.zeros(len(self.levels))
        chances[self._order[: self._open]] = 1 / self._open
        return self.levels, chances

    def state_dict(self) -> State:
        counts = {"limit": self.limit, "played": self.played.copy(), "solved": self.solved.copy()}
        return counts | {"rng": self.rng.bit_generator.state, "by": [self.method.by, self.sign]}

    def load_state_dict(self, state: State) -> None:
        if state["by"] != [self.method.by, self.sign]:
            raise DredError(f"that is the state of another ladder, by {state['by'][0]}")
        self.limit, self.rng.bit_generator.state = state["limit"], state["rng"]
        self.limit = float(self._sorted[self._open - 1])  # its levels may have been removed
        self.played, self.solved = state["played"].copy(), state["solved"].copy()


class ADRTeacher:
    """Draws uniformly from a box, each side of which moves by itself.

    A side of a branch's parameter is tried, and judged, only on levels of that branch.
    """

    needs: frozenset[str] = frozenset()

    def __init__(self, method: "ADR", context: Context, table: LevelTable):
        self.method, self.rng = method, context.rng()
        self.table, self.data = table, context.train_levels
        self.space = require(context.domain, Scaled, "adr")
        self._branched = self.space if isinstance(self.space, Branched) else None
        self._cube = self._branched.unbranched() if self._branched else self.space
        self.start = self._cube.to_unit(self._cube.usual_level(method.start or {}))[0]
        self.box = np.where(self.space.ordered, self.start, [[0.0], [1.0]])
        """[2, axes], in the unit cube. Categories and switches are always all in it."""
        self.played, self.solved = np.zeros((2, self.box.size))

    def ask(self, progress: float) -> Lesson:
        return Lesson()

    def _has(self, levels: Levels) -> Array:
        """[levels, axes]."""
        if not (self._branched and len(levels)):
            return np.ones((len(levels), len(self.start)), bool)
        return ~np.isnan(self._branched.blanked(levels.data))

    def _sample(self, n: int, rng: np.random.Generator) -> Levels:
        (low, high), axes = self.box, self.box.shape[1]
        points = rng.uniform(low, high, (n, axes))
        own = np.tile(self._has(self.space.from_unit(points)), 2)
        sides = (own.cumsum(1) > rng.integers(own.sum(1))[:, None]).argmax(1)
        on_side = (rng.random(n) < self.method.boundary_share) & self.space.ordered[sides % axes]
        points[on_side, sides[on_side] % axes] = self.box.flat[sides[on_side]]
        return self.space.from_unit(points).with_info(origin="adr", depth=0)

    def draw(self, n: int) -> Levels:
        return self._sample(n, self.rng)

    def tell(self, episodes: Episodes) -> Stats:
        """A result counts for each side that its level lies on, where that side now is."""
        _check_judged(self.method, episodes)
        points = np.full((len(episodes), len(self.start)), np.nan)
        made, is_made = self.table.levels(episodes.level_ids)
        rows = self.table.data.find(episodes.level_ids)
        for chosen, levels in ((is_made, made), (rows >= 0, self.data[rows[rows >= 0]])):
            points[chosen] = np.where(self._has(levels), self.space.to_unit(levels), np.nan)
        sides = self._cube.to_unit(self._cube.from_unit(self.box))
        counted = (np.abs(points[:, None] - sides) < 1e-9) & self.space.ordered
        self.played += counted.sum(0).ravel()
        self.solved += counted[episodes.solved].sum(0).ravel()
        for due in np.flatnonzero(self.played >= self.method.episodes).tolist():
            outwards = _verdict(self.method, self.solved[due] / self.played[due])
            self.box.flat[due] += (
                self.method.step * outwards * (1 if due >= len(self.start) else -1)
            )
            self.played[due] = self.solved[due] = 0
        self.box = np.stack([self.box[0].clip(0, self.start), self.box[1].clip(self.start, 1)])
        return {"adr_width": float(np.ptp(self.box, 0).mean())}

    def distribution(self) -> tuple[Levels, Array]:
        return self._sample(_SAMPLE, np.random.default_rng(0)), np.full(_SAMPLE, 1 / _SAMPLE)

    @property
    def _ends(self) -> Levels:
        """The lowest and the highest level."""
        return self._cube.from_unit(np.zeros(self.box.shape) + np.array([[0], [1]]))

    def state_dict(self) -> State:
        arrays = {name: getattr(self, name).copy() for name in ("box", "played", "solved", "start")}
        scale = {"ends": self._ends.data, "units": self._cube.to_unit(self._ends)}
        return arrays | scale | {"rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: State) -> None:
        """Where the bounds have grown, the box and its start keep their values."""
        points = np.vstack([state["box"], state["start"]])
        then, now = state["units"], self._cube.to_unit(Levels.of(state["ends"]))
        for axis in np.flatnonzero((then != now).any(0) & self.space.ordered):
            points[:, axis] = np.interp(points[:, axis], then[:, axis], now[:, axis])
        self.box, self.start = points[:2], points[2]
        self.played, self.solved = state["played"].copy(), state["solved"].copy()
        self.rng.bit_generator.state = state["rng"]
