r"""What selecting or aggregating :math:`M` candidates costs, beyond the loss of the oracle.

The upper bounds hold given the first subsample, and :math:`\alpha = (\log M) / n_2`.
"""

import math

import numpy as np
from scipy import special, stats

from densagg.theory.checks import require_at_least
from densagg.theory.selection import maximal_bound

_MAX_POINTS = 10**7


def selector_lower_bound(n_candidates: int, n: int) -> float:
    r"""Excess risk that no selector can avoid, on the worst candidates and truth.

    .. math:: \frac14 \sqrt{\frac{\log M}{n}},

    for :math:`M \ge 4` and :math:`\log M \le 4 n`; derived in :ref:`sec-selector-lower-bound`.

    Parameters
    ----------
    n_candidates : int
        The number of candidates, :math:`M`.
    n : int
        The number of points that the selector sees.

    Examples
    --------
    >>> from densagg.theory import selector_lower_bound
    >>> round(selector_lower_bound(16, n=100), 4)
    0.0416
    """
    require_at_least(4, n_candidates=n_candidates)
    require_at_least(math.log(n_candidates) / 4, n=n)
    return math.sqrt(math.log(n_candidates) / n) / 4


def square_wave_excess(n_candidates: int, n: int, amplitude: float | None = None) -> float:
    r"""Exact excess risk of the selection rule in the example behind the lower bound.

    The candidates are :math:`1 + e_N`, for orthonormal square waves :math:`e_N` on [0, 1], and the
    truth is :math:`1 + \tau e_j`. The rule scores all :math:`n` points and breaks ties at random.
    Its excess risk is :math:`2 \tau \, \mathbb P(\tilde N \ne j)`, where

    .. math:: \mathbb P(\tilde N = j) = \sum_{y=0}^n \mathbb P(Y_j = y) \,
        \frac{F(y)^M - F(y-1)^M}{M \, (F(y) - F(y-1))}.

    Here :math:`Y_j` is binomial :math:`(n, (1 + \tau)/2)`, and :math:`F` is the binomial
    :math:`(n, 1/2)` distribution function. See :ref:`sec-square-wave-exact`.

    Parameters
    ----------
    n_candidates : int
        The number of candidates, :math:`M`.
    n : int
        The sample size, at most ten million.
    amplitude : float, optional
        :math:`\tau`, between 0 and 1. By default :math:`\tau^2 = (\log M) / (4 n)`.

    Examples
    --------
    >>> from densagg.theory import square_wave_excess
    >>> round(square_wave_excess(16, n=100), 4)
    0.1308
    """
    require_at_least(1, n_candidates=n_candidates, n=n)
    if n > _MAX_POINTS or n % 1:
        raise ValueError(f"n must be a whole number, at most {_MAX_POINTS:,}, not {n}")
    tau = math.sqrt(math.log(n_candidates) / (4 * n)) if amplitude is None else amplitude
    if not 0 <= tau <= 1:
        raise ValueError(f"the amplitude must lie between 0 and 1, not {tau}")
    m, y, rival = float(n_candidates), np.arange(n + 1), stats.binom(n, 0.5)
    # Powers go through log1p, since F(y) can be within rounding error of 1 while F(y)^M is small.
    none_above = np.exp(special.xlog1py(m - 1, -rival.sf(y)))
    tiny = np.finfo(float).tiny
    level = np.clip(rival.pmf(y) / np.maximum(rival.cdf(y), tiny), tiny, 1)
    wins_tie = -np.expm1(special.xlog1py(m, -level)) / (m * level)
    correct = stats.binom.pmf(y, n, (1 + tau) / 2) @ (none_above * wins_tie)
    return 2 * tau * max(1 - float(correct), 0.0)


def slow_remainder(
    n_candidates: int, n_holdout: int, *, density_bound: float, norm: float, upper: float
) -> float:
    r"""Remainder of the selector, and of the convex aggregate, with leading constant 1.

    .. math:: 2 \rho \sqrt{2 L \alpha} + \tfrac23 b \alpha,

    derived in :ref:`sec-selector-upper-bound`.

    Parameters
    ----------
    n_candidates, n_holdout : int
        The number of candidates, :math:`M`, and of held-out points, :math:`n_2`.
    density_bound : float
        A bound :math:`L` on the true density.
    norm, upper : float
        Bounds :math:`\rho` on every :math:`\|p_N\|`, and :math:`b` on every :math:`p_N`.

    Examples
    --------
    >>> from densagg.theory import slow_remainder
    >>> round(slow_remainder(16, 100, density_bound=2, norm=2**0.5, upper=2), 4)
    0.9789
    """
    require_at_least(1, n_candidates=n_candidates, n_holdout=n_holdout)
    require_at_least(0, density_bound=density_bound, norm=norm, upper=upper)
    alpha = math.log(n_candidates) / n_holdout
    return 2 * norm * math.sqrt(2 * density_bound * alpha) + 2 * upper * alpha / 3


def q_remainder(
    n_candidates: int, n_holdout: int, *, density_bound: float, overshoot: float
) -> float:
    r"""Most by which the risk of the Q-aggregate exceeds the loss of the best candidate.

    .. math:: \big(4 L + \tfrac23 b\big) \, \alpha,

    derived in :ref:`sec-q-aggregation`.

    Parameters
    ----------
    n_candidates, n_holdout : int
        The number of candidates, :math:`M`, and of held-out points, :math:`n_2`.
    density_bound : float
        A bound :math:`L` on the true density.
    overshoot : float
        A bound :math:`b` on how far any candidate rises above the best one.

    Examples
    --------
    >>> from densagg.theory import q_remainder
    >>> round(q_remainder(16, 100, density_bound=2, overshoot=2), 4)
    0.2588
    """
    require_at_least(1, n_candidates=n_candidates)
    require_at_least(0, overshoot=overshoot)
    return maximal_bound(
        n_candidates, n_holdout, theta=0.5, density_bound=density_bound, upper=overshoot
    )


def linear_remainder(n_candidates: int, n_holdout: int, *, density_bound: float) -> float:
    r"""Most by which the risk of the linear or the convex aggregate exceeds its oracle's loss.

    .. math:: \frac{L \, (M - 1)}{n_2},

    derived in :ref:`sec-linear-aggregation`.

    Parameters
    ----------
    n_candidates, n_holdout : int
        The number of candidates, :math:`M`, and of held-out points, :math:`n_2`.
    density_bound : float
        A bound :math:`L` on the true density.

    Examples
    --------
    >>> from densagg.theory import linear_remainder
    >>> linear_remainder(16, 100, density_bound=2)
    0.3
    """
    require_at_least(1, n_candidates=n_candidates, n_holdout=n_holdout)
    require_at_least(0, density_bound=density_bound)
    return density_bound * (n_candidates - 1) / n_holdout
