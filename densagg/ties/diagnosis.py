"""Telling apart the kinds of tie in one column."""

from dataclasses import dataclass, replace

import numpy as np

from densagg.arrays import Array, Indices, Mask, blocks
from densagg.sample import LARGEST, ROUNDING
from densagg.ties.lattice import (
    Heaps,
    heaps_off_lattice,
    heaps_on_lattice,
    lattice_step,
    neighbour_counts,
)


@dataclass(frozen=True, eq=False)
class Ties:
    """The distinct values of one column, and what their ties were found to be."""

    values: Array
    counts: Indices
    step: float = 0.0  # of the lattice
    copies: int = 1  # every row occurs this many times
    uneven: bool = False  # rounded, but not to a lattice: to two significant digits, say
    heaps: tuple[Heaps, ...] = ()  # from fine to coarse
    atoms: Array | None = None  # for each value, how many of its rows are a point mass

    @property
    def grain(self) -> float:
        """The coarsest rounding."""
        return self.heaps[-1].step if self.heaps else self.step

    @property
    def explained(self) -> bool:
        """Whether different observations can be expected to share a value."""
        return bool(self.step or self.uneven or self.heaps) or self.atoms is not None


def diagnose(x: Array) -> Ties:
    """Explain the ties in a sorted column."""
    n = len(x)
    values, counts = _distinct(x)
    step = lattice_step(values)
    if len(values) in (1, n) or counts @ counts < 1.04 * n:  # too few ties to mislead anything
        return Ties(x, np.broadcast_to(np.intp(1), n), step)
    copies = common_multiplicity(counts)
    single = counts / copies
    if _is_uneven(values, counts, step):
        ties = Ties(values, counts, uneven=True)
        beside = np.maximum(np.append(0, single[:-1]), np.append(single[1:], 0))
        atoms = single * _towers(single, beside)
    else:
        heaps, atoms = _heaps_and_atoms(values, single, step)
        heaps = [replace(heap, excess=heap.excess * copies) for heap in heaps]
        ties = Ties(values, counts, step, copies, heaps=tuple(heaps))
    rest = single - atoms  # Enough must be left to estimate a density from.
    if atoms.any() and np.count_nonzero(rest) >= 3 and rest.sum() >= 5:
        return replace(ties, atoms=atoms * copies)
    return ties


def common_multiplicity(counts: Indices) -> int:
    """The counts' common divisor, unless they are so few that it could be chance or design."""
    common = int(np.gcd.reduce(counts))
    return common if len(counts) >= (8 if counts.max() > common else 20) else 1


def _distinct(x: Array) -> tuple[Array, Indices]:
    """The distinct values of a sorted column, and their counts."""
    n = len(x)
    size = max(abs(x.item(n // 20)), abs(x.item(-1 - n // 20)))
    noise = max(16 * ROUNDING * size, 1e-3 / LARGEST)
    if _hardly_tied(x, noise):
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


def _hardly_tied(x: Array, noise: float) -> bool:
    """Whether no values nearly coincide, or in a large sample only a negligible few."""
    allowed = len(x) // 50 if len(x) > 2**16 else 0
    close, count = [np.empty(0, np.intp)], 0
    for rows in blocks(len(x) - 1, 4):
        close.append((x[1:][rows] - x[:-1][rows] <= noise).nonzero()[0] + rows.start)
        if (count := count + len(close[-1])) > allowed:
            return False
    if count == 0:
        return True
    runs = np.unique(np.concatenate(close) - np.arange(count), return_counts=True)[1]
    return bool(runs @ (runs + 1) < 2 * allowed)


def _is_uneven(values: Array, counts: Indices, step: float) -> bool:
    """Rounding leaves regular gaps, whereas the gaps between repeated draws are exponential."""
    gaps = values[1:] - values[:-1]
    if step:  # Is the lattice much too fine for a good part of the data?
        own = counts[1:-1]
        lone = (np.minimum(gaps[:-1], gaps[1:]) > 1.5 * step) & (own >= 3 * counts.min())
        if np.count_nonzero(lone) < 5:
            return False
        lone &= (4 * np.minimum(counts[:-2], counts[2:]) >= own) & (own >= 5)
        if np.count_nonzero(lone) < 5 or own[lone].sum() < 0.05 * counts.sum():
            return False
    if np.median(counts) == 1:
        return False
    return len(values) < 8 or bool(np.median(np.abs(np.diff(np.log(gaps)))) < 0.5)


def _heaps_and_atoms(values: Array, counts: Array, step: float) -> tuple[list[Heaps], Array]:
    """Pool the counts by heap and look again, since tens may stand above fives."""
    levels: list[Heaps] = []
    atoms = np.zeros(len(values))
    sites, totals, index = values, counts, np.arange(len(values))
    while True:
        if step:
            below, above = neighbour_counts(sites, totals, step)
            heaps = heaps_on_lattice(sites, totals, (below + above) / 2, step)
            beside = np.maximum(below, above)
            found = (totals - beside) * _towers(totals, beside)
            if found.any():  # With no neighbour to compare it to, it must stand out overall.
                found *= (beside > 0) | _outstanding(counts)[index]
        else:
            heaps = heaps_off_lattice(sites, totals)
            found = totals * _outstanding(totals)
        if heaps is not None:
            found *= heaps.excess == 0
        atoms[index] = np.minimum(atoms[index] + found, counts[index])
        if heaps is None:
            return levels, atoms
        excess = np.zeros(len(values))
        excess[index] = heaps.excess
        levels.append(replace(heaps, excess=excess))
        cells, pool = np.unique(heaps.cells(sites), return_inverse=True)
        order = np.lexsort((-heaps.excess, pool))  # A heap speaks for its cell.
        index = index[order[np.searchsorted(pool[order], np.arange(len(cells)))]]
        step = heaps.step
        sites, totals = heaps.anchor + step * cells, np.bincount(pool, totals - found).astype(float)


def _towers(counts: Array, beside: Array) -> Mask:
    """Which counts are more than twice their neighbours', beyond doubt."""
    return counts > 2 * beside + 5 * np.sqrt(beside + 1)


def _outstanding(counts: Array) -> Mask:
    """Which counts are far above all but a few of the others."""
    usual = np.sort(counts)[-1 - max(len(counts) // 10, min(len(counts) // 2, 5))]
    return (counts > 4 * usual) & (counts > np.sqrt(counts.sum()) / 3)
