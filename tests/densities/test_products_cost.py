import numpy as np
import pytest
from scipy import stats

from densagg.densities import IndexDensity, Mixture, NormalMixture, Piecewise, inner_product


def test_many_normal_terms_share_one_set_of_draws(monkeypatch):
    widths = np.linspace(1, 2, 10)
    normals = Mixture(np.full(10, 0.1), tuple(NormalMixture(1, 0, s**2) for s in widths))
    box = IndexDensity(Piecewise([-1, 1], [0.5]), np.zeros(2), np.eye(2))
    moved = IndexDensity(normals, np.zeros(2), np.diag([1.0, -1.0]))
    calls, draw = [], IndexDensity._draw
    monkeypatch.setattr(IndexDensity, "_draw", lambda *args: calls.append(1) or draw(*args))
    exact = np.mean(stats.norm.cdf(1 / widths) - 0.5) / np.sqrt(4 * np.pi)
    assert inner_product(box, moved) == pytest.approx(exact, rel=0.01)
    assert len(calls) == 1
