from functools import partial

import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from scipy import stats

import densagg
from densagg.parallel import mapped


def kernel(x, rng):
    return densagg.select(x, [densagg.kde, densagg.histogram], rng=rng)


def results(workers):
    rng = np.random.default_rng(0)
    x, table = rng.gamma(2, size=300), rng.normal(size=(300, 2)) ** [1, 2]
    kernels = [partial(densagg.kde, bandwidth=h) for h in (0.1, 0.3, 1)]
    study = densagg.theory.risk_study
    return np.concatenate(
        [
            densagg.select(x, kernels, workers=workers).scores,
            densagg.aggregate(x, kernels, workers=workers).coefficients,
            densagg.fit(x, workers=workers).pdf(x),
            densagg.fit(table, workers=workers).pdf(table),
            densagg.multi_index(table, workers=workers).pdf(table),
            densagg.multi_index(table, search="net", workers=workers).pdf(table),
            study({"kde": kernel}, stats.norm(), 50, replications=4, workers=workers).losses[:, 0],
        ]
    )


# Python 3.12 and 3.13 warn when a process with threads, such as pytest's, forks.
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_processes_give_the_same_result():
    assert_array_equal(results(2), results(1))


@pytest.mark.filterwarnings("ignore:::distributed", "ignore::ResourceWarning")
def test_dask_gives_the_same_result():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        assert_array_equal(results(client.get_executor().map), results(1))


def test_lambdas_need_no_pickling():
    assert mapped(lambda i: i * i, range(5), workers=2) == [0, 1, 4, 9, 16]


def test_progress_bar(capsys):
    assert mapped(abs, [-1, -2, -3], progress=True) == [1, 2, 3]
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize("workers", [0, -2, 1.5, "all"])
def test_bad_workers(workers):
    with pytest.raises(ValueError, match="workers"):
        mapped(abs, [1], workers)
