import numpy as np
import pytest
from scipy.linalg import subspace_angles

from densagg.index.nets import SubspaceNet, subspace_distance


def projections(bases):
    return (bases @ bases.transpose(0, 2, 1)).reshape(len(bases), -1)


@pytest.mark.parametrize(
    ("d", "k", "radius"),
    [(2, 1, 0.03), (3, 1, 0.1), (3, 2, 0.1), (4, 1, 0.25), (4, 2, 0.4), (4, 3, 0.25), (5, 2, 0.9)],
)
def test_every_subspace_is_within_the_radius_and_some_are_far(d, k, radius):
    net = SubspaceNet(d, k, radius)
    bases = net.bases()
    assert bases.shape == (net.size, d, k)
    assert np.allclose(bases.transpose(0, 2, 1) @ bases, np.eye(k))
    # The coordinate subspaces lie farthest from a grid with an even number of cells.
    probes = np.linalg.qr(np.random.default_rng(0).standard_normal((1000, d, k)))[0]
    probes = np.concatenate([probes, np.eye(d)[None, :, :k]])
    farthest = np.sqrt(k - (projections(probes) @ projections(bases).T).max(axis=1).min())
    assert radius / 2 < farthest <= radius


@pytest.mark.parametrize("k", [0, 3])
def test_there_is_one_subspace_of_dimension_zero_or_d(k):
    net = SubspaceNet(3, k, 0.01)
    assert net.size == 1
    assert np.allclose(projections(net.bases()), np.eye(3).ravel() * (k == 3))


def test_stretches_of_a_net_join_up():
    net = SubspaceNet(3, 2, 0.2)
    assert np.array_equal(np.concatenate([net.bases(0, 70), net.bases(70, 10**6)]), net.bases())


def test_a_large_net_is_refused_with_its_size():
    with pytest.raises(ValueError, match="6,006,675"):
        SubspaceNet(3, 1, 0.001).bases()  # 3 * 1415**2
    with pytest.raises(ValueError, match=r"6\.0e\+12 subspaces"):
        SubspaceNet(3, 1, 1e-6).bases()  # 3 * 1414214**2
    with pytest.raises(ValueError, match=r"e\+\d{9} subspaces"):
        SubspaceNet(20_000, 10_000, 0.1).bases()  # far too many digits to work out


@pytest.mark.parametrize(("k", "radius"), [(4, 0.1), (-1, 0.1), (1, 0), (1, np.nan), (1, np.inf)])
def test_bad_nets(k, radius):
    with pytest.raises(ValueError, match=r"dimension|radius"):
        SubspaceNet(3, k, radius)


def test_distance_is_the_root_sum_of_squared_sines():
    a, b = np.random.default_rng(0).standard_normal((2, 6, 3))
    assert subspace_distance(a, b) == pytest.approx(np.linalg.norm(np.sin(subspace_angles(a, b))))


def test_distance_between_dimensions():
    plane, line = np.eye(3)[:, :2], [1, 1, 0]
    assert subspace_distance(plane, line) == pytest.approx(0)
    assert subspace_distance(line, plane) == pytest.approx(1)
    assert subspace_distance(np.empty((3, 0)), plane) == pytest.approx(np.sqrt(2))


@pytest.mark.parametrize(
    ("basis", "message"),
    [([1, 0], "rows"), ([0, 0, 0], "independent"), ([1, np.nan, 0], "finite"), (1, "shape")],
)
def test_bad_bases(basis, message):
    with pytest.raises(ValueError, match=message):
        subspace_distance(basis, [1, 0, 0])
