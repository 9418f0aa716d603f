"""Normal mixtures with one shared covariance. Every Gaussian kernel estimator is one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtr

from densagg.arrays import Array, blocks
from densagg.densities import gauss
from densagg.densities.base import Density
from densagg.densities.piecewise import Piecewise

FAR = 1e150  # Beyond this a square would overflow.


@dataclass(frozen=True, eq=False, repr=False)
class NormalMixture(Density):
    r""":math:`\sum_i w_i\,\mathcal N(x-\mu_i;\Sigma)`, for means of shape (k, d) or (k,).

    With over 128 components on the line, or 4,096 in the plane, the sum is accelerated.
    Its relative error is then below 1e-5 everywhere, the far tails included, and its error
    is below 1e-7 of the largest value.

    Examples
    --------
    >>> p = NormalMixture([0.5, 0.5], [-1, 1], 0.25)
    >>> round(float(p.cdf(0)), 3), round(p.squared_norm(), 3)
    (0.5, 0.287)
    """

    weights: Array
    means: Array
    covariance: Array

    def __post_init__(self) -> None:
        weights = np.array(self.weights, dtype=float, ndmin=1)
        means = np.array(self.means, dtype=float).reshape(len(weights), -1)
        d = means.shape[1]
        if weights.min() <= 0:
            weights, means = weights[weights > 0], means[weights > 0]
        if d == 1 and (means[1:] < means[:-1]).any():
            order = np.argsort(means[:, 0])
            weights, means = weights[order], means[order]
        covariance = np.array(self.covariance, dtype=float).reshape(d, d)
        self._set(weights=weights, means=means, covariance=covariance)

    @property
    def ndim(self) -> int:
        """The number of coordinates of a point."""
        return self.means.shape[1]

    def _logpdf(self, points: Array) -> Array:
        t = self._standardise(points)
        if self._expansion is not None:
            values = self._expansion._pdf(t)
            result = np.log(np.maximum(values, 1e-6))
            if (tail := values < 1e-6).any():
                result[tail] = gauss.log_sum_nearby(self._centres[:, 0], self.weights, t[tail, 0])
        elif self.ndim == 2 and len(self.weights) > 4096:
            result = self._grid.log_sum(t)
        else:
            result = gauss.log_sum(self._centres, self.weights, t)
        return result - np.log(np.diag(self._root)).sum()

    def _cdf(self, t: Array) -> Array:
        z = self._standardise(t[:, None])
        if self._expansion is not None:
            return self._expansion._cdf(z[:, 0])
        rows = blocks(len(z), len(self.weights))
        return np.concatenate([ndtr(z[i] - self._centres.T) @ self.weights for i in rows])

    def _knots(self) -> Array:
        cells = np.unique(np.round(self._centres))
        return self._origin + self._root[0] * np.unique(cells[:, None] + np.arange(-9, 10))

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        chosen = rng.choice(len(self.weights), size, p=self.weights / self.weights.sum())
        return self.means[chosen] + rng.standard_normal((size, self.ndim)) @ self._root.T

    def _standardise(self, points: Array) -> Array:
        z = np.clip(points, -FAR, FAR) - self._origin
        if self.ndim == 1:
            z /= self._root[0, 0]
        else:
            z = solve_triangular(self._root, z.T, lower=True, check_finite=False).T
        return np.clip(z, -FAR, FAR, out=z)

    @cached_property
    def _origin(self) -> Array:
        """A point amid the means. Measuring from it keeps the digits of shifted data."""
        some = np.sort(self.means[:: len(self.means) // 64 + 1], axis=0)
        return some[len(some) // 2]

    @cached_property
    def _root(self) -> Array:
        return np.linalg.cholesky(self.covariance).astype(float)

    @cached_property
    def _centres(self) -> Array:
        return np.ascontiguousarray(self._standardise(self.means))

    @cached_property
    def _expansion(self) -> Piecewise | None:
        if self.ndim > 1 or len(self.weights) <= 128:
            return None
        z = self._centres[:, 0]
        return gauss.expand(z, self.weights) if z[-1] - z[0] < 2**50 else None

    @cached_property
    def _grid(self) -> gauss.Grid:
        return gauss.Grid.of(self._centres, self.weights)
