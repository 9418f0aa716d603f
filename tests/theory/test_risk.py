import numpy as np
import pytest
from scipy import stats

import densagg
from densagg.theory import risk_study


def test_a_risk_study_matches_the_exact_risk_of_a_kernel_estimator():
    n, h = 40, 0.5
    exact = (1 / (n * h) + (1 - 1 / n) / np.sqrt(1 + h**2) - 2 / np.sqrt(1 + h**2 / 2) + 1) / (
        2 * np.sqrt(np.pi)
    )
    study = risk_study({"kde": lambda x, rng: densagg.kde(x, h)}, stats.norm(), n, replications=500)
    assert study.mean[0] == pytest.approx(exact, abs=3 * study.standard_error[0])
    assert study.standard_error[0] < exact / 20
