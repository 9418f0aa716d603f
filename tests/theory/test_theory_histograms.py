"""The histogram's formulas, against exact sums over every assignment of points to bins."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import densagg
from densagg import theory

THIRDS = [Fraction(1, 2), Fraction(1, 3), Fraction(1, 6)]
STAIRS = [Fraction(k, 10) for k in (1, 2, 3, 4)]


def assignments(pi, n):
    """Each list of the points' bins, with its probability."""
    for labels in itertools.product(range(len(pi)), repeat=n):
        yield labels, math.prod(pi[k] for k in labels)


def loss_and_score(labels, pi, bins):
    """The loss and the leave-one-out score when the truth's steps are merged into `bins` bins."""
    n, steps = len(labels), len(pi)
    merged = [k * bins // steps for k in labels]
    heights = [Fraction(merged.count(k * bins // steps) * bins, n) for k in range(steps)]
    loss = sum((height - steps * p) ** 2 for height, p in zip(heights, pi)) / steps
    left_out = sum(Fraction((merged.count(k) - 1) * bins, n - 1) for k in merged)
    return loss, sum(height**2 for height in heights) / steps - 2 * left_out / n


def moments(pi, n, bins):
    """The risk, the mean score, and the variance of their difference."""
    rows = [(w, *loss_and_score(labels, pi, bins)) for labels, w in assignments(pi, n)]
    risk = sum(w * loss for w, loss, _ in rows)
    mean_score = sum(w * score for w, _, score in rows)
    variance = sum(w * (loss - score - risk + mean_score) ** 2 for w, loss, score in rows)
    return risk, mean_score, variance


def points(labels, steps):
    return [(k + (i + 1) / (len(labels) + 1)) / steps for i, k in enumerate(labels)]


@pytest.mark.parametrize(
    ("pi", "n", "bins", "risk", "variance"),
    [
        (THIRDS, 4, 3, "11/24", "149/108"),
        ([Fraction(1, 5)] * 5, 5, 5, "4/5", "8/5"),
        (STAIRS, 6, 1, "1/5", "0"),
        (STAIRS, 6, 2, "9/50", "868/3125"),
        (STAIRS, 6, 4, "7/15", "344/375"),
    ],
)
def test_risk_and_variance_equal_their_enumeration(pi, n, bins, risk, variance):
    risk, variance = Fraction(risk), Fraction(variance)
    squared_norm = len(pi) * sum(p**2 for p in pi)
    assert moments(pi, n, bins) == (risk, risk - squared_norm, variance)
    merged = np.array(pi, dtype=float).reshape(bins, -1).sum(axis=1)
    assert theory.histogram_risk(merged, n, float(squared_norm)) == pytest.approx(float(risk))
    assert theory.criterion_variance(merged, n) == pytest.approx(float(variance))


def test_risk_has_no_bias_by_default():
    assert theory.histogram_risk(THIRDS, 4) == pytest.approx(11 / 24)


def test_mean_of_the_packages_score_is_the_shifted_risk():
    mean = sum(
        w * densagg.histogram(points(labels, 3), candidates=[3], bounds=(0, 1)).scores[0]
        for labels, w in assignments(THIRDS, 4)
    )
    assert mean == pytest.approx(-17 / 24)


def test_variances_of_the_two_parts_add_up_to_the_criterions():
    pi, n = np.array(THIRDS, dtype=float), 4
    counts, chances = theory.enumerate_counts(pi, n)
    quadratic = 2 * n * 3 / (n - 1) * np.sum((counts / n) ** 2, axis=1)
    linear = 2 * 3 * (pi - counts / n) @ pi
    covariance = np.cov(quadratic, linear, aweights=chances, ddof=0)
    np.testing.assert_allclose(covariance, [[97 / 54, -5 / 18], [-5 / 18, 5 / 36]])
    assert theory.criterion_variance(pi, n) == pytest.approx(covariance.sum())


def test_risk_of_the_packages_rule_with_ties_to_the_fewest_bins():
    n, candidates = 6, [1, 2, 4]
    counts, chances = theory.enumerate_counts(STAIRS, n)
    risk = 0.0
    for row, chance in zip(counts, chances):
        labels = np.repeat(np.arange(4), row).tolist()
        exact = {bins: loss_and_score(labels, STAIRS, bins) for bins in candidates}
        chosen = densagg.histogram(points(labels, 4), candidates=candidates, bounds=(0, 1))
        assert chosen.heights.size == min(candidates, key=lambda bins: exact[bins][1])
        risk += chance * exact[chosen.heights.size][0]
    assert risk == pytest.approx(48181 / 150000)
    remainder = theory.histogram_remainder([0, 868 / 3125, 344 / 375])
    assert 9 / 50 < risk < 9 / 50 + remainder


def test_score_is_leave_one_out():
    labels = [0, 0, 0, 1]
    assert loss_and_score(labels, THIRDS, 3)[1] == Fraction(-9, 8)
    estimate = densagg.histogram(points(labels, 3), candidates=[3], bounds=(0, 1))
    assert estimate.scores == pytest.approx([-9 / 8])


@pytest.mark.parametrize(("n", "count"), [(4, 24), (5, 60), (6, 120)])
def test_number_of_overlapping_pairs(n, count):
    pairs = itertools.permutations(itertools.combinations(range(n), 2), 2)
    assert sum(len({*t, *s}) == 3 for t, s in pairs) == count == n * (n - 1) * (n - 2)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.integers(0, 50), min_size=1, max_size=12).filter(any), st.integers(0, 30))
def test_variance_obeys_its_bound_up_to_one_bin_a_point(masses, spare):
    pi, n = np.array(masses) / sum(masses), max(len(masses), 2) + spare
    sup = max(masses) * len(masses) / sum(masses)
    assert 0 <= theory.criterion_variance(pi, n) <= theory.criterion_variance_bound(n, sup) + 1e-12


def test_variance_bound_is_attained_and_has_the_stated_growth():
    assert theory.criterion_variance_bound(5, 1) == pytest.approx(8 / 5)
    assert theory.criterion_variance_bound(6, 3) == pytest.approx(8)


@pytest.mark.parametrize("size", [2, 7])
def test_remainder_is_attained_by_errors_with_one_spike(size):
    errors = size * np.eye(size) - 1
    assert theory.histogram_remainder(errors.var(axis=0)) == pytest.approx(size - 1)


@pytest.mark.parametrize("pi", [THIRDS, [1], [Fraction(1, 4), 0, Fraction(3, 4)]])
def test_counts_follow_from_the_assignments(pi):
    expected = {}
    for labels, w in assignments(pi, 5):
        key = tuple(labels.count(k) for k in range(len(pi)))
        expected[key] = expected.get(key, 0.0) + float(w)
    counts, chances = theory.enumerate_counts(pi, 5)
    assert len(counts) == len(expected)
    assert dict(zip(map(tuple, counts.tolist()), chances)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (theory.histogram_risk, ([0.5, 0.6], 4), "sum to 1"),
        (theory.histogram_risk, ([], 4), "sum to 1"),
        (theory.histogram_risk, ([1.5, -0.5], 4), "non-negative"),
        (theory.histogram_risk, ([np.nan, 1], 4), "non-negative"),
        (theory.histogram_risk, ([0.9, 0.1], 4, 1.0), "at least 1.64"),
        (theory.criterion_variance, ([1], 1), "n must be"),
        (theory.criterion_variance_bound, (5, 0.5), "density_bound must be"),
        (theory.histogram_remainder, ([],), "each candidate"),
        (theory.enumerate_counts, ([0.01] * 100, 1000), "too many outcomes"),
    ],
)
def test_bad_arguments_are_named(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
