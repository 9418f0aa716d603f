"""`fit` on a table: the index models, beside normal mixtures of full dimension."""

import numpy as np

from densagg.arrays import Seed
from densagg.index.estimator import MultiIndex, Table
from densagg.index.mixtures import Family, Model, improve, ordered, ranked, starts
from densagg.index.pursuit import Choice, pursue
from densagg.index.refit import HOPELESS, MOST_ROWS, Line, Refit, exponential_weights
from densagg.parallel import Workers
from densagg.sample import Sample

EFFORT = 3  # times the starts of `multi_index`
TEMPERATURE = 5.0
FREE: list[tuple[Family, int]] = [("free", 2), ("free", 3), ("free", 5)]


def fit_table(sample: Sample, *, line: Line, rng: Seed, workers: Workers) -> MultiIndex:
    """Weigh the index models and the full ones by merit. `line` is an estimator on the line."""
    generator, table = np.random.default_rng(rng), Table.of(sample)
    choice = pursue(table.bulk, generator, effort=EFFORT)
    refit = Refit(table.data, generator, EFFORT, workers, line)
    fits = refit.of(choice, HOPELESS)
    if choice.joint.dimension < len(table.data.points):
        full = _promising(refit, choice, max(fit.merit for fit in fits))
        if full is not None:
            fits.append(refit.average(refit.members(full)))
    merits = np.array([fit.merit for fit in fits])
    return table.estimate(fits, exponential_weights(merits / TEMPERATURE), choice.scores)


def _promising(refit: Refit, choice: Choice, rival: float) -> Model | None:
    """The best of a few mixtures of full dimension, unless its merit is far below `rival`."""
    data = refit.data.thinned(MOST_ROWS)
    rival *= data.size / refit.data.size
    model = refit.carry(choice.joint, choice.data) if choice.joint.dimension else choice.joint
    basis = data.complete(model.basis)
    same = model.padded(basis, "free")
    models = starts(data, same, [("scaled", 2), ("scaled", 3), *FREE], refit.rng)
    if model.dimension:  # Clusters are easier to find in the index space than among the noise.
        inside = [improve(m, data, 5) for m in starts(data, model, FREE, refit.rng)]
        models += [same, model.padded(basis, "scaled"), *(m.padded(basis, "free") for m in inside)]
    best = ranked([improve(m, data, 20, bar=rival - HOPELESS) for m in models], data)[0]
    return ordered(best, data) if best.merit(data.size) > rival - 3 * HOPELESS else None
