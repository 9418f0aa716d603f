"""The bounds for selection, against exact probabilities and numerical optimisation."""

import numpy as np
import pytest
from scipy import optimize, stats

from densagg.theory import bernstein_bound, enumerate_counts, maximal_bound, selection_bound


@pytest.mark.parametrize("chance", [0.01, 0.2, 0.5])
@pytest.mark.parametrize("n", [1, 20, 500])
def test_bernstein_bounds_every_binomial_tail(n, chance):
    for count in range(int(n * chance) + 1, n + 1):
        bound = bernstein_bound(count / n - chance, n, second_moment=chance, upper=1)
        assert stats.binom.sf(count - 1, n, chance) <= bound


@pytest.mark.parametrize("t", [0.001, 0.01, 0.03])
def test_bernstein_exponent_matches_the_poisson_rate_to_third_order(t):
    rate = (1 + t) * np.log1p(t) - t
    exponent = -np.log(bernstein_bound(t, 1, second_moment=1, upper=1))
    assert 0 <= rate - exponent <= t**4 / 30


def test_maximal_bound_holds_and_is_nearly_attained_by_random_signs():
    size, n, theta = 10**12, 10_000, 0.5
    counts = np.arange(n + 1)
    with np.errstate(divide="ignore"):
        cdf = np.exp(size * np.log1p(-stats.binom.sf(counts, n, 0.5)))
    largest_mean = np.diff(cdf, prepend=0) @ (2 * counts / n - 1)
    height = largest_mean / theta
    exact = 2 * height * largest_mean - theta * height**2
    bound = maximal_bound(size, n, theta=theta, density_bound=1, upper=height)
    assert 0.85 * bound < exact <= bound


def test_maximal_bound_is_where_chernoff_gives_one_over_m_for_the_worst_norm():
    size, n, theta, density_bound, upper = 50, 200, 0.3, 2.0, 7.0
    level = maximal_bound(size, n, theta=theta, density_bound=density_bound, upper=upper)
    rate = np.linspace(0, 3 / upper, 2000, endpoint=False)
    squared_norm = np.geomspace(0.01, 20, 500)[:, None]
    log_moment = rate**2 * density_bound * squared_norm / (2 * (1 - rate * upper / 3))
    log_tail = n * (log_moment - rate * (level + theta * squared_norm) / 2)
    assert log_tail.min(axis=1).max() == pytest.approx(-np.log(size), rel=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_selection_bound_holds_by_enumeration(seed):
    rng = np.random.default_rng(seed)
    n, chances = 60, rng.dirichlet([5, 5, 5])
    truth, heights = 3 * chances, 3 * rng.dirichlet([2, 2, 2], size=6)
    counts, probability = enumerate_counts(chances, n)
    scores = (heights**2).mean(axis=1) - 2 * counts @ heights.T / n
    losses = ((heights - truth) ** 2).mean(axis=1)
    risk = probability @ losses[scores.argmin(axis=1)]
    overshoot = (heights - truth).max()
    assert risk <= selection_bound(
        losses.min(), 6, n, density_bound=truth.max(), overshoot=overshoot
    )


@pytest.mark.parametrize("oracle", [0, 0.01, 3])
def test_selection_bound_is_the_least_over_theta(oracle):
    def at(theta):
        remainder = maximal_bound(30, 400, theta=theta, density_bound=2, upper=5)
        return (oracle + remainder) / (1 - theta)

    least = optimize.minimize_scalar(at, bounds=(1e-6, 1 - 1e-6), method="bounded").fun
    assert selection_bound(oracle, 30, 400, density_bound=2, overshoot=5) == pytest.approx(least)


def test_one_candidate_costs_nothing():
    assert selection_bound(0.2, 1, 5, density_bound=1, overshoot=9) == pytest.approx(0.2)


VALID = {
    bernstein_bound: {"t": 1, "n": 5, "second_moment": 1, "upper": 1},
    maximal_bound: {"n_functions": 2, "n_holdout": 5, "theta": 1, "density_bound": 1, "upper": 1},
    selection_bound: {
        "oracle": 1,
        "n_candidates": 2,
        "n_holdout": 5,
        "density_bound": 1,
        "overshoot": 1,
    },
}


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
@pytest.mark.parametrize(("bound", "name"), [(f, name) for f in VALID for name in VALID[f]])
def test_a_bad_argument_is_named(bound, name, bad):
    with pytest.raises(ValueError, match=f"^{name} must be finite"):
        bound(**VALID[bound] | {name: bad})
