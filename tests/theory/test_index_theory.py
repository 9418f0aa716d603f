import numpy as np
import pytest
from scipy import integrate, stats

from densagg import index_kde, theory
from densagg.densities import NormalMixture

NARROW = NormalMixture(1, [0, 0], np.diag([0.25, 1]))


@pytest.mark.parametrize(
    ("angle", "risk", "gap"),
    [(0, 0.00787417, 0), (np.pi / 6, 0.02479893, 0.01785708), (np.pi / 2, 0.04182470, 0.03741557)],
)
def test_reference_values(angle, risk, gap):
    a = [np.cos(angle), np.sin(angle)]
    assert theory.index_risk(NARROW, a, 0.4, 50) == pytest.approx(risk, abs=1e-8)
    assert theory.projection_error(NARROW, a) == pytest.approx(gap, abs=1e-8)
    # For this density g(z) = 2 exp(-3 z² / 2), and L_g = |g''(0)| = 6.
    assert risk < theory.index_risk_bound(2, 1, 0.4, 50, smoothness=6, distance=np.sin(angle))


def test_exact_risk_against_simulation():
    truth = NormalMixture([0.3, 0.7], [[1, 0.5, 0], [-0.5, 0, 0]], np.diag([0.3, 0.5, 1]))
    a = np.array([[0.6, 0], [0, 1], [0.8, 0]])
    study = theory.risk_study({"kde": lambda x, rng: index_kde(x, a, 0.3)}, truth, 20, rng=0)
    assert abs(study.mean[0] - theory.index_risk(truth, a, 0.3, 20)) < 4 * study.standard_error[0]


@pytest.mark.parametrize("k", [1, 2, 3])
def test_bound_against_its_formula_by_quadrature(k):
    def kappa(r):
        return (4 * np.pi) ** (-r / 2)

    def integrand(s):
        phi = (2 * np.pi) ** (-k / 2) * np.exp(-(s**2) / 2)
        return stats.chi.pdf(s, k) * phi * ((1 + s) ** 2 + np.sqrt(k)) ** 2

    h_k = np.sqrt(integrate.quad(integrand, 0, 20)[0])
    bias = np.sqrt(kappa(4 - k)) * k * h_k * 0.3**2 / 2 + np.sqrt(1.5 * kappa(4)) * 0.2
    expected = kappa(4 - k) * kappa(k) / (10 * 0.3**k) + 9 * bias**2
    bound = theory.index_risk_bound(4, k, 0.3, 10, smoothness=3, distance=0.2)
    assert bound == pytest.approx(expected)


@pytest.mark.parametrize(
    ("d", "k", "constant"),
    [(2, 1, 2 / np.pi), (3, 1, 1 / 2), (3, 2, 1 / 2), (4, 2, 1 / 4), (5, 2, 1 / 8)],
)
def test_ball_constants(d, k, constant):
    assert theory.ball_constant(d, k) == pytest.approx(constant)
    bases = np.linalg.qr(np.random.default_rng(0).standard_normal((100_000, d, k)))[0]
    radius = (0.004 / constant) ** (1 / (k * (d - k)))
    hits = np.count_nonzero(np.linalg.norm(bases[:, k:], axis=(1, 2)) <= radius)
    assert abs(hits - 400) < 4 * np.sqrt(400)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: theory.index_risk(NARROW, [1, 0], 0, 5), ValueError, "bandwidth"),
        (lambda: theory.index_risk(NARROW, [1, 0, 0], 1, 5), ValueError, "rows"),
        (lambda: theory.projection_error(stats.norm(), [1]), TypeError, "NormalMixture"),
        (lambda: theory.index_risk_bound(2, 1, 1, 5, smoothness=0.5), ValueError, "smoothness"),
        (lambda: theory.ball_constant(2, 3), ValueError, "d must"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
