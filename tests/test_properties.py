"""What every estimator promises, on samples that Hypothesis makes up."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import densagg
from densagg.densities.quadrature import integrate
from tests.routines import on_line, on_table

SHAPES = [stats.norm(), stats.expon(), stats.t(2), stats.uniform(), stats.dweibull(3)]


@st.composite
def samples(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(30, 300))
    x = draw(st.sampled_from(SHAPES)).rvs(n, random_state=rng)
    x[: draw(st.sampled_from([0, n // 3]))] = 0
    x = np.round(x, draw(st.sampled_from([1, 2, 15])))
    return x, rng.lognormal(0, 0.5, n) if draw(st.booleans()) else None


@on_line
@given(samples())
@settings(max_examples=12)
def test_the_result_is_a_distribution(estimate, sample):
    x, w = sample
    p = estimate(x, weights=w)
    q = np.linspace(1e-7, 1 - 1e-7, 400)
    t = p.ppf(q)
    assert_allclose(p.cdf(t), q, atol=1e-9)
    grid = np.union1d(np.clip(p._knots(), t[0], t[-1]), t)
    assert p.pdf(grid).min() >= 0 and np.diff(p.cdf(grid)).min() > -1e-12
    masses = integrate(p.pdf, grid[:-1], grid[1:])
    assert masses.sum() == pytest.approx(1, abs=1e-6)
    assert_allclose(masses, np.diff(p.cdf(grid)), atol=1e-7)
    assert integrate(lambda u: p.pdf(u) ** 2, grid[:-1], grid[1:]).sum() == pytest.approx(
        p.squared_norm(), rel=1e-5
    )
    draws = p.sample(2000, rng=1)
    assert_array_equal(draws, p.sample(2000, rng=1))
    assert stats.kstest(draws, p.cdf).pvalue > 1e-5
    assert stats.kstest(draws[:100], p.cdf).pvalue > 1e-5


@on_line
@given(samples(), st.sampled_from([1e-6, 0.37, 60]), st.sampled_from([0, -3.3, 100]))
@settings(max_examples=12)
def test_the_result_moves_with_the_data_and_ignores_their_order(estimate, sample, scale, shift):
    x, w = sample
    order = np.random.default_rng(0).permutation(len(x))
    moved = estimate(scale * (x[order] + shift), weights=None if w is None else w[order])
    t = np.linspace(-2, 2, 37) + 1e-3
    assert_allclose(moved.cdf(scale * (t + shift)), estimate(x, weights=w).cdf(t), atol=1e-5)


FINITE = st.floats(allow_nan=False, allow_infinity=False)
ODD = st.one_of(FINITE, st.floats(-1e3, 1e3), st.integers(-3, 3).map(float))


def _fitted_or_refused(estimate, x):
    """Our own errors say what is wrong with x. An error from inside NumPy does not."""
    try:
        return estimate(x)
    except ValueError as error:
        assert any(word in str(error) for word in ("x ", "column", "float64", "rows")), error
        return None


@on_line
@given(st.one_of([st.lists(values, max_size=40) for values in (ODD, st.floats(-1e9, 1e9))]))
@settings(max_examples=60)
def test_any_finite_input_gives_a_density_or_an_error(estimate, x):
    if (p := _fitted_or_refused(estimate, x)) is not None:
        assert np.isfinite(p.pdf(x)).all() and not np.isnan(p.logpdf(x)).any()
        assert_allclose(p.cdf([-1e300, 1e300]), [0, 1], atol=1e-6)
        assert np.isfinite([*p.ppf([0.1, 0.9]), *p.sample(5, 0), p.squared_norm()]).all()


@on_table
@given(arrays(float, st.tuples(st.integers(1, 40), st.integers(2, 3)), elements=ODD))
def test_any_finite_table_gives_a_density_or_an_error(estimate, x):
    if (p := _fitted_or_refused(estimate, x)) is not None:
        assert np.isfinite(p.logpdf(x)).all() and np.isfinite(p.sample(5, 0)).all()


@given(st.lists(st.one_of(st.floats(-1e9, 1e9), st.integers(-3, 3)), max_size=60))
@settings(max_examples=200)
def test_bin_edges_count_every_point(x):
    if (edges := _fitted_or_refused(densagg.histogram_bin_edges, x)) is not None:
        assert (np.diff(edges) > 0).all() and np.histogram(x, edges)[0].sum() == len(x)
