"""The density inside the chosen space: an average of mixtures, fitted to all the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from densagg.arrays import Array
from densagg.densities import Density, Mixture, NormalMixture
from densagg.densities.independent import Independent
from densagg.index.independent import Product
from densagg.index.mixtures import Family, Model, improve, ordered, starts
from densagg.index.pursuit import Choice
from densagg.index.whitening import Whitened
from densagg.parallel import Workers, mapped
from densagg.sample import Sample

Line = Callable[[Sample], Density]

SIZES: dict[Family, tuple[int, ...]] = {
    "scaled": (2, 3, 4),
    "free": (2, 3, 4, 6, 9, 13, 20, 30),
    "tied": (2, 3, 4, 6, 9, 13, 20, 30, 45),
}
HOPELESS = 30.0  # a model that is this far behind in merit gets no more work
MOST_ROWS = 40_000  # for trying sizes; the mixtures that are kept then see every row


@dataclass(frozen=True, eq=False)
class Fitted:
    """A density `inner` for the whitened coordinates along `basis`, and its merit."""

    name: str
    basis: Array
    inner: Density
    merit: float


@dataclass(frozen=True, eq=False)
class Refit:
    """The means of fitting models to `data`. `effort` is the number of starts for each size."""

    data: Whitened
    rng: np.random.Generator
    effort: int
    workers: Workers
    line: Line | None = None  # an estimator on the line, to be averaged with the mixtures

    def of(self, choice: Choice) -> list[Fitted]:
        """Refit the joint model of `choice`, its product model, or both if they are close."""
        k, size = choice.joint.dimension, choice.data.size
        if k == 0:
            return [Fitted("a normal density", choice.joint.basis, _normal(1), 0.0)]
        lead = choice.product.merit(size) - choice.joint.merit(size) if k > 1 else -np.inf
        fits = []
        if lead < HOPELESS:
            fits.append(self.average("normal mixtures", self.members(self.carry(choice.joint, choice.data))))
        if lead > -HOPELESS:
            factors = sorted(choice.product.factors, key=lambda factor: -factor.gain)
            lines = [self.members(self.carry(factor, choice.data)) for factor in factors]
            product = Product(tuple(models[0] for models in lines))
            inner = Independent(tuple(self.average("", models).inner for models in lines))
            fits.append(Fitted("independent coordinates", product.basis, inner, product.merit(self.data.size)))
        return fits

    def carry(self, model: Model, old: Whitened) -> Model:
        """Rewrite a model from the coordinates `old`, and adjust it to all the rows."""
        columns, new = old.matrix @ model.basis, self.data.matrix
        units = np.abs(new).max(axis=1, keepdims=True)
        basis, triangle = np.linalg.qr(np.linalg.solve(new / units, columns / units))
        matrix = np.linalg.inv(triangle)
        model = model.mapped(basis, matrix, (old.centre - self.data.centre) @ columns @ matrix)
        return ordered(improve(model, self.data, 10, turn=True), self.data)

    def members(self, model: Model) -> list[Model]:
        """The best mixtures of many sizes on the space of `model`, the very best first."""
        data, some = self.data, self.data.thinned(MOST_ROWS)
        ladders = [
            starts(some, model.basis, model.within, [(family, k) for k in sizes], self.rng)
            for family, sizes in SIZES.items()
            for _ in range(1 if family == "scaled" else self.effort)
        ]
        rival = improve(model, some, 0)
        climbed = mapped(partial(_ascend, data=some, rival=rival), ladders, self.workers)
        fits = ranked([rival, *chain(*climbed)], some)
        least = fits[0].merit(some.size) - HOPELESS
        fits = [fit for fit in fits[: 6 * self.effort] if fit.merit(some.size) >= least]
        # The sharpest of them locates the space best.
        basis = improve(max(fits, key=lambda fit: fit.gain), data, 15, turn=True).basis
        return ranked([improve(replace(fit, basis=basis), data, 5) for fit in fits], data)

    def average(self, name: str, models: Sequence[Model]) -> Fitted:
        """Exponential weights on Akaike's criterion, for models that share a basis."""
        size, basis = self.data.size, models[0].basis
        d, k = basis.shape
        criteria = np.array([size * model.gain - model.parameters for model in models])
        temperature = T0 + T1 * (models[0].parameters - k * (d - k))
        inner: Density = Mixture(
            weights(criteria / temperature), tuple(model.inner() for model in models)
        )
        if k == 1 and self.line is not None:
            inner = Mixture(np.array([1 - LINE, LINE]), (inner, self.line(self.data.along(basis))))
        return Fitted(name, basis, inner, models[0].merit(size))

T0=8;T1=.3;LINE=.5

def ranked(models: Sequence[Model], data: Whitened) -> list[Model]:
    """The models by decreasing merit."""
    return sorted(models, key=lambda model: -model.merit(data.size))


def weights(logs: Array) -> Array:
    """Weights in proportion to exp(`logs`), without those below 5% of the largest."""
    ratios = np.exp(np.maximum(logs - logs.max(), -10))
    ratios[ratios < 0.05] = 0
    return ratios / ratios.sum()


def _ascend(ladder: Sequence[Model], data: Whitened, rival: Model) -> list[Model]:
    """Fit ever larger mixtures until the merit has stopped rising."""
    fits, best, misses = [], -np.inf, 0
    for start in ladder:
        if len(start.weights) < len(rival.weights) / 3:
            continue
        fits.append(improve(start, data, 20, bar=max(best, rival.merit(data.size)) - HOPELESS))
        merit = fits[-1].merit(data.size)
        misses = 0 if merit > best else misses + 1
        best = max(best, merit)
        if misses == 2 or merit < best - HOPELESS:
            break
    return fits


def _normal(k: int) -> Density:
    return NormalMixture(np.ones(1), np.zeros(k), np.eye(k))
