import numpy as np
import pytest
from scipy import stats

from densagg import datasets
from densagg.densities import NormalMixture, Piecewise

DENSITIES = datasets.test_densities()

# The mixtures' squared norms are tabulated to five places; the others are found by calculus.
MIXTURES = [0.28209, 0.37683, 0.55694, 0.61524, 2.35924, 0.23387, 0.28213, 0.26313, 0.22528]
MIXTURES += [0.37025, 0.23603, 0.27450, 0.24357, 0.28220, 0.28224]
LOGNORMAL, STUDENT = np.exp(1 / 4) / np.sqrt(4 * np.pi), 5 / (4 * np.sqrt(3) * np.pi)
OTHERS = [1, 1 / 2, 1 / 4, LOGNORMAL, STUDENT, 6 / 5, 1 / 4, 4 / 3, 1 / 6, 35 / 72]
SQUARED_NORMS = dict(zip(DENSITIES, MIXTURES + OTHERS, strict=True))


@pytest.mark.parametrize("name", DENSITIES)
def test_mass_norm_and_draws(name):
    p = DENSITIES[name]
    assert p.cdf(1e6) == pytest.approx(1, abs=1e-12)
    assert p.squared_norm() == pytest.approx(SQUARED_NORMS[name], abs=6e-6)
    assert stats.kstest(p.sample(2000, rng=0), p.cdf).pvalue > 1e-4


@pytest.mark.parametrize("name", DENSITIES)
def test_error_of_a_histogram_matches_its_closed_form(name):
    p = DENSITIES[name]
    heights, edges = np.histogram(p.sample(300, rng=0), 17, density=True)
    exact = heights**2 @ np.diff(edges) - 2 * heights @ np.diff(p.cdf(edges)) + p.squared_norm()
    error = datasets.integrated_squared_error(Piecewise(edges, heights), p)
    assert error == pytest.approx(exact, rel=1e-6)


@pytest.mark.parametrize("h", [1e-4, 0.05, 30])
def test_error_of_a_kernel_estimator_matches_its_closed_form(h):
    x = np.r_[np.random.default_rng(0).normal(size=199), 1e6]
    norm = stats.norm.pdf(x[:, None] - x, scale=np.sqrt(2) * h).mean()
    cross, truth = stats.norm.pdf(x, scale=np.hypot(1, h)).mean(), 1 / np.sqrt(4 * np.pi)
    estimate = NormalMixture(np.full(200, 1 / 200), x, h**2)
    error = datasets.integrated_squared_error(estimate, DENSITIES["gaussian"], relative=True)
    assert error == pytest.approx((norm - 2 * cross + truth) / truth, rel=1e-6)


def test_error_takes_scipy_distributions():
    # 1/2 - 2 * 2/3 + 1
    error = datasets.integrated_squared_error(stats.expon(), stats.expon(scale=1 / 2))
    assert error == pytest.approx(1 / 6)


def test_error_refuses_two_dimensions():
    with pytest.raises(ValueError, match="one dimension"):
        datasets.integrated_squared_error(stats.multivariate_normal([0, 0]), stats.norm())
