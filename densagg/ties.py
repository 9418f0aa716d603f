"""What tied values mean. Cross-validation reads a tie as evidence of a spike, so ties go first.

A tie is one of four things: rounding, heaping at round numbers, a repeated row, or a point
mass. `untie` turns a sample into one whose rows can be treated as independent draws.
"""

from dataclasses import dataclass, replace

import numpy as np

from densagg.arrays import Array, Indices, Mask, blocks, read_only
from densagg.densities import Density, Mixture, Piecewise
from densagg.lattice import (
    Heaps,
    heaps_off_lattice,
    heaps_on_lattice,
    lattice_step,
    neighbour_counts,
)
from densagg.sample import LARGEST, ROUNDING, Sample, normalised


@dataclass(frozen=True, eq=False)
class Untied:
    """A sample fit for tuning, and what was done to the original to get it."""

    sample: Sample
    grain: Array  # for each column, the size of the finest structure that can be believed
    edge: float = 0.0  # on the line, a point halfway between two grains
    unit: Indices | None = None  # for each original row, its row in `sample`, or -1 in an atom
    atoms: Piecewise | None = None  # the point masses, as narrow boxes
    share: float = 0.0  # their total mass

    def restore(self, density: Density) -> Density:
        """Add the point masses to a density that was estimated from `sample`."""
        if self.atoms is None:
            return density
        return Mixture(np.array([1 - self.share, self.share]), (density, self.atoms))

    def scattered(self) -> Array:
        """The rows of `sample`, with each rounded value moved at random within its interval."""
        values, step = self.sample.values, self.sample.resolution
        if not step or (self.unit is None and np.diff(values[:, 0]).min() > step / 2):
            return values
        return values + step * _noise(len(values))[:, None]


@dataclass(frozen=True, eq=False)
class _Ties:
    """The distinct values of one column, and what their ties were found to be."""

    values: Array
    counts: Indices
    step: float = 0.0  # of the lattice
    copies: int = 1  # every row occurs this many times
    uneven: bool = False  # rounded, but not to a lattice: logarithms of counts, say
    heaps: Heaps | None = None
    atoms: Indices | None = None  # for each value, how many of its rows are a point mass

    @property
    def grain(self) -> float:
        return self.step if self.heaps is None else self.heaps.step


def untie(sample: Sample) -> Untied:
    """Merge repeated rows, take out point masses, spread heaps, and find the resolution.

    On the line, rounded values stay on their lattice. In a table they are scattered over
    their rounding intervals.
    """
    if sample.values.shape[1] > 1:
        return _untie_table(sample)
    x = sample.values[:, 0]
    ties = _diagnose(x)
    step, heaps = ties.step, ties.heaps
    edge = x[len(x) // 2] - step / 2
    if heaps is not None:
        edge = heaps.anchor - (
            step * (round(heaps.step / step) // 2 + 0.5) if step else heaps.step / 2
        )
    plain = Untied(replace(sample, resolution=step), np.array([ties.grain]), edge)
    repeats = ties.copies > 1 or (len(ties.values) < len(x) and not step)
    if not (repeats or ties.uneven or heaps or ties.atoms is not None):
        return plain

    moved, atom = _spread(ties, sample.bounds)
    moved = np.clip(moved, *sample.bounds)
    order = np.flatnonzero(~atom)
    order = order[np.argsort(moved[order], kind="stable")]
    new = np.arange(len(order)) % ties.copies == 0
    if not step:
        new = np.append(True, np.diff(moved[order]) > 0)
    unit = np.full(len(x), -1)
    unit[order] = np.cumsum(new) - 1
    weights = _pooled(sample, order, unit[order])
    merged = replace(plain.sample, values=read_only(moved[order][new, None]), weights=weights)
    if merged.size < 1.5:
        return plain
    untied = replace(plain, sample=merged, unit=unit)
    if not atom.any():
        return untied
    masses = np.add.reduceat(sample.masses * atom, np.cumsum(ties.counts) - ties.counts)
    return replace(untied, atoms=_boxes(ties, masses, sample.bounds), share=masses.sum())


def _untie_table(sample: Sample) -> Untied:
    values = sample.values
    ties = [_diagnose(np.sort(column)) for column in values.T]
    grain = np.array([column.grain for column in ties])
    new = np.append(True, (values[1:] != values[:-1]).any(axis=1))
    counts = np.diff(np.append(np.flatnonzero(new), len(values)))
    if all(
        column.step or column.uneven or column.heaps or column.atoms is not None for column in ties
    ):
        # Equal rows may then be chance, and only a common multiplicity shows repetition.
        new = np.arange(len(values)) % _copies(counts) == 0
    unit = None
    if not new.all():
        unit = np.cumsum(new) - 1
        sample = replace(sample, values=values[new], weights=_pooled(sample, slice(None), unit))
        ties = [_diagnose(np.sort(column)) for column in sample.values.T]

    moved = sample.values
    for j, column in enumerate(ties):
        if len(column.values) == len(moved):
            continue
        spread, atom = _spread(column, (-np.inf, np.inf))
        width = column.step or _atom_width(column) * atom
        moved = moved.copy() if moved is sample.values else moved
        # Tied rows come sorted by the other columns, so their order must be shuffled.
        shuffle = np.random.default_rng(j).permutation(len(moved))
        order = shuffle[np.argsort(sample.values[shuffle, j], kind="stable")]
        moved[order, j] = spread + width * _noise(len(moved), j)
    return Untied(replace(sample, values=read_only(moved)), grain, unit=unit)


def _distinct(x: Array) -> tuple[Array, Indices]:
    """The distinct values of a sorted column, and their counts."""
    n = len(x)
    size = max(abs(x.item(n // 20)), abs(x.item(-1 - n // 20)))
    noise = max(16 * ROUNDING * size, 1e-3 / LARGEST)
    if all((x[1:][i] - x[:-1][i]).min() > noise for i in blocks(n - 1, 4)):
        return x, np.broadcast_to(np.intp(1), n)
    cuts = np.concatenate([[True], x[1:] != x[:-1], [True]]).nonzero()[0]
    values = x[cuts[:-1]]
    # Values a few ulps apart are one value, unless the data's true gaps are about as small.
    gaps = values[1:] - values[:-1]
    for limit in (noise, 1e-3 / LARGEST):
        close = np.count_nonzero(gaps <= limit)
        if close == 0:
            break
        kept = cuts[np.concatenate([[True], gaps > limit, [True]])]
        isolated = close < len(gaps) and 2 * np.count_nonzero(gaps <= 1000 * limit) < 3 * close
        if isolated and (x[kept[1:] - 1] - x[kept[:-1]]).max() <= 4 * limit:
            return x[(kept[:-1] + kept[1:]) // 2], np.diff(kept)
    return values, cuts[1:] - cuts[:-1]


def _diagnose(x: Array) -> _Ties:
    n = len(x)
    values, counts = _distinct(x)
    step = lattice_step(values)
    if len(values) in (1, n) or counts @ counts < 1.04 * n:  # too few ties to mislead anything
        return _Ties(x, np.broadcast_to(np.intp(1), n), step)

    copies = _copies(counts)
    # A point mass is far more frequent than all but a few of the values.
    usual = np.sort(counts)[-1 - max(len(values) // 10, min(len(values) // 2, 5))]
    outstanding = (counts > 4 * usual) & (counts > np.sqrt(n) / 3)
    if step:
        single = counts / copies
        below, above = neighbour_counts(values, single, step)
        heaps = heaps_on_lattice(values, single, (below + above) / 2, step)
        beside = np.maximum(below, above)
        spike = single > 2 * beside + 5 * np.sqrt(beside + 1)
        spike &= outstanding | (beside > 0)
        atoms = np.where(spike, single - beside, 0)
        if heaps is not None:
            atoms *= heaps.excess == 0
            heaps = replace(heaps, excess=heaps.excess * copies)
        return _with_atoms(_Ties(values, counts, step, copies, heaps=heaps), atoms * copies)

    # Rounding leaves regular gaps, whereas the gaps between repeated draws are exponential.
    ratios = np.abs(np.diff(np.log(np.diff(values))))
    tied = np.median(counts) > 1
    if tied and (len(values) < 8 or np.median(ratios) < 0.5):
        return _Ties(values, counts, uneven=True)
    heaps = heaps_off_lattice(values, counts, copies)
    atoms = counts * (outstanding if heaps is None else outstanding & (heaps.excess == 0))
    return _with_atoms(_Ties(values, counts, copies=copies, heaps=heaps), atoms)


def _copies(counts: Indices) -> int:
    """The counts' common divisor, unless they are so few that it could be chance or design."""
    common = int(np.gcd.reduce(counts))
    return common if len(counts) >= (8 if counts.max() > common else 20) else 1


def _with_atoms(ties: _Ties, atoms: Array | Indices) -> _Ties:
    """Keep the point masses only if enough is left to estimate a density from."""
    rest = ties.counts - atoms
    if atoms.any() and np.count_nonzero(rest) >= 3 and rest.sum() >= 5 * ties.copies:
        return replace(ties, atoms=atoms.astype(np.intp))
    return ties


def _spread(ties: _Ties, bounds: tuple[float, float]) -> tuple[Array, Mask]:
    """For each sorted row, its value once heaps are spread, and whether it is in an atom."""
    values, counts = ties.values, ties.counts
    x = np.repeat(values, counts)
    n = len(x)
    starts = np.cumsum(counts) - counts
    rank = np.arange(n) - np.repeat(starts, counts)

    def some(numbers: Array | Indices) -> Mask:
        """Mark so many rows of each value, evenly among rows that are sorted by weight."""
        share = np.repeat(numbers / counts, counts)
        return np.floor((rank + 1) * share + 0.5) > np.floor(rank * share + 0.5)

    if ties.uneven:
        gaps = np.diff(values)
        half = np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1])) / 2
        # A value reaches halfway to its neighbours, unless one is much the farther.
        below = np.minimum(np.append(gaps[0], gaps) / 2, 3 * half)
        above = np.minimum(np.append(gaps, gaps[-1]) / 2, 3 * half)
        low, high = np.maximum(values - below, bounds[0]), np.minimum(values + above, bounds[1])
        x = np.repeat((low + high) / 2, counts) + np.repeat(high - low, counts) * _noise(n, 1)
    elif ties.heaps is not None:
        heaped = some(ties.heaps.excess)
        x[heaped] += ties.heaps.step * _noise(n, 1)[heaped]
        low, high = values[0], values[-1]
        x = np.clip(np.where(x < low, 2 * low - x, np.where(x > high, 2 * high - x, x)), low, high)
        if ties.step:
            anchor = ties.heaps.anchor
            x[heaped] = anchor + ties.step * np.rint((x[heaped] - anchor) / ties.step)
    return x, some(np.zeros(len(values)) if ties.atoms is None else ties.atoms)


def _pooled(sample: Sample, rows: Indices | slice, unit: Indices) -> Array | None:
    return normalised(np.bincount(unit, sample.masses[rows]).astype(float))


def _atom_width(ties: _Ties) -> float:
    """A hundredth of the spread of the distinct values."""
    return float(np.median(np.diff(np.quantile(ties.values, np.linspace(0, 1, 9))))) / 25


def _boxes(ties: _Ties, masses: Array, bounds: tuple[float, float]) -> Piecewise:
    """Each point mass fills its rounding interval, or else a narrow box within the data's range."""
    at, masses = ties.values[masses > 0], masses[masses > 0]
    half = np.maximum((ties.step or _atom_width(ties)) / 2, ROUNDING * np.abs(at) + 1 / LARGEST)
    low, high = bounds if ties.step else (ties.values[0], ties.values[-1])
    between = np.concatenate([[low], (at[:-1] + at[1:]) / 2, [high]])
    left, right = np.maximum(at - half, between[:-1]), np.minimum(at + half, between[1:])
    edges = np.union1d(left, right)
    heights = np.zeros(len(edges) - 1)
    heights[np.searchsorted(edges, left)] = masses / masses.sum() / (right - left)
    return Piecewise(edges, heights)


def _noise(n: int, stream: int = 0) -> Array:
    """Uniform numbers on (-1/2, 1/2) that are the same on every call."""
    return np.random.default_rng([stream, n]).random(n) - 0.5
