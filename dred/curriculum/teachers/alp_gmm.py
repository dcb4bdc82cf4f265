"""ALP-GMM (Portelas et al., 2019): levels from where the return is changing."""

import warnings
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Bounded, Domain, Lesson, require
from dred.core.spaces import blanked
from dred.curriculum.table import LevelTable
from dred.curriculum.teachers.generating import rewinding
from dred.support.types import Array, State, Stats

if TYPE_CHECKING:
    from dred.curriculum.methods import ALPGMM

_UNSCORED = 6  # the first episodes, whose progress counts as 0
_HISTORY = 2**14  # episodes kept to find a nearest level among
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


class ALPGMMTeacher:
    """Fits a Gaussian mixture to the last `fit_every` pairs of level and progress, that often.

    Levels are scaled to the unit cube, and returns by `returns`, or else by the range seen so far.
    A level is uniform with chance `random_share`, and otherwise from a Gaussian that is chosen in
    proportion to its mean progress. A parameter that a level lacks counts as in the middle.
    """

    needs: frozenset[str] = frozenset()

    def __init__(
        self, method: "ALPGMM", domain: Domain, rng: np.random.Generator, table: LevelTable
    ):
        self.method, self.table = method, table
        space, self.rng = require(domain, Bounded, "alp_gmm"), rng
        self.space, (self.low, self.high) = space, space.bounds
        self.legal = getattr(space, "legal", None)
        self.span = np.where(self.high > self.low, self.high - self.low, 1)
        self.history = np.zeros((0, len(self.low) + 1))
        """A row for each episode: its level in the unit cube, then its return."""
        self.unfitted = 0
        self.means, self.roots = np.zeros((0, len(self.low) + 1)), np.zeros((0, 0, 0))

    def ask(self, progress: float) -> Lesson:
        return Lesson()

    def draw(self, n: int) -> Levels:
        return self._sample(n, self.rng)

    def _sample(self, n: int, rng: np.random.Generator) -> Levels:
        points = rng.random((n, len(self.low)))
        if len(self.means):
            progress = np.maximum(self.means[:, -1], 0) + 1e-12
            chosen = rng.choice(len(progress), n, p=progress / progress.sum())
            noise = rng.standard_normal((n, self.means.shape[1], 1))
            aimed = (self.means[chosen] + (self.roots[chosen] @ noise)[..., 0])[:, :-1]
            points = np.where(rng.random((n, 1)) < self.method.random_share, points, aimed)
        data = np.clip((self.low + points * self.span).astype(self.low.dtype), self.low, self.high)
        data = data if self.legal is None else self.legal(data)
        return Levels.of(data, origin="alp_gmm", depth=0)

    def tell(self, episodes: Episodes) -> Stats:
        levels, is_known = self.table.levels(episodes.level_ids)
        data = blanked(self.space, levels.data.reshape(len(levels), len(self.low)))
        points = np.nan_to_num((data - self.low) / self.span, nan=0.5)
        rows = np.column_stack([points, episodes.returns[is_known]])
        history, unfitted = np.vstack([self.history, rows])[-_HISTORY:], self.unfitted + len(rows)
        if unfitted < max(self.method.fit_every, 2):
            self.history, self.unfitted = history, unfitted
            return {}
        with rewinding(self.rng):
            self.means, self.roots, progress = self._fitted(history)
        self.history, self.unfitted = history, 0
        return {"gaussians": len(self.means), "learning_progress": progress}

    def _fitted(self, history: Array) -> tuple[Array, Array, float]:
        """The Gaussians' means and the roots of their covariances, and the mean progress."""
        points, returns = history[:, :-1], history[:, -1]
        low, high = self.method.returns or (returns.min(), returns.max())
        first = max(0, len(points) - max(self.method.fit_every, 2))
        progress = absolute_progress(points, returns / (high - low or 1), first)
        rows = np.column_stack([points[first:], progress])
        sizes = range(2, max(2, min(self.method.most_gaussians, len(rows))) + 1)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            fits = [
                GaussianMixture(k, random_state=self.rng.integers(2**31)).fit(rows) for k in sizes
            ]
        best = min(fits, key=lambda fit: fit.aic(rows))
        return best.means_, np.linalg.cholesky(best.covariances_), float(progress.mean())

    def distribution(self) -> tuple[Levels, Array]:
        return self._sample(_SAMPLE, np.random.default_rng(0)), np.full(_SAMPLE, 1 / _SAMPLE)

    def state_dict(self) -> State:
        state = {name: getattr(self, name) for name in ("history", "unfitted", "means", "roots")}
        return state | {"low": self.low, "span": self.span, "rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: State) -> None:
        """Where the bounds have grown, its levels and Gaussians keep their values."""
        # The last column is a return, or its progress.
        scale = np.append(state["span"] / self.span, 1)
        shift = np.append((state["low"] - self.low) / self.span, 0)
        self.history, self.means = (state[name] * scale + shift for name in ("history", "means"))
        self.roots = state["roots"] * scale[:, None] if len(self.means) else state["roots"]
        self.unfitted, self.rng.bit_generator.state = state["unfitted"], state["rng"]
