"""The prices of selection and aggregation, against enumeration and numerical minimisation."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize

from densagg import theory


@pytest.mark.parametrize(
    ("size", "n", "excess"), [(4, 100, 0.068193), (16, 100, 0.130844), (16, 400, 0.065391)]
)
def test_excess_in_the_square_wave_example(size, n, excess):
    assert theory.square_wave_excess(size, n) == pytest.approx(excess, abs=5e-7)


@pytest.mark.parametrize(("size", "n", "tau"), [(1, 3, 0.5), (2, 5, 0.3), (3, 4, 1), (4, 3, 0.4)])
def test_excess_equals_the_enumeration_of_every_sample(size, n, tau):
    waves = np.array(list(itertools.product([1, -1], repeat=size)))
    candidates, truth = 1 + waves, 1 + tau * waves[:, 0]
    losses = np.mean((candidates - truth[:, None]) ** 2, axis=0)
    cells = np.array(list(itertools.product(range(2**size), repeat=n)))
    scores = np.mean(candidates**2, axis=0) - 2 * candidates[cells].mean(axis=1)
    winners = scores == scores.min(axis=1, keepdims=True)
    risk = np.prod(truth[cells] / 2**size, axis=1) @ (winners @ losses / winners.sum(axis=1))
    assert theory.square_wave_excess(size, n, tau) == pytest.approx(risk - losses.min())


@pytest.mark.parametrize("size", [4, 100, 10**6, 10**30])
@pytest.mark.parametrize("n", [20, 5000])
def test_excess_lies_between_the_two_bounds(size, n):
    lower = theory.selector_lower_bound(size, n)
    upper = theory.slow_remainder(size, n, density_bound=2, norm=math.sqrt(2), upper=2)
    assert lower <= theory.square_wave_excess(size, n) <= min(4 * lower + 1e-12, upper)


def test_lower_bound_is_fanos_at_four_candidates():
    tau = math.sqrt(math.log(4) / 400)
    error = 1 - (100 * tau**2 + math.log(2)) / math.log(4)
    assert theory.selector_lower_bound(4, 100) == pytest.approx(2 * tau * error)


def test_slow_remainder_is_the_maximal_inequality_at_its_best():
    best = optimize.minimize_scalar(
        lambda theta: (
            theta * 1.3**2 + theory.maximal_bound(9, 50, theta=theta, density_bound=2.5, upper=4)
        ),
        bounds=(0.01, 10),
    )
    assert theory.slow_remainder(9, 50, density_bound=2.5, norm=1.3, upper=4) == pytest.approx(
        best.fun
    )


def test_q_remainder_has_the_constants_of_the_theorem():
    expected = (4 * 2.5 + 2 * 4 / 3) * math.log(9) / 50
    assert theory.q_remainder(9, 50, density_bound=2.5, overshoot=4) == pytest.approx(expected)


def test_linear_remainder_is_attained_by_the_histogram_of_uniform_data():
    counts, chances = theory.enumerate_counts([0.25] * 4, 6)
    risk = chances @ np.mean((4 * counts / 6 - 1) ** 2, axis=1)
    assert theory.linear_remainder(4, 6, density_bound=1) == pytest.approx(risk)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.selector_lower_bound(3, 100), "n_candidates must be"),
        (lambda: theory.selector_lower_bound(10**9, 2), "n must be"),
        (lambda: theory.square_wave_excess(4, 10, 1.5), "amplitude"),
        (lambda: theory.square_wave_excess(4, 10**12), "at most"),
        (lambda: theory.square_wave_excess(4, 10.5), "whole number"),
        (lambda: theory.slow_remainder(4, 0, density_bound=1, norm=1, upper=1), "holdout must be"),
        (
            lambda: theory.q_remainder(4, 10, density_bound=np.nan, overshoot=1),
            "density_bound must be",
        ),
        (lambda: theory.linear_remainder(0, 10, density_bound=1), "n_candidates must be"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
