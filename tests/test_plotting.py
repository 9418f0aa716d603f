import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
import seaborn as sns
from matplotlib.figure import Figure
from scipy import integrate, stats

import densagg
from densagg.densities import NormalMixture, as_density

plt.switch_backend("agg")


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def x():
    return np.random.default_rng(0).normal(size=1000)


def radii(ax):
    """The distance of each contour from the origin, outermost first."""
    paths = ax.collections[-1].get_paths()
    return [np.linalg.norm(path.vertices, axis=1).mean() for path in paths]


def test_the_curve_is_the_density_and_holds_its_mass(ax, x):
    p = densagg.kde(x)
    assert p.plot(ax, color="red", label="mine") is ax
    (line,) = ax.lines
    t, heights = line.get_data()
    assert np.allclose(heights, p.pdf(t))
    assert integrate.trapezoid(heights, t) == pytest.approx(1, abs=0.002)
    assert (line.get_color(), line.get_label(), ax.get_ylim()[0]) == ("red", "mine", 0)


def test_the_default_axes_are_the_current_ones(x):
    figure, (first, _) = plt.subplots(2)
    plt.sca(first)
    assert densagg.kde(x).plot() is first
    plt.close(figure)


def test_a_histogram_has_vertical_steps_down_to_zero(ax):
    densagg.histogram([0.1, 0.2, 0.3, 0.8], bins=2, bounds=(0, 1)).plot(ax)
    t, heights = ax.lines[0].get_data()
    jumps = np.flatnonzero(np.diff(heights))
    assert np.allclose(t[jumps], [0, 0.5, 1])
    assert np.diff(t)[jumps].max() < 1e-15


@pytest.mark.parametrize("estimator", [densagg.fit, densagg.kde, densagg.histogram])
def test_heavy_tails_and_outliers_stay_out_of_the_range(estimator, x):
    for data in (np.random.default_rng(0).standard_cauchy(5000), np.r_[x, -1e12, 1e12]):
        low, high = estimator(data).plot(Figure().subplots()).get_xlim()
        assert -30 < low < -2
        assert 2 < high < 30


def test_a_small_far_cluster_is_shown(ax, x):
    t, heights = densagg.kde(np.r_[x[:950], 1e4 + x[950:]]).plot(ax).lines[0].get_data()
    assert heights[t > 9000].max() > 0.01


@pytest.mark.parametrize("estimator", [densagg.fit, densagg.kde])
def test_a_point_mass_does_not_hide_the_rest(ax, x, estimator):
    estimator(np.r_[np.zeros(1900), 5 + x[:100]]).plot(ax)
    assert ax.get_xlim()[0] < 0 < 7 < ax.get_xlim()[1]
    assert 0.02 < ax.get_ylim()[1] < 0.1  # The continuous part peaks at 0.05 * 0.4.


def test_limits_and_labels_that_are_set_are_kept(ax, x):
    ax.set(xlim=(20, -10), xlabel="mine")
    t = densagg.kde({"theirs": x}).plot(ax).lines[0].get_xdata()
    assert (ax.get_xlim(), ax.get_xlabel()) == ((20, -10), "mine")
    assert (t[0], t[-1]) == pytest.approx((-10, 20))


def test_column_names_are_text_and_not_formulas(ax, x):
    densagg.kde({r"$\nonsense{ in $": x, "y": x**3}).plot(ax)
    ax.figure.draw_without_rendering()  # As a formula the name would raise here.
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"\$\nonsense{ in \$", "y")


@pytest.mark.parametrize("d", [2, 5])
def test_contours_enclose_their_stated_masses(ax, d):
    NormalMixture(1, np.zeros(d), np.eye(d)).plot(ax)
    # The levels are quantiles of 2,000 draws, with standard errors of at most 0.011.
    assert stats.rayleigh.cdf(radii(ax)) == pytest.approx([0.95, 0.75, 0.5, 0.25], abs=0.035)


def test_a_marginal_without_a_formula_comes_from_draws(ax):
    densagg.kde(np.random.default_rng(0).normal(size=(2000, 3)), 0.3, kernel="epanechnikov").plot(
        ax
    )
    assert stats.rayleigh.cdf(radii(ax)[0]) == pytest.approx(0.95, abs=0.03)


def test_independent_heavy_tails_have_four_unbroken_contours(ax):
    densagg.multi_index(np.random.default_rng(0).standard_cauchy((2000, 3))).plot(ax)
    # A kernel estimate from draws would break the outermost into a hundred islands.
    assert sum(np.sum(path.codes == path.MOVETO) for path in ax.collections[-1].get_paths()) < 12


def test_many_outliers_do_not_set_the_range_of_a_table(ax):
    rng = np.random.default_rng(0)
    x = np.where(rng.random((1000, 6)) < 0.05, -9999, rng.normal(size=(1000, 6)))
    densagg.multi_index(x, dimension=0).plot(ax)
    assert stats.rayleigh.cdf(radii(ax)) == pytest.approx([0.95, 0.75, 0.5, 0.25], abs=0.05)


def test_contours_follow_the_colour_cycle_and_reach_the_legend(ax, x):
    for label in "ab":
        densagg.kde(x.reshape(-1, 2)).plot(ax, label=label)
    assert [text.get_text() for text in ax.legend().get_texts()] == ["a", "b"]
    assert not np.array_equal(*(contours.get_edgecolor() for contours in ax.collections))


def test_index_kde_shows_its_index(ax, x):
    table = x.reshape(-1, 4)
    t, heights = densagg.index_kde(table, [0, 1, 0, 0], 0.3).plot(ax).lines[0].get_data()
    assert np.allclose(
        heights, stats.norm.pdf(t[:, None], table[:, 1], 0.3).mean(axis=1), atol=1e-6
    )
    assert ax.get_xlabel() == "index 1"


@pytest.mark.parametrize("dimension", [0, 1, 2, 3])
def test_multi_index_shows_the_data_in_the_index_space(ax, dimension):
    table = densagg.datasets.hidden_signal("A", 4, rng=0).sample(300, rng=0)
    p = densagg.multi_index(table, dimension=dimension)
    p.plot(ax)
    assert ax.get_xlabel() == ("index 1" if dimension else "column 0")
    if dimension == 1:
        heights, edges, _ = ax.patches[0].get_data()
        assert np.allclose(heights, np.histogram(p.transform(table), edges, density=True)[0])
    if dimension > 1:
        drawn = np.sort(ax.collections[0].get_offsets(), axis=0)
        assert np.allclose(drawn, np.sort(p.transform(table)[:, :2], axis=0))


def test_another_librarys_density_can_be_drawn(ax):
    t, heights = as_density(stats.expon()).plot(ax).lines[0].get_data()
    assert heights.max() == pytest.approx(1)
    assert 4 < t[-1] < 10


def test_matplotlib_and_seaborn_take_the_bin_edges(x):
    edges, heights = densagg.histogram_bin_edges(x), densagg.histogram(x).heights
    assert np.allclose(plt.hist(x, bins=edges, density=True)[0], heights)
    plt.close()
    bars = sns.histplot(x, bins=edges, stat="density", ax=Figure().subplots()).patches
    assert np.allclose([bar.get_height() for bar in bars], heights)


def test_kstest_takes_the_cdf(x):
    p = densagg.fit(x[:500])
    assert stats.kstest(x[500:], p.cdf).statistic < 0.1
    assert stats.kstest(x[500:] + 1, p.cdf).pvalue < 1e-10


def test_without_matplotlib_the_error_says_what_to_install():
    code = "import sys, densagg; sys.modules['matplotlib'] = None; densagg.kde([1, 2, 4]).plot()"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install matplotlib" in result.stderr
