"""The index space without a net: I₁ builds one candidate of each dimension, and I₂ chooses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from densagg.aggregation.split import random_split
from densagg.arrays import Array
from densagg.index.directions import propose, ripples
from densagg.index.independent import Product
from densagg.index.mixtures import Family, Model, improve, ordered, starts
from densagg.index.whitening import Whitened, whiten
from densagg.sample import Sample

PLAN: list[tuple[Family, int]] = [
    ("scaled", 2),
    *[("tied", size) for size in (2, 5, 10, 20)],
    *[("free", size) for size in (3, 7)],
]
LARGEST_DIMENSION = 10
MARGIN = 3.0  # a likelihood ratio of e³ = 20 on I₂ settles a comparison
LOG=[]

@dataclass(frozen=True, eq=False)
class Choice:
    """Two models of the chosen dimension, in the coordinates `data` that whiten I₁."""

    joint: Model
    product: Product
    data: Whitened
    scores: dict[int, float]  # by dimension, the mean log-likelihood ratio to the normal on I₂


def pursue(
    sample: Sample, rng: np.random.Generator, *, dimension: int | None = None, effort: int = 1
) -> Choice:
    """Add directions until the held-out rows see no gain, or until `dimension` is reached."""
    n, d = sample.values.shape
    if n > (enough := max(12_000, 2 * d**2)):
        sample, n = sample.take(random_split(n, enough, rng)), enough
    held = random_split(n, n // 4, rng)
    first, second = whiten(sample.take(~held)), sample.take(held)
    z = ((second.values - first.centre) @ first.matrix).T

    def score(model: Model | Product) -> float:
        # With 1% of normal density mixed in, no single row can veto a candidate.
        return float(second.masses @ np.logaddexp(np.log(0.99) + model.log_ratio(z), np.log(0.01)))

    joint, product = Model.normal(d), Product(())
    scores, merit = {0: 0.0}, 0.0
    known = ripples(first, RIP * effort, rng)
    for k in range(min(d, LARGEST_DIMENSION) if dimension is None else dimension):
        direction = propose(first, joint, known, effort, rng)
        line = _extend(Model.normal(d), direction, first, rng)
        larger = _extend(joint, direction, first, rng) if k else line
        longer = Product((*product.factors, line))
        if k:  # The larger model must not win merely because its mixture came out better.
            marginal = larger.mapped(larger.basis[:, :k], np.eye(k + 1, k))
            marginal = improve(marginal, first, 5, turn=True)
            if score(marginal) > scores[k]:
                joint, scores[k] = marginal, score(marginal)
                merit = max(merit, marginal.merit(first.size))
        best = max(larger, longer, key=lambda model: model.merit(first.size))
        scores[k + 1] = score(best)
        gain = second.size * (scores[k + 1] - scores[k])
        LOG.append((round(gain),round(best.merit(first.size) - merit),type(best).__name__[0]))
        tie_broken = gain > -MARGIN and gain + best.merit(first.size) - merit > 3 * MARGIN
        if dimension is None and not (gain > MARGIN or tie_broken):
            break
        joint, product, merit = larger, longer, best.merit(first.size)
    return Choice(joint, product, first, scores)

RIP=6000
def _extend(model: Model, direction: Array, data: Whitened, rng: np.random.Generator) -> Model:
    """The best mixture on the model's space and `direction`, turned to fit the data."""
    basis = np.c_[model.basis, direction]
    same = model.padded(basis, "free")
    fits = [improve(m, data, 5) for m in starts(data, basis, same.within, PLAN, rng)]
    if model.dimension:
        fits.append(improve(same, data, 5))
    fits.sort(key=lambda m: -m.merit(data.size))
    fits = [improve(m, data, 12, turn=True) for m in fits[:2]]
    return ordered(max(fits, key=lambda m: m.merit(data.size)), data)
