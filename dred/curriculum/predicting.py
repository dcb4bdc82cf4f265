"""The success model: from a level's features to how the student of today does there."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from dred.core.levels import Levels
from dred.support.types import Array

LevelFeatures = Callable[[Levels], dict[str, Array]]
_STUDIED, _MOST_CATEGORIES, _MISSING = 1024, 32, -1e9
_TREES, _SPLIT, _MOST_TRIED = 12, 16, 24


class Encoder:
    """Gives [n, width] float32. The `examples` decide the columns: one for each usual category.

    The last column counts the others in which a level lacks the most common value. That shows
    trees, which are poor at sums, how far a board or a set of switches is from the usual one.
    """

    def __init__(self, features: LevelFeatures, examples: Levels):
        self.features = features
        rows = np.linspace(0, len(examples) - 1, min(len(examples), _STUDIED)).astype(int)
        columns = features(examples[rows])
        self.categories = {
            name: _commonest(column, _MOST_CATEGORIES) if column.dtype == object else None
            for name, column in columns.items()
        }
        numbers = self._numbers(columns, len(rows))
        # Trees take values within 1e-7 for equal, so each column gets a unit that suits it.
        least, most = (
            np.fmin.reduce(numbers, initial=np.inf),
            np.fmax.reduce(numbers, initial=-np.inf),
        )
        self.origins = np.where(most > least, least, 0)
        self.units = np.where(most > least, most - least, 1)
        plain = self._plain(columns, len(rows))
        self.usual = np.array([_commonest(column, 1)[0] for column in plain.T], np.float32)

    def _numbers(self, columns: dict[str, Array], n: int) -> Array:
        found = []
        for name, categories in self.categories.items():
            column = columns.get(name)
            if categories is not None:
                column = np.full(n, "", object) if column is None else column
                found += [column == category for category in categories]
            else:
                found.append(
                    np.full(n, np.nan) if column is None or column.dtype == object else column
                )
        return np.array(found, np.float64).reshape(len(found), n).T.clip(-1e300, 1e300)

    def _plain(self, columns: dict[str, Array], n: int) -> Array:
        numbers = ((self._numbers(columns, n) - self.origins) / self.units).clip(-1e30, 1e30)
        return np.where(np.isnan(numbers), _MISSING, numbers).astype(np.float32)

    def __call__(self, levels: Levels) -> Array:
        plain = self._plain(self.features(levels), len(levels))
        unusual = (plain != self.usual).sum(1, dtype=np.float32)
        return np.ascontiguousarray(np.column_stack([plain, unusual]))


def _commonest(column: Array, count: int) -> Array:
    values, counts = np.unique(column, return_counts=True)
    return values[np.argsort(-counts, kind="stable")[:count]]


class Forest(NamedTuple):
    """Gives [levels, targets] from their features. With a `trust` of 0, that is always the `mean`.

    It reads only some `columns`. A tree is scikit-learn's, and what each of its nodes adds.
    """

    mean: Array
    trust: float = 0.0
    columns: Array = np.zeros(0, int)
    trees: Sequence[tuple[Any, Array]] = ()

    def __call__(self, features: Array) -> Array:
        features = np.ascontiguousarray(features[:, self.columns])
        values = np.tile(self.mean, (len(features), 1))
        for tree, nodes in self.trees:
            values += nodes.take(tree.apply(features), 0)
        return values


def by_level(ids: Array, features: Array, results: Array) -> tuple[Array, Array]:
    """Each level's features and mean results, in the order of the ids.

    A level with many rows would be learned by heart, and make a model seem to predict.
    """
    _, first, which, visits = np.unique(ids, True, True, True)
    sums = np.column_stack([np.bincount(which, column) for column in results.T])
    return features[first], sums / visits[:, None]


def fit_forest(known: Array, targets: Array, rng: np.random.Generator) -> Forest:
    """Fit extremely randomised trees to `known` [n, width] and `targets` [n, k].

    Each tree sees half of the results, and is checked on the other half. Trust is full where some
    target's correlation with those guesses is four standard errors, and none below two.
    """
    n, mean = len(known), targets.mean(0)
    varying = np.flatnonzero(np.ptp(known, 0) > 0)
    if n < 2 * _SPLIT or not len(varying) or not np.ptp(targets, 0).any():
        return Forest(mean)
    from sklearn import config_context  # which is slow to load, and not needed for a first level
    from sklearn.tree import ExtraTreeRegressor

    # Uncorrelated and of one scale, the targets count alike, though one is a square of the other.
    targets, scales, axes = np.linalg.svd(targets - mean, full_matrices=False)
    kept = scales > 1e-12 * scales[0]
    targets, back = targets[:, kept] * np.sqrt(n), (scales[:, None] * axes)[kept] / np.sqrt(n)
    known = np.ascontiguousarray(known[:, varying])
    # With a least size of leaves, one unlucky split would end a branch, however large.
    settings = {"min_samples_split": _SPLIT, "max_features": min(len(varying), _MOST_TRIED)}
    seeds = np.random.RandomState(rng.integers(2**32))
    trees, guesses = [], np.zeros(targets.shape)
    for _ in range(_TREES // 2):
        halves = np.array_split(rng.permutation(n), 2)
        for seen, unseen in (halves, halves[::-1]):
            tree = ExtraTreeRegressor(random_state=seeds, **settings)
            with config_context(skip_parameter_validation=True):  # a tenth of a fit's time
                leaves = tree.fit(known[seen], targets[seen], check_input=False).tree_.value[..., 0]
            guesses[unseen] += leaves[tree.tree_.apply(known[unseen])]
            trees.append((tree.tree_, leaves @ back / _TREES))
    errors = (guesses * targets).sum(0) / (guesses.std(0) * np.sqrt(n) + 1e-12)
    trust = float(np.clip(errors.max() / 2 - 1, 0, 1))
    return Forest(mean, trust, varying, [(tree, trust * nodes) for tree, nodes in trees])


def blended(guesses: Array, own: Array, visits: Array, trust: float) -> Array:
    """With each level's `own` mean over its `visits`. A guess counts as one visit, or two."""
    return guesses + visits / (visits + 1 + trust) * (own - guesses)
