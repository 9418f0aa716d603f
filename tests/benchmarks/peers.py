"""The one-dimensional estimators that a user would pick instead, each at several settings.

A setting is named "peer: setting". It turns a sample into `Normals` or a `Curve`, so that every
peer is evaluated by the same code, and none is harmed by a coarse grid of its own.
"""

import functools
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from KDEpy import FFTKDE
from scipy import signal, stats
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KernelDensity
from statsmodels.nonparametric.bandwidths import bw_scott, bw_silverman

PACKAGES = ("scikit-learn", "statsmodels", "KDEpy")
R_SCRIPT = Path(__file__).with_suffix(".R")
STEPS, REACH = 32, 8  # A normal curve is tabulated at 32 points per standard deviation, out to 8.


class Curve(NamedTuple):
    """A density given by its values on a fine grid."""

    grid: np.ndarray
    values: np.ndarray

    def tabulate(self):
        return self


class Normals(NamedTuple):
    """A normal mixture. A kernel estimator has one weight and one scale for all its means."""

    weights: np.ndarray | float
    means: np.ndarray
    scales: np.ndarray | float

    def tabulate(self):
        offsets = np.arange(-REACH * STEPS, REACH * STEPS + 1) / STEPS
        if np.ndim(self.scales):
            grid = np.unique(self.means + np.outer(offsets, self.scales))
            values = stats.norm.pdf(grid[:, None], self.means, self.scales) @ self.weights
            return Curve(grid, values)
        # Close the gaps that no kernel crosses, bin linearly, convolve, and reopen the gaps.
        x, step, margin = np.sort(self.means), self.scales / STEPS, REACH * STEPS + 1
        at = margin + np.r_[0, np.minimum(np.diff(x) / step, 2 * margin).cumsum()]
        cell, size = at.astype(int), int(at[-1]) + margin + 2
        counts = np.bincount(cell, 1 - at + cell, size) + np.bincount(cell + 1, at - cell, size)
        values = signal.oaconvolve(counts, stats.norm.pdf(offsets), "same").clip(0)
        nearest = np.searchsorted((at[1:] + at[:-1]) / 2, np.arange(size))
        grid = x[nearest] + (np.arange(size) - at[nearest]) * step
        return Curve(grid, values * self.weights / self.scales)


def kernel(x, bandwidth):
    return Normals(1 / len(x), x, float(bandwidth))


def scipy_kde(x, rule):
    return kernel(x, stats.gaussian_kde(x, rule).covariance.item() ** 0.5)


def kdepy(x, rule):
    return kernel(x, FFTKDE(bw=rule).fit(x).bw)


def likelihood_cv(x):
    grid = {"bandwidth": x.std() * np.geomspace(0.02, 1, 12)}
    folds = KFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(KernelDensity(), grid, cv=folds, refit=False).fit(x[:, None])
    return kernel(x, search.best_params_["bandwidth"])


def best_mixture(x, sizes=range(1, 10), **options):
    """Scikit-learn's normal mixture with the least BIC. Rows of `x` are observations."""
    fits = [GaussianMixture(size, random_state=0, **options).fit(x) for size in sizes]
    return min(fits, key=lambda fit: fit.bic(x))


def mixture(x, tol):
    fit = best_mixture(x[:, None], tol=tol, covariance_type="spherical")
    return Normals(fit.weights_, fit.means_.ravel(), np.sqrt(fit.covariances_))


# Each setting with the largest sample on which it is affordable. Statsmodels' "cv_ls" is left out:
# its optimiser often ends at a bandwidth of 1e-10, and R's bw.ucv minimises the same criterion.
SETTINGS = {
    "SciPy: Scott": (lambda x: scipy_kde(x, "scott"), np.inf),
    "SciPy: Silverman": (lambda x: scipy_kde(x, "silverman"), np.inf),
    "statsmodels: Scott": (lambda x: kernel(x, bw_scott(x)), np.inf),
    "statsmodels: Silverman": (lambda x: kernel(x, bw_silverman(x)), np.inf),
    "KDEpy: ISJ": (lambda x: kdepy(x, "ISJ"), np.inf),
    "KDEpy: Silverman": (lambda x: kdepy(x, "silverman"), np.inf),
    "scikit-learn KDE: likelihood CV": (likelihood_cv, 1000),
    "scikit-learn mixture: BIC": (lambda x: mixture(x, 1e-3), np.inf),
    "scikit-learn mixture: BIC, tol=1e-4": (lambda x: mixture(x, 1e-4), 5000),
}


def fit_in_python(x):
    """Each affordable setting's estimate, or None where the peer gives up."""
    fits = {}
    for name, (estimator, limit) in SETTINGS.items():
        if len(x) <= limit:
            try:
                with warnings.catch_warnings(action="ignore"):
                    fits[name] = estimator(x)
            except ValueError:
                fits[name] = None
    return fits


def rscript(*arguments):
    command = ["Rscript", R_SCRIPT, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def r_versions():
    """The versions of R and of the packages it has; empty without R."""
    return rscript().splitlines() if shutil.which("Rscript") else []


def fit_in_r(samples):
    """Like `fit_in_python`, for a list of samples at once, since R is slow to start."""
    fits = [{} for _ in samples]
    if not r_versions():
        return fits
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "samples"), Path(folder, "fits")
        source.write_text("".join(" ".join(map(str, x.tolist())) + "\n" for x in samples))
        rscript(source, target)
        lines = target.read_text().splitlines()
    for line in lines:
        row, name, form, text = line.split(";")
        numbers = np.array(text.replace("NA", "nan").split(), dtype=float)
        if form == "failed" or not np.isfinite(numbers).all():
            fit = None
        elif form == "kernel":
            fit = kernel(samples[int(row)], numbers.item())
        elif form == "normals":
            fit = Normals(*numbers.reshape(3, -1))
        else:
            fit = Curve(*numbers.reshape(2, -1))
        fits[int(row)][name] = fit
    return fits


def fit_all(samples):
    """For each sample, a dict from the name of a setting to its estimate."""
    return [fit_in_python(x) | r for x, r in zip(samples, fit_in_r(samples), strict=True)]
