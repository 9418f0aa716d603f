import numpy as np
import pytest
from scipy import stats

from densagg.datasets import hidden_signal
from densagg.datasets.signals import Signal, signals


@pytest.mark.parametrize("name", signals())
def test_formula_and_deviations_match_the_draws(name):
    signal, rng = signals()[name], np.random.default_rng(0)
    s = signal.draw(100_000, rng)
    spread = 0.15 if name == "heavy-tailed" else 0.02  # t(3) has no fourth moment
    np.testing.assert_allclose(s.std(axis=0), signal.deviations, rtol=spread)
    # The mean of p over its draws, against ∫p² by importance sampling from a wide normal.
    wide = stats.norm(s.mean(axis=0), 1.3 * np.array(signal.deviations))
    t = wide.rvs(s.shape, random_state=rng)
    ratios = signal.pdf(t) / wide.pdf(t).prod(axis=1)
    assert np.mean(ratios * signal.pdf(t)) == pytest.approx(signal.pdf(s).mean(), rel=0.03)
    assert ratios.mean() == pytest.approx(1, abs=0.04)


def test_relative_error_matches_the_closed_form_for_normal_densities():
    hidden = hidden_signal("bounded", 6, rng=0)
    normal = Signal(lambda n, rng: rng.normal(size=(n, 1)), lambda s: stats.norm.pdf(s[:, 0]), (1,))
    truth = type(hidden)(normal, hidden.mixing, hidden.shift)
    offset = np.full(6, 0.2)
    moved = stats.multivariate_normal(
        truth.shift + offset @ truth.mixing, truth.mixing.T @ truth.mixing
    )
    exact = 2 - 2 * np.exp(-offset @ offset / 4)
    assert truth.relative_error(moved.logpdf) == pytest.approx(exact, rel=0.06)


def test_the_basis_recovers_the_signal():
    truth = hidden_signal("C", 5, rng=0)
    radii = np.hypot(*((truth.sample(2000, rng=1) - truth.shift) @ truth.basis).T)
    assert 1.99 < radii.max() <= 2
    assert truth.subspace_error(truth.basis @ [[1, 2], [3, 4]]) == pytest.approx(0, abs=1e-12)
    assert truth.subspace_error(truth.basis[:, :1]) == pytest.approx(0.5)


@pytest.mark.parametrize(("name", "d", "cause"), [("E", 5, "one of"), ("mixed", 2, "at least 3")])
def test_bad_requests_are_refused(name, d, cause):
    with pytest.raises(ValueError, match=cause):
        hidden_signal(name, d)
