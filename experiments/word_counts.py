"""A baseline for the judges: logistic regression on word counts crossed with action frequencies.

python -m experiments.word_counts docs/results/judges.csv instructions.csv

It has the games that `dred fit_reward` has by default, for training, validation and test.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import default_rng
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from dred.instructions.clips import NOTHING, Clips, read_clips, split_by_game, without
from dred.instructions.features import counts
from dred.instructions.fitting import pairs
from dred.support.types import Array
from experiments.judges import DRAWS
from experiments.rows import add_row

_STRENGTHS = (0.1, 1.0, 10.0)  # scikit-learn's C
_TRAINING_DRAWS = 5

Scorer = Callable[[Clips], Array]


def roots(clips: Clips, kinds: int) -> Array:
    """[rows, kinds]: the square root of each action's share of a clip."""
    taken = counts(clips.actions, kinds)
    return np.sqrt(taken / taken.sum(1, keepdims=True))


def fit(train: Clips, kinds: int, strength: float) -> Scorer:
    words, usual = CountVectorizer().fit(train.sentences), roots(train, kinds).mean(0)

    def crossed(clips: Clips) -> sparse.csr_matrix:
        said = sparse.hstack([words.transform(clips.sentences), np.ones((len(clips), 1))], "csr")
        taken = roots(clips, kinds) - usual
        return sparse.hstack([said.multiply(column[:, None]) for column in taken.T], "csr")

    repeated = train[np.tile(np.arange(len(train)), _TRAINING_DRAWS)]
    examples, fits = pairs(repeated, default_rng(0))
    model = LogisticRegression(C=strength, max_iter=1000).fit(crossed(examples), fits)
    return lambda clips: model.decision_function(crossed(clips))


def aucs(score: Scorer, clips: Clips) -> list[float]:
    draws = (pairs(clips, default_rng(seed)) for seed in range(DRAWS))
    return [roc_auc_score(fits, score(examples)) for examples, fits in draws]


def split(data: Path) -> list[Clips]:
    clips = read_clips(data, ("game", "clip", "instruction", "actions"))[1]
    clips = Clips(clips.sentences, without(clips.actions, 0), clips.games, clips.clips)
    return split_by_game(clips[clips.actions[:, 0] != NOTHING], (0.125, 0.2), default_rng(0))


def row(data: Path) -> dict[str, object]:
    train, valid, test = parts = split(data)
    kinds = 1 + max(int(part.actions.max()) for part in parts)
    models = [fit(train, kinds, strength) for strength in _STRENGTHS]
    found = aucs(max(models, key=lambda score: float(np.mean(aucs(score, valid)))), test)
    measured = {"mean_auc": np.mean(found), "deviation": np.std(found)}
    return {"model": "word counts", "members": 1, **measured}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("data", type=Path)
    given = parser.parse_args()
    add_row(given.csv, row(given.data), ["model", "members"])
