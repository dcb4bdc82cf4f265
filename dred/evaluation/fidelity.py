"""How well a generator's levels pass for real ones."""

import numpy as np
from scipy.stats import ks_2samp, rankdata

from dred.core.levels import Levels
from dred.core.protocols import Domain, Gridded
from dred.support.types import Array, Stats

MOST_LEVELS = 512
_LEAST_LEVELS = 30  # with fewer real levels, chance would decide the verdict
_LIMITS = {
    "marginals": (0.35, "a feature's distribution is off by {:.2f}"),
    "correlations": (0.5, "a correlation is off by {:.2f}"),
    "copies": (0.5, "{:.0%} of its levels are copies"),
    "classifier_auc": (0.9, "a classifier tells its levels from real ones with an AUC of {:.2f}"),
}


def _features(domain: Domain, levels: Levels) -> Array:
    """A level's metrics; for a grid also the share of each tile."""
    columns = [np.nan_to_num(column.astype(float)) for column in domain.metrics(levels).values()]
    if isinstance(domain, Gridded):
        interiors = domain.grid.unpadded(levels.data)
        columns += [(interiors == code).mean((1, 2)) for code in domain.grid.tiles.values()]
    return np.stack(columns, 1)


def _correlations(features: Array) -> Array:
    centred = features - features.mean(0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    return unit.T @ unit


def fidelity(domain: Domain, levels: Levels, real: Levels, training: Levels) -> Stats:
    """Measures of `levels` against `real` ones, and the share that copy `training` levels.

    They are the largest Kolmogorov-Smirnov distance and the largest change of a correlation over
    the features, and a random forest's out-of-bag AUC, which is 0.5 at best.
    """
    from sklearn.ensemble import RandomForestClassifier

    rng = np.random.default_rng(0)
    made, known = (
        _features(domain, s[rng.permutation(len(s))[:MOST_LEVELS]]) for s in (levels, real)
    )
    varied = (np.ptp(made, 0) > 0) & (np.ptp(known, 0) > 0)  # a constant has no correlations
    changes = _correlations(made[:, varied]) - _correlations(known[:, varied])
    found = {
        "marginals": float(ks_2samp(made, known, method="asymp").statistic.max()),
        "correlations": float(np.abs(changes).max(initial=0)),
        "copies": float(np.isin(levels.ids, training.ids).mean()),
    }
    if (n := min(len(made), len(known))) >= _LEAST_LEVELS:
        forest = RandomForestClassifier(50, min_samples_leaf=3, oob_score=True, random_state=0)
        forest.fit(np.vstack([made[:n], known[:n]]), np.arange(2 * n) < n)
        ranks = rankdata(forest.oob_decision_function_[:, 1])[:n]
        found["classifier_auc"] = float((ranks.mean() - (n + 1) / 2) / n)
    return found


def faults(domain: Domain, levels: Levels, real: Levels, training: Levels) -> list[str]:
    """What makes the generator of `levels` poor, in plain words."""
    if len(real) < _LEAST_LEVELS:
        return []
    found = fidelity(domain, levels, real, training)
    said = [
        text.format(found[name]) for name, (most, text) in _LIMITS.items() if found[name] > most
    ]
    made, known = (domain.metrics(each)["solvable"].mean() for each in (levels, real[:MOST_LEVELS]))
    return [f"only {made:.0%} of its levels are solvable"] * bool(made < known / 2) + said
