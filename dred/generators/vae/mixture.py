"""A Gaussian mixture for levels that are rows of a table."""

import warnings

import numpy as np
import torch
from scipy.special import ndtr, ndtri
from torch import Tensor, nn

from dred.core.protocols import Bounded, Domain, require
from dred.generators.vae.base import LevelVAE
from dred.support.types import Array, Count

_QUANTILES, _MOST_ROWS, _CALIBRATION = 1024, 20_000, 50_000
_MOST_CATEGORIES = 12


class TableMixture(LevelVAE):
    """Up to `most_gaussians` with full covariances, chosen by BIC on the standardised columns.

    The mixture keeps means and correlations. Each sampled column then goes through the quantiles of
    the data's, which keeps its skew, its peaks and its range. A column of whole numbers stays
    whole, and one of a few repeated values takes only those.

    The latent vector is a level's place in its Gaussian, then a number that chooses that one.
    """

    samples_directly = True

    def __init__(self, domain: Domain, most_gaussians: Count):
        super().__init__()
        self.bounds = require(domain, Bounded, "this generator").bounds
        width = self.bounds.shape[1]
        self.latent = width + 1

        def held(*shape: int) -> Tensor:
            return nn.Parameter(torch.zeros(shape, dtype=torch.float64), requires_grad=False)

        self.weights, self.means = held(most_gaussians), held(most_gaussians, width)
        self.roots = held(most_gaussians, width, width)
        self.sampled, self.observed = held(_QUANTILES, width), held(_QUANTILES, width)
        """The quantiles of the mixture's columns, and of the data's."""
        self.whole, self.categorical = held(width), held(width)

    def fit(self, levels: Array, rng: np.random.Generator) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        data = rng.permutation(levels)[:_MOST_ROWS].astype(np.float64)
        rows = (data - data.mean(0)) / np.where(np.ptp(data, 0) > 0, data.std(0), 1)
        # With fewer rows than this for each, a Gaussian would settle on a few of them.
        most = min(len(self.weights), max(1, len(rows) // (5 * self.latent)))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            fits = [
                GaussianMixture(k, reg_covar=1e-3, random_state=rng.integers(2**31)).fit(rows)
                for k in range(1, most + 1)
            ]
        best, shares = min(fits, key=lambda fit: fit.bic(rows)), np.linspace(0, 1, _QUANTILES)
        found = (best.weights_, best.means_, np.linalg.cholesky(best.covariances_))
        for held, values in zip((self.weights, self.means, self.roots), found, strict=True):
            held.numpy()[: len(values)] = values
        kinds = np.array([len(np.unique(column)) for column in data.T])
        self.whole.numpy()[:] = ~(data % 1).any(0)
        self.categorical.numpy()[:] = categorical = kinds <= min(_MOST_CATEGORIES, len(data) // 4)
        drawn = self._mixed(rng.standard_normal((_CALIBRATION, self.latent)))
        self.sampled.numpy()[:] = np.quantile(drawn, shares, 0)
        steps, slopes = (np.quantile(data, shares, 0, method=m) for m in ("inverted_cdf", "hazen"))
        self.observed.numpy()[:] = np.where(categorical, steps, slopes)

    def _mixed(self, z: Array) -> Array:
        weights = self.weights.numpy()
        chosen = np.searchsorted(np.cumsum(weights[weights > 0])[:-1], ndtr(z[:, -1]))
        return self.means.numpy()[chosen] + (self.roots.numpy()[chosen] @ z[:, :-1, None])[..., 0]

    def decode(self, z: Tensor, rng: np.random.Generator) -> Array:
        rows, observed = self._mixed(z.nan_to_num().numpy()), self.observed.numpy()
        ranks = np.arange(_QUANTILES)
        for column, sampled in enumerate(self.sampled.numpy().T):
            places = np.interp(rows[:, column], sampled, ranks)
            places = np.rint(places) if self.categorical[column] else places
            rows[:, column] = np.interp(places, ranks, observed[:, column])
        rows = np.where(self.whole.numpy(), np.rint(rows), rows)
        return np.clip(rows.astype(self.bounds.dtype), *self.bounds) + 0

    def encode(self, levels: Array) -> tuple[Tensor, Tensor]:
        pairs = zip(levels.T, self.observed.numpy().T, self.sampled.numpy().T, strict=True)
        rows = np.stack([np.interp(*columns) for columns in pairs], 1)
        weights = self.weights.numpy()[self.weights.numpy() > 0]
        roots, means = self.roots.numpy()[: len(weights)], self.means.numpy()[: len(weights)]
        places = np.linalg.solve(roots, (rows[:, None] - means)[..., None])[..., 0]
        fit = np.log(weights) - np.linalg.slogdet(roots)[1] - (places**2).sum(2) / 2
        chosen = fit.argmax(1)
        choice = ndtri((np.cumsum(weights) - weights / 2)[chosen])
        mean = self.tensor(np.column_stack([places[np.arange(len(rows)), chosen], choice])).float()
        return mean, torch.zeros_like(mean)

    def loss(self, levels: Array, z: Tensor, kl: Tensor) -> Tensor:
        raise TypeError("a mixture is fitted by `fit`, not by gradient descent")
