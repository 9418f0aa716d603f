"""`fit` on a table: the index models, beside mixtures of full dimension."""

import numpy as np

from densagg.arrays import Seed
from densagg.index.estimator import MultiIndex, Table
from densagg.index.mixtures import Model, improve, ordered
from densagg.index.pursuit import pursue
from densagg.index.refit import MOST_ROWS, HOPELESS, Line, Refit, ranked, weights
from densagg.parallel import Workers
from densagg.sample import Sample

EFFORT = 3  # times the starts of `multi_index`
TEMPERATURE = 5.0


def fit_table(sample: Sample, *, line: Line, rng: Seed, workers: Workers) -> MultiIndex:
    """Weigh the index models against full mixtures by merit. `line` estimates in dimension 1."""
    generator, table = np.random.default_rng(rng), Table.of(sample)
    choice = pursue(table.bulk, generator, effort=EFFORT)
    refit = Refit(table.data, generator, EFFORT, workers, line)
    fits = refit.of(choice)
    d = len(table.data.points)
    if choice.joint.dimension < d:
        start = _full(refit, refit.carry(choice.joint, choice.data) if choice.joint.dimension else choice.joint, max(fit.merit for fit in fits))
        if start is not None:
            fits.append(refit.average("normal mixtures in every direction", refit.members(start)))
    merits = np.array([fit.merit for fit in fits])
    return table.estimate(fits, weights(merits / TEMPERATURE), choice.scores)


def _full(refit: Refit, model: Model, rival: float) -> Model | None:
    from densagg.index.mixtures import starts
    data = refit.data
    basis = data.complete(model.basis)
    same = model.padded(basis, "free")
    plan = [("scaled", 2), ("scaled", 3)] + [("free", 2), ("free", 3),("free",5)]
    first = starts(data, basis, same.within, plan, refit.rng)
    if model.dimension:
        first += [same, model.padded(basis, "scaled")]
        first += [improve(m, data, 5).padded(basis, "free") for m in starts(data, model.basis, model.within, plan[2:], refit.rng)]
    best = ranked([improve(m, data, 20, bar=rival - HOPELESS) for m in first], data)[0]
    return ordered(best, data) if best.merit(data.size) > rival - 3*HOPELESS else None
