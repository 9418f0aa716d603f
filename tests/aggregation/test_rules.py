from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from densagg.aggregation.rules import linear, minimise_on_simplex


def least_over_faces(g, b):
    """Solve the stationarity equations on every face, and keep the best feasible point."""
    values = []
    for size in range(1, len(b) + 1):
        for face in map(list, combinations(range(len(b)), size)):
            system = np.block([[g[np.ix_(face, face)], np.ones((size, 1))], [np.ones(size), 0]])
            w = np.linalg.lstsq(system, np.append(b[face], 1), rcond=None)[0][:-1]
            if w.min() >= 0 and abs(w.sum() - 1) < 1e-12:
                values.append(w @ g[np.ix_(face, face)] @ w - 2 * b[face] @ w)
    return min(values)


@given(st.integers(0, 2**32), st.integers(1, 7), st.sampled_from([0, 1e-9, 1]))
@settings(max_examples=100)
def test_the_simplex_minimum_with_singular_matrices(seed, rank, difference):
    rng = np.random.default_rng(seed)
    functions = rng.random((6, rank))
    functions[5] = functions[0] + difference * rng.random(rank)
    g, b = functions @ functions.T, functions @ rng.random(rank) + 0.05 * rng.normal(size=6)
    w = minimise_on_simplex(1e-30 * g, 1e-30 * b)
    assert w.min() >= 0 and w.sum() == pytest.approx(1)
    assert w @ g @ w - 2 * b @ w == pytest.approx(least_over_faces(g, b), abs=1e-9)


def test_linear_recovers_an_affine_combination_and_shares_it_among_copies(rng):
    functions = rng.random((3, 10))[[0, 1, 2, 2]]
    target = np.array([1.5, -0.9, 0.2, 0.2])
    g = functions @ functions.T
    assert_allclose(linear(g, g @ target), target)
