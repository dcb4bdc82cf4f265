"""The curricula that people write by hand: a ladder, and automatic domain randomisation."""

from typing import Any, Literal

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import IdIndex, Levels
from dred.core.protocols import Domain, Lesson, require
from dred.core.spaces import Scaled
from dred.curriculum.teachers.cycles import SelfPaced
from dred.spaces.features import Features
from dred.support.components import suggestion
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.recent import Recent
from dred.support.types import Array, Count, Fraction, State, Stats

_SAMPLE = 512


class _Graded(SelfPaced):
    """A teacher that moves on by the share of episodes that are solved."""

    promote_at: float
    demote_at: float
    _has_warned = False

    def _verdict(self, solved: float) -> int:
        return int(solved >= self.promote_at) - int(solved < self.demote_at)

    def _solved(self, episodes: Episodes) -> Array:
        if not (episodes.judged or self._has_warned or np.isin(episodes.returns, (0, 1)).all()):
            self._has_warned = True
            warn("any return above 0 counts as solved: give solved_at=, or report solved=")
        return episodes.solved


class LadderTeacher(_Graded):
    """Draws uniformly from the levels up to a limit of difficulty. See `methods.Ladder`."""

    def __init__(
        self,
        domain: Domain,
        train_levels: Levels,
        level_features: Features,
        rng: np.random.Generator,
        by: str = "difficulty",
        easiest: Literal["lowest", "highest"] = "lowest",
        rungs: Count = 100,
        episodes: Count = 128,
        promote_at: Fraction = 0.6,
        demote_at: Fraction = 0.2,
    ):
        self.domain, self.features, self.rng, self.by = domain, level_features, rng, by
        self.sign, self.rungs, self.episodes = 1 if easiest == "lowest" else -1, rungs, episodes
        self.promote_at, self.demote_at = promote_at, demote_at
        self.played = self.solved = 0
        if not len(train_levels):
            raise DredError("a ladder needs levels: give them, or choose adr")
        self.levels = train_levels[:0]
        self.add(train_levels)
        self.limit = float(self._limits[0])

    def _difficulty(self, levels: Levels) -> Array:
        """From the feature `by`, or else from the column of that name."""
        known, space = self.features(levels[:1]), self.features.space
        columns = (self.features if self.by in known else Features(space, [self.by]))(levels)
        if (column := columns.get(self.by)) is None:
            names = [name for name in known if "#" not in name]
            raise DredError(
                f"the levels have no {self.by} for dred.methods.Ladder(by=...) to go by"
                + (suggestion(self.by, names) if names else "")
            )
        try:
            difficulty = self.sign * np.asarray(column, float)
        except (TypeError, ValueError):
            difficulty = np.array(np.nan)
        if not np.isfinite(difficulty).all():
            raise DredError(f"a ladder needs a number for each level in {self.by}")
        return difficulty

    def add(self, levels: Levels) -> None:
        added = levels.with_info(origin="dataset", depth=0)
        self.levels = (
            Levels.concatenate([self.levels, added], fill=True) if len(self.levels) else added
        )
        difficulty = self._difficulty(self.levels)
        self._order = np.argsort(difficulty, kind="stable")
        self._sorted, self._index = difficulty[self._order], IdIndex(self.levels.ids[self._order])
        shares = np.arange(1, self.rungs + 1) / self.rungs
        self._limits = np.unique(np.quantile(difficulty, shares, method="inverted_cdf"))

    @property
    def _open(self) -> int:
        return max(1, int(self._sorted.searchsorted(self.limit, "right")))

    def ask(self, progress: float) -> Lesson:
        return Lesson()

    def draw(self, n: int) -> Levels:
        return self.levels[self._order[self.rng.integers(self._open, size=n)]]

    def queue(self, rng: np.random.Generator) -> Levels:
        """Those within the limit in any order, and then the next easiest."""
        within, beyond = np.split(self._order, [self._open])
        return self.levels[np.concatenate([rng.permutation(within), beyond])]

    def tell(self, episodes: Episodes) -> Stats:
        counted = self._index.find(episodes.level_ids) < self._open
        self.played += int(counted.sum())
        self.solved += int(self._solved(episodes)[counted].sum())
        if self.played >= self.episodes:
            rung = self._limits.searchsorted(self.limit)
            rung += self._verdict(self.solved / self.played)
            self.limit = float(self._limits[np.clip(rung, 0, len(self._limits) - 1)])
            self.played = self.solved = 0
        return {"ladder_limit": self.sign * self.limit}

    def distribution(self) -> tuple[Levels, Array]:
        chances = np.zeros(len(self.levels))
        chances[self._order[: self._open]] = 1 / self._open
        return self.levels, chances

    def state_dict(self) -> State:
        counts = {"limit": self.limit, "played": self.played, "solved": self.solved}
        return counts | {"rng": self.rng.bit_generator.state, "count": len(self.levels)}

    def load_state_dict(self, state: State) -> None:
        self.limit, self.played, self.solved = state["limit"], state["played"], state["solved"]
        self.rng.bit_generator.state = state["rng"]
        levels, self.levels = self.levels[: state["count"]], self.levels[:0]
        self.add(levels)


class ADRTeacher(_Graded):
    """Draws uniformly from a box, each side of which moves by itself. See `methods.ADR`."""

    def __init__(
        self,
        domain: Domain,
        rng: np.random.Generator,
        start: dict[str, Any] | None = None,
        step: Fraction = 0.05,
        episodes: Count = 16,
        boundary_share: Fraction = 0.5,
        promote_at: Fraction = 0.6,
        demote_at: Fraction = 0.2,
    ):
        self.space, self.rng = require(domain, Scaled, "adr"), rng
        self.step_size, self.episodes, self.boundary_share = step, episodes, boundary_share
        self.promote_at, self.demote_at = promote_at, demote_at
        self.start = self.space.to_unit(self.space.usual_level(start or {}))[0]
        self.box = np.where(self.space.ordered, self.start, [[0.0], [1.0]])
        """[2, axes], in the unit cube. Categories and switches are always all in it."""
        self.played, self.solved = np.zeros((2, self.box.size))
        self.sides: Recent[int] = Recent(2**15)
        """The side of the box that a level was put on, as a flat index."""

    def ask(self, progress: float) -> Lesson:
        return Lesson()

    def _sample(self, n: int, rng: np.random.Generator) -> tuple[Levels, Array]:
        (low, high), axes = self.box, self.box.shape[1]
        points = rng.uniform(low, high, (n, axes))
        sides = rng.integers(self.box.size, size=n)
        on_side = (rng.random(n) < self.boundary_share) & self.space.ordered[sides % axes]
        points[on_side, sides[on_side] % axes] = self.box.flat[sides[on_side]]
        levels = self.space.from_unit(points).with_info(origin="adr", depth=0)
        return levels, np.where(on_side, sides, -1)

    def draw(self, n: int) -> Levels:
        levels, sides = self._sample(n, self.rng)
        on_side = sides >= 0
        self.sides.update(zip(levels.ids[on_side].tolist(), sides[on_side].tolist(), strict=True))
        return levels

    def tell(self, episodes: Episodes) -> Stats:
        for level, solved in zip(episodes.level_ids.tolist(), self._solved(episodes), strict=True):
            if (side := self.sides.get(level)) is not None:
                self.played[side] += 1
                self.solved[side] += solved
        for due in np.flatnonzero(self.played >= self.episodes).tolist():
            outwards = self._verdict(self.solved[due] / self.played[due])
            self.box.flat[due] += self.step_size * outwards * (1 if due >= len(self.start) else -1)
            self.played[due] = self.solved[due] = 0
        self.box = np.stack([self.box[0].clip(0, self.start), self.box[1].clip(self.start, 1)])
        return {"adr_width": float(np.ptp(self.box, 0).mean())}

    def distribution(self) -> tuple[Levels, Array]:
        return self._sample(_SAMPLE, np.random.default_rng(0))[0], np.full(_SAMPLE, 1 / _SAMPLE)

    def state_dict(self) -> State:
        arrays = {name: getattr(self, name).copy() for name in ("box", "played", "solved")}
        parts = (self.sides.older, self.sides.newer)
        sides = [np.array(list(part.items()), np.int64).reshape(-1, 2) for part in parts]
        return arrays | {"rng": self.rng.bit_generator.state, "sides": sides}

    def load_state_dict(self, state: State) -> None:
        for name in ("box", "played", "solved"):
            setattr(self, name, state[name].copy())
        self.rng.bit_generator.state = state["rng"]
        self.sides.older, self.sides.newer = (dict(pairs.tolist()) for pairs in state["sides"])
