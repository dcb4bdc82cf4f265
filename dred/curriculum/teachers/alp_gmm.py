"""ALP-GMM (Portelas et al., 2019): levels from where the return is changing."""

import warnings

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from dred.core.episodes import Episodes
from dred.core.hooks import Constrained
from dred.core.levels import Levels
from dred.core.protocols import Bounded, Domain, Lesson, require
from dred.curriculum.teachers.cycles import Cycling
from dred.support.recent import Recent
from dred.support.types import Array, Count, Fraction, State, Stats

_UNSCORED = 6  # the first episodes, whose progress counts as 0
_HISTORY = 2**17  # episodes kept to find a nearest level among
_SAMPLE = 512


def absolute_progress(points: Array, returns: Array, known: int) -> Array:
    """For each row from `known` on: how far its return is from that of the nearest earlier row."""
    found = []
    for start in range(known, len(points), 1024):
        new = points[start : start + 1024]
        distances = np.where(np.tri(len(new), k=-1), cdist(new, new), np.inf)
        nearest = start + distances.argmin(1)
        if start:
            distance, row = KDTree(points[:start], balanced_tree=False).query(new)
            nearest = np.where(distance <= distances.min(1), row, nearest)
        found.append(np.abs(returns[start : start + 1024] - returns[nearest]))
    return np.concatenate(found) * (np.arange(known, len(points)) >= _UNSCORED)


class ALPGMMTeacher(Cycling):
    """Fits a Gaussian mixture to the last `fit_every` pairs of level and progress, that often.

    Levels are scaled to the unit cube, and returns by `returns`, or else by the range seen so far.
    A level is uniform with chance `random_share`, and otherwise from a Gaussian that is chosen in
    proportion to its mean progress.
    """

    needs: frozenset[str] = frozenset()

    def __init__(
        self,
        domain: Domain,
        rng: np.random.Generator,
        fit_every: Count = 250,
        most_gaussians: Count = 10,
        random_share: Fraction = 0.2,
        returns: tuple[float, float] | None = None,
    ):
        space, self.rng = require(domain, Bounded, "alp_gmm"), rng
        self.low, self.high = space.bounds
        self.rules = space if isinstance(space, Constrained) else None
        self.span = np.where(self.high > self.low, self.high - self.low, 1)
        self.fit_every, self.most_gaussians = fit_every, most_gaussians
        self.random_share, self.returns = random_share, returns
        self.drawn: Recent[Array] = Recent(_HISTORY)
        self.history = np.zeros((0, len(self.low) + 1))
        """A row for each episode: its level in the unit cube, then its return."""
        self.unfitted = 0
        self.means, self.roots = np.zeros((0, len(self.low) + 1)), np.zeros((0, 0, 0))

    def ask(self, progress: float) -> Lesson:
        return Lesson()

    def draw(self, n: int) -> Levels:
        levels = self._sample(n, self.rng)
        self.drawn.update(
            zip(levels.ids.tolist(), (levels.data - self.low) / self.span, strict=True)
        )
        return levels

    def _sample(self, n: int, rng: np.random.Generator) -> Levels:
        points = rng.random((n, len(self.low)))
        if len(self.means):
            progress = np.maximum(self.means[:, -1], 0) + 1e-12
            chosen = rng.choice(len(progress), n, p=progress / progress.sum())
            noise = rng.standard_normal((n, self.means.shape[1], 1))
            aimed = (self.means[chosen] + (self.roots[chosen] @ noise)[..., 0])[:, :-1]
            points = np.where(rng.random((n, 1)) < self.random_share, points, aimed)
        data = np.clip((self.low + points * self.span).astype(self.low.dtype), self.low, self.high)
        data = data if self.rules is None else self.rules.legal(data)
        return Levels.of(data, origin="alp_gmm", depth=0)

    def tell(self, episodes: Episodes) -> Stats:
        rows = [
            [*point, outcome]
            for level, outcome in zip(episodes.level_ids.tolist(), episodes.returns, strict=True)
            if (point := self.drawn.get(level)) is not None
        ]
        if rows:
            self.history = np.vstack([self.history, rows])[-_HISTORY:]
            self.unfitted += len(rows)
        if self.unfitted < max(self.fit_every, 2):
            return {}
        self.unfitted = 0
        return self._fit()

    def _fit(self) -> Stats:
        points, returns = self.history[:, :-1], self.history[:, -1]
        low, high = self.returns or (returns.min(), returns.max())
        first = max(0, len(points) - max(self.fit_every, 2))
        progress = absolute_progress(points, returns / (high - low or 1), first)
        rows = np.column_stack([points[first:], progress])
        sizes = range(2, max(2, min(self.most_gaussians, len(rows))) + 1)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            fits = [
                GaussianMixture(k, random_state=self.rng.integers(2**31)).fit(rows) for k in sizes
            ]
        best = min(fits, key=lambda fit: fit.aic(rows))
        self.means, self.roots = best.means_, np.linalg.cholesky(best.covariances_)
        return {"gaussians": len(self.means), "learning_progress": float(progress.mean())}

    def distribution(self) -> tuple[Levels, Array]:
        return self._sample(_SAMPLE, np.random.default_rng(0)), np.full(_SAMPLE, 1 / _SAMPLE)

    def state_dict(self) -> State:
        drawn = [
            [np.array(list(part), np.int64), np.array(list(part.values()))]
            for part in (self.drawn.older, self.drawn.newer)
        ]
        state = {name: getattr(self, name) for name in ("history", "unfitted", "means", "roots")}
        return state | {"rng": self.rng.bit_generator.state, "drawn": drawn}

    def load_state_dict(self, state: State) -> None:
        self.rng.bit_generator.state = state["rng"]
        for name in ("history", "unfitted", "means", "roots"):
            setattr(self, name, state[name])
        self.drawn.older, self.drawn.newer = (
            dict(zip(ids.tolist(), points, strict=True)) for ids, points in state["drawn"]
        )
