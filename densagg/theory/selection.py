"""Bounds with explicit constants for selection by a held-out sample."""

import math

from densagg.theory.checks import require_at_least


def bernstein_bound(t: float, n: int, *, second_moment: float, upper: float) -> float:
    r"""Bound the probability that a sample mean exceeds its expectation by ``t`` or more.

    For :math:`n` independent copies of :math:`\zeta \le b` with :math:`\mathbb E\zeta^2 \le v`,
    the probability is at most

    .. math:: \exp\Big(-\frac{n t^2}{2v + 2bt/3}\Big).

    See :ref:`sec-bernstein` for the proof.

    Parameters
    ----------
    t : float
        The deviation, at least 0.
    n : int
        The sample size.
    second_moment : float
        The bound :math:`v > 0` on the second moment about zero.
    upper : float
        The bound :math:`b \ge 0` on the variable itself, before centring.

    Returns
    -------
    float
        The bound for the upper tail. Double it for both tails if :math:`|\zeta| \le b`.

    Examples
    --------
    >>> from densagg.theory import bernstein_bound
    >>> round(bernstein_bound(0.3, 100, second_moment=1, upper=1), 4)
    0.0167
    """
    require_at_least(0, t=t, upper=upper)
    require_at_least(1, n=n)
    _require_positive(second_moment=second_moment)
    return math.exp(-n * t * t / (2 * second_moment + 2 * upper * t / 3))


def maximal_bound(
    n_functions: int, n_holdout: int, *, theta: float, density_bound: float, upper: float
) -> float:
    r"""Bound the expected largest of several penalised errors of held-out means.

    Let :math:`\nu(f)` be the mean of :math:`f` over :math:`n_2` draws from a density
    :math:`p \le L`, less :math:`\int fp`. For fixed functions :math:`f_1, \dots, f_M \le b`,

    .. math::

        \mathbb E \max_j \{2\nu(f_j) - \theta \|f_j\|^2\}
        \le \Big(\frac{2L}{\theta} + \frac{2b}{3}\Big) \frac{\log M}{n_2}.

    See :ref:`sec-maximal-inequality` for the proof.

    Parameters
    ----------
    n_functions : int
        The number :math:`M` of functions.
    n_holdout : int
        The number :math:`n_2` of held-out points.
    theta : float
        The weight :math:`\theta > 0` of the penalty.
    density_bound : float
        The bound :math:`L` on the density.
    upper : float
        The bound :math:`b \ge 0` on the functions, over the support of the density.

    Returns
    -------
    float
        The right side of the inequality.

    Examples
    --------
    >>> from densagg.theory import maximal_bound
    >>> round(maximal_bound(20, 1000, theta=0.5, density_bound=1, upper=3), 4)
    0.018
    """
    require_at_least(0, upper=upper)
    require_at_least(1, n_functions=n_functions, n_holdout=n_holdout)
    _require_positive(theta=theta, density_bound=density_bound)
    return (2 * density_bound / theta + 2 * upper / 3) * math.log(n_functions) / n_holdout


def selection_bound(
    oracle: float, n_candidates: int, n_holdout: int, *, density_bound: float, overshoot: float
) -> float:
    r"""Bound the risk of the density that :func:`densagg.select` chooses.

    With :math:`\alpha = (\log M)/n_2`, and for every :math:`M` and :math:`n_2`,

    .. math::

        \mathbb E\|p_{\tilde N} - p\|^2
        \le \Big(\sqrt{R + (2L + 2\bar b/3)\,\alpha} + \sqrt{2L\alpha}\Big)^2.

    See :ref:`sec-explicit-constants` for the proof. The bound rises with :math:`R`, :math:`L`
    and :math:`\bar b`, so upper bounds may stand in for them.

    Parameters
    ----------
    oracle : float
        The mean :math:`R` of the least loss among the candidates. The least risk is an upper bound.
    n_candidates : int
        The number :math:`M` of candidates.
    n_holdout : int
        The number :math:`n_2` of held-out points.
    density_bound : float
        The bound :math:`L` on the true density.
    overshoot : float
        The mean :math:`\bar b` of the most by which any candidate exceeds the true density,
        over the support of that density.

    Returns
    -------
    float
        The right side of the inequality.

    Examples
    --------
    >>> from densagg.theory import selection_bound
    >>> round(selection_bound(0.01, 20, 10_000, density_bound=1, overshoot=3), 4)
    0.017
    """
    require_at_least(0, oracle=oracle, overshoot=overshoot)
    require_at_least(1, n_candidates=n_candidates, n_holdout=n_holdout)
    _require_positive(density_bound=density_bound)
    alpha = math.log(n_candidates) / n_holdout
    noise = 2 * density_bound * alpha
    return (math.sqrt(oracle + noise + 2 * overshoot * alpha / 3) + math.sqrt(noise)) ** 2


def _require_positive(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < math.inf:
            raise ValueError(f"{name} must be finite and positive, not {value}")
