"""A Gaussian mixture for levels that are rows of a table."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import ndtr, ndtri

from dred.core.levels import Levels
from dred.support.errors import DredError
from dred.support.types import Array, State

QUANTILES = 1024
_MOST_ROWS, _CALIBRATION, _MOST_REPEATED = 20_000, 50_000, 12
_LEAST_GROUP, _MOST_GROUPS = 8, 32


def _pick(shares: Array, z: Array) -> Array:
    """The option that each standard normal number falls on."""
    return np.searchsorted(np.cumsum(shares)[:-1], ndtr(z))


def _middles(shares: Array) -> Array:
    """A standard normal number that picks each option."""
    return ndtri(np.cumsum(shares) - shares / 2)


@dataclass
class Mixture:
    """Gaussians with full covariances, as many as BIC chooses, on the standardised columns.

    They keep means and correlations. Each sampled column then goes through the quantiles of the
    data's, which keeps its skew, its peaks and its range. A column of whole numbers stays whole,
    and one of a few repeated values takes only those.

    A latent vector is a row's place in its Gaussian, then a number that chooses that one.

    Attributes:
        weights, means, roots: [gaussians], [gaussians, width] and the covariances' Cholesky roots.
        sampled, observed: [QUANTILES, width], of the Gaussians' columns and of the data's.
        whole, categorical: [width] switches.
    """

    weights: Array
    means: Array
    roots: Array
    sampled: Array
    observed: Array
    whole: Array
    categorical: Array

    @classmethod
    def fit(cls, rows: Array, log: Array, rng: np.random.Generator, most: int) -> Mixture:
        """Columns that are `log` [width] are modelled by their logarithms."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        data = rng.permutation(rows)[:_MOST_ROWS].astype(np.float64)
        data = data.repeat(2, 0) if len(data) == 1 else data  # scikit-learn fits no single row
        warped, latent = _warp(data, log), data.shape[1] + 1
        scaled = (warped - warped.mean(0)) / np.where(np.ptp(warped, 0) > 0, warped.std(0), 1)
        # With fewer rows than this for each, a Gaussian would settle on a few of them.
        most = min(most, max(1, len(data) // (5 * latent)))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            fits = [
                GaussianMixture(k, reg_covar=1e-3, random_state=rng.integers(2**31)).fit(scaled)
                for k in range(1, most + 1)
            ]
        best, shares = min(fits, key=lambda fit: fit.bic(scaled)), np.linspace(0, 1, QUANTILES)
        distinct = np.array([len(np.unique(column)) for column in data.T])
        categorical = distinct <= min(_MOST_REPEATED, len(data) // 4)
        slopes = np.quantile(warped, shares, 0, method="hazen")
        slopes[:, log] = np.exp(slopes[:, log]).clip(data.min(0)[log], data.max(0)[log])
        observed = np.where(
            categorical, np.quantile(data, shares, 0, method="inverted_cdf"), slopes
        )
        gaussians = best.weights_, best.means_, np.linalg.cholesky(best.covariances_)
        whole = np.asarray(~(data % 1).any(0))
        mixture = cls(*gaussians, np.zeros(0), observed, whole, categorical)
        drawn = mixture._mixed(rng.standard_normal((_CALIBRATION, latent)))
        mixture.sampled = np.quantile(drawn, shares, 0)
        return mixture

    @property
    def latent(self) -> int:
        return len(self.whole) + 1

    def _mixed(self, z: Array) -> Array:
        chosen = _pick(self.weights, z[:, -1])
        return self.means[chosen] + (self.roots[chosen] @ z[:, :-1, None])[..., 0]

    def decode(self, z: Array) -> Array:
        """Rows [n, width] from standard normal `z` [n, latent]."""
        rows, ranks = self._mixed(z), np.arange(QUANTILES)
        for column, sampled in enumerate(self.sampled.T):
            places = np.interp(rows[:, column], sampled, ranks)
            places = np.rint(places) if self.categorical[column] else places
            rows[:, column] = np.interp(places, ranks, self.observed[:, column])
        return np.where(self.whole, np.rint(rows), rows)

    def encode(self, rows: Array) -> Array:
        pairs = zip(rows.T, self.observed.T, self.sampled.T, strict=True)
        mixed = np.stack([np.interp(*columns) for columns in pairs], 1)
        places = np.linalg.solve(self.roots, (mixed[:, None] - self.means)[..., None])[..., 0]
        fit = np.log(self.weights) - np.linalg.slogdet(self.roots)[1] - (places**2).sum(2) / 2
        chosen = fit.argmax(1)
        choice = _middles(self.weights)[chosen]
        return np.column_stack([places[np.arange(len(rows)), chosen], choice])

    def arrays(self) -> dict[str, Array]:
        return dict(vars(self))

    @classmethod
    def of(cls, arrays: Mapping[str, Array], prefix: str = "") -> Mixture:
        return cls(*(arrays[prefix + field.name] for field in fields(cls)))


@dataclass
class GroupedMixture:
    """For rows with categories: each common combination of them has a `Mixture` of its numbers.

    The rarer combinations share one, and a row drawn from it takes the categories of the nearest
    of them. So only combinations that the data has are made. A latent vector is a `Mixture`'s,
    then a number that chooses the group.

    A row has NaN for the parameters of other branches. Rows share a group only if they lack the
    same ones, and its mixture is of the rest.

    Attributes:
        rows, groups: the data [n, width], and the group [n] of each row.
        ordered, log: [width]: which columns are numbers, and which of those are logarithmic.
    """

    rows: Array
    groups: Array
    ordered: Array
    log: Array
    mixtures: dict[int, Mixture]

    @classmethod
    def fit(
        cls, rows: Array, ordered: Array, log: Array, rng: np.random.Generator, most: int
    ) -> GroupedMixture:
        rows = rng.permutation(rows)[:_MOST_ROWS].astype(np.float64)
        _, groups, sizes = np.unique(
            _categories(rows, ordered), axis=0, return_inverse=True, return_counts=True
        )
        groups = groups.ravel()
        if not ordered.any():
            return cls(rows, groups, ordered, log, {})
        is_large = np.argsort(np.argsort(-sizes, kind="stable")) < _MOST_GROUPS
        is_common = (is_large & (sizes >= _LEAST_GROUP))[groups]
        branches = np.unique(np.isnan(rows), axis=0, return_inverse=True)[1].ravel()
        groups = np.unique(np.where(is_common, groups, -1 - branches), return_inverse=True)[1]
        mixtures = {}
        for group in range(groups.max() + 1):
            known = rows[groups == group]
            if (own := ordered & ~np.isnan(known[0])).any():
                mixtures[group] = Mixture.fit(known[:, own], log[own], rng, most)
        return cls(rows, groups, ordered, log, mixtures)

    @property
    def latent(self) -> int:
        return int(self.ordered.sum()) + 2

    @property
    def _shares(self) -> Array:
        return np.bincount(self.groups) / len(self.groups)

    def decode(self, z: Array) -> Array:
        chosen, made = _pick(self._shares, z[:, -1]), np.zeros((len(z), len(self.ordered)))
        for group in np.unique(chosen):
            slots, known = np.flatnonzero(chosen == group), self.rows[self.groups == group]
            made[slots] = known[0]
            if mixture := self.mixtures.get(group):
                own = self._numbers(group)
                numbers = mixture.decode(z[slots, -1 - mixture.latent : -1])
                if np.ptp(_categories(known, self.ordered), 0).any():
                    nearest = self._nearest(numbers, known[:, own], self.log[own], z[slots, -1])
                    made[slots] = known[nearest]
                made[np.ix_(slots, own)] = numbers
        return made

    def _numbers(self, group: int) -> Array:
        """[width]: the columns that a group's mixture is of."""
        return self.ordered & ~np.isnan(self.rows[(self.groups == group).argmax()])

    @staticmethod
    def _nearest(numbers: Array, known: Array, log: Array, z: Array) -> Array:
        """The row of `known` nearest to each of `numbers`. `z` [n] settles ties."""
        from scipy.spatial import KDTree

        points, places = np.unique(known, axis=0, return_inverse=True)
        points, places = _warp(points, log), places.ravel()
        scale = np.where(np.ptp(points, 0) > 0, points.std(0), 1)
        found = KDTree(points / scale).query(_warp(numbers, log) / scale)[1]
        counts, luck = np.bincount(places), ndtr(z.astype(np.float64)) * 1e5 % 1
        among = (np.cumsum(counts) - counts)[found] + (luck * counts[found]).astype(int)
        return np.argsort(places, kind="stable")[among]

    def encode(self, rows: Array) -> Array:
        known = map(tuple, _categories(self.rows, self.ordered).tolist())
        group_of = dict(zip(known, self.groups.tolist(), strict=True))
        given = map(tuple, _categories(rows, self.ordered).tolist())
        chosen = np.array([group_of.get(row, 0) for row in given])
        z = np.zeros((len(rows), self.latent))
        z[:, -1] = _middles(self._shares)[chosen]
        for group in self.mixtures.keys() & set(chosen.tolist()):
            slots, mixture = chosen == group, self.mixtures[group]
            numbers = np.nan_to_num(rows[slots][:, self._numbers(group)])
            z[slots, -1 - mixture.latent : -1] = mixture.encode(numbers)
        return z

    def arrays(self) -> dict[str, Array]:
        own = {name: held for name, held in vars(self).items() if name != "mixtures"}
        if (lacks := np.isnan(self.rows)).any():  # in a file, NaN is a sign of damage
            own |= {"rows": np.nan_to_num(self.rows), "lacks": lacks}
        parts = self.mixtures.items()
        return own | {f"{i}.{name}": held for i, m in parts for name, held in m.arrays().items()}

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> GroupedMixture:
        groups = (int(name.split(".")[0]) for name in arrays if name.endswith(".weights"))
        mixtures = {group: Mixture.of(arrays, f"{group}.") for group in sorted(groups)}
        rows = np.where(arrays.get("lacks", False), np.nan, arrays["rows"])
        return cls(rows, arrays["groups"], arrays["ordered"], arrays["log"], mixtures)


def _categories(rows: Array, ordered: Array) -> Array:
    return np.nan_to_num(rows[:, ~ordered], nan=-1)


def _warp(rows: Array, log: Array) -> Array:
    warped = rows.copy()
    warped[:, log] = np.log(rows[:, log])
    return warped


def fit_mixture(
    rows: Array, ordered: Array, log: Array, rng: np.random.Generator, most_gaussians: int = 10
) -> Mixture | GroupedMixture:
    """A model of `rows` [n, width], whose columns are categories where not `ordered` [width]."""
    if not len(rows):
        raise DredError("a generator needs at least one training level to learn from")
    if ordered.all():
        return Mixture.fit(rows, log, rng, most_gaussians)
    return GroupedMixture.fit(rows, ordered, log, rng, most_gaussians)


@dataclass
class MixtureGenerator:
    """Draws from a mixture of so many `rows`. `legal` gives the nearest levels to [n, width]."""

    mixture: Mixture | GroupedMixture
    legal: Callable[[Array], Array]
    rows: int

    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        z = rng.standard_normal((n, self.mixture.latent), np.float32)
        return Levels.of(self.legal(self.mixture.decode(z)), origin="vae", depth=0)

    def state_dict(self) -> State:
        return {"rows": self.rows, "mixture": self.mixture.arrays()}

    def load_state_dict(self, state: State) -> None:
        """A mixture of fewer rows is left out, so that added ones reach the generator."""
        if state["rows"] == self.rows:
            arrays = state["mixture"]
            self.mixture = GroupedMixture.of(arrays) if "groups" in arrays else Mixture.of(arrays)
