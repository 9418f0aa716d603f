"""What every rule starts from: the candidates built on I₁, with their norms and means on I₂."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from densagg.aggregation.candidates import build, name_candidates
from densagg.aggregation.split import default_holdout, random_folds, random_split
from densagg.arrays import Array, Indices, Seed, to_array
from densagg.densities import Density
from densagg.parallel import Workers, mapped
from densagg.sample import Sample, read
from densagg.ties import Untied, untie


@dataclass(frozen=True, eq=False)
class Trial:
    """The candidates on one split."""

    densities: list[Density]
    norms: Array  # ∫ p_N²
    means: Array  # of p_N over I₂
    holdout: Indices  # the user's row numbers of I₂

    @property
    def scores(self) -> Array:
        """J_N."""
        return self.norms - 2 * self.means


def run_trials(
    x: Any, candidates: Any, weights: Any, holdout: Any, folds: Any, rng: Seed, workers: Workers
) -> tuple[Untied, tuple[Any, ...], list[Trial]]:
    """Score the candidates on each fold, or on one split if `folds` is None.

    The split is of the untied rows. So the copies of a row stay on one side of it, point
    masses are on neither, and a rounded value is scored somewhere in its rounding interval.
    The candidates see the rows of I₁ as the user gave them.
    """
    named = name_candidates(candidates)
    sample = read(x, weights, numbered=True)
    untied = untie(sample)
    assert sample.rows is not None
    m = len(untied.sample.values)
    unit = np.arange(m) if untied.unit is None else untied.unit
    listed = None
    if folds is not None:
        splits = random_folds(m, min(5, m) if folds == "default" else folds, rng)
    elif holdout is None or isinstance(holdout, Integral):
        splits = [random_split(m, _read_size(holdout, len(unit), m, len(named)), rng)]
    else:
        listed = _read_rows(holdout, len(to_array(x, "x")[0]))
        splits = [np.isin(np.arange(m), unit[np.isin(sample.rows, listed)])]
        if splits[0].all() or not splits[0].any():
            raise ValueError("holdout must leave observations on both sides of the split")

    points, masses = untied.scattered(), untied.sample.masses
    tasks = []
    for held in splits:
        train = sample.take((unit >= 0) & ~held[unit])
        test = Sample(points[held], masses[held] / masses[held].sum())
        tasks += [(name, candidate, train, test) for name, candidate in named.items()]
    results = mapped(_try, tasks, workers)

    trials = []
    for j, held in enumerate(splits):
        densities, norms, means = zip(*results[j * len(named) :][: len(named)], strict=True)
        rows = np.sort(sample.rows[(unit >= 0) & held[unit]]) if listed is None else listed
        trials.append(Trial(list(densities), np.array(norms), np.array(means), rows))
    return untied, tuple(named), trials


def _try(task: tuple[Any, Any, Sample, Sample]) -> tuple[Density, float, float]:
    name, candidate, train, test = task
    try:
        density = build(candidate, train)
        norm, mean = density.squared_norm(), float(test.masses @ density.pdf(test.values))
        if not (0 < norm < np.inf and np.isfinite(mean)):
            raise ValueError(f"its squared norm is {norm:g} and its held-out mean is {mean:g}")
    except Exception as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"candidate {name!r} failed: {error}") from error
    return density, norm, mean


def _read_size(holdout: Any, n: int, m: int, count: int) -> int:
    """How many of the `m` untied rows to hold out, when the user counts `n` rows."""
    if holdout is None:
        return default_holdout(m, count)
    if not 1 <= holdout < n:
        raise ValueError(f"holdout must be from 1 to {n - 1} for {n} rows, not {holdout}")
    return min(max(round(holdout * m / n), 1), m - 1)


def _read_rows(holdout: Any, n: int) -> Indices:
    rows = np.asarray(holdout)
    if rows.dtype == bool and rows.shape == (n,):
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or not len(rows):
        raise ValueError(f"holdout must be a number of rows or a list of row numbers: {holdout!r}")
    if rows.min() < 0 or rows.max() >= n or len(np.unique(rows)) < len(rows):
        raise ValueError(f"the row numbers in holdout must be distinct, and from 0 to {n - 1}")
    return np.sort(rows).astype(np.intp)
