"""Finding the lattice that values were rounded to, and the round numbers that they heap at."""

from dataclasses import dataclass

import numpy as np

from densagg.arrays import Array

DIVISORS = np.arange(1.0, 101)
PERIODS = (2, 3, 4, 5, 6, 10, 12, 15, 20, 25, 30, 50, 60, 100, 250, 500, 1000)


def lattice_step(gaps: Array) -> float:
    """The largest step of which all gaps between distinct values are multiples, or 0.

    Steps below a hundredth of the least gap are too fine to matter, and are not sought.
    """
    if len(gaps) == 0:
        return 0.0
    slack = 0.02 if len(gaps) > 16 else 1e-4  # allows for 1/60 written with four decimals
    middle = len(gaps) // 2
    few = sorted(gaps[max(middle - 256, 0) : middle + 256].tolist()[:: 1 if middle < 32 else 8])
    probes = np.array(few[:12])
    probes = probes[probes < 1e4 * few[0]]
    multiples = np.multiply.outer(probes / few[0], DIVISORS)
    fits = np.abs(multiples - np.rint(multiples)).max(axis=0) < slack
    if not fits.any():
        return 0.0
    step = few[0] / DIVISORS[fits.argmax()]
    # The probes may have missed a finer step, which the least gap of all would show.
    step /= np.rint(max(step / gaps.min(), 1))
    if step < few[0] / DIVISORS[-1] ** 2:
        return 0.0
    for reach in (probes[-1] * 1.5, probes[-1] * 100 + 1e4 * step):
        near = gaps[gaps < reach]  # a gap to a far outlier says nothing about the step
        multiples = np.rint(near / step)
        step = near.sum() / multiples.sum()
    drift = np.cumsum(near - multiples * step)
    return float(step) if np.abs(drift).max() < 2 * slack * step else 0.0


@dataclass(frozen=True)
class Heaps:
    """Some values were rounded more coarsely than the rest, to `anchor` + j `step`."""

    step: float
    anchor: float
    excess: Array  # for each distinct value, how many of its rows were so rounded


def heaps_on_lattice(values: Array, counts: Array, step: float) -> Heaps | None:
    """Look for a period at which counts stand above the mean of their two neighbours."""
    if len(values) < 8 or counts.max() < 5:
        return None
    site = np.rint((values - values[counts.argmax()]) / step)
    beside = neighbour_counts(values, counts, step).mean(axis=0)
    excess = counts - beside
    best, found = 5.0, None
    # Heaps share the phase of one of the most prominent values; the other may be a point mass.
    for top in np.argsort(-excess, kind="stable")[:2]:
        for period in PERIODS:
            on = np.flatnonzero((site - site[top]) % period == 0)
            if len(on) < 4:
                break
            rest = np.delete(on, excess[on].argmax())
            surplus = excess[rest].sum()
            score = surplus / np.sqrt((counts[rest] + beside[rest] / 2).sum())
            if score > best and surplus > 0.2 * beside[rest].sum():
                marked = np.zeros(len(values))
                marked[on] = np.maximum(np.rint(excess[on]), 0)
                heaps = Heaps(period * step, values[top], marked)
                if _widespread(heaps, values, counts):
                    best, found = score, heaps
    return found


def heaps_off_lattice(values: Array, counts: Array, usual: float) -> Heaps | None:
    """Look for a lattice among the tied values of data that is otherwise continuous."""
    tied = np.flatnonzero(counts > usual)
    if len(tied) < 4:
        return None
    for sites in (tied, tied[counts[tied] > 2 * usual]):  # two values may coincide by chance
        if len(sites) >= 4 and (step := lattice_step(np.diff(values[sites]))):
            excess = np.zeros(len(values))
            excess[sites] = counts[sites]
            heaps = Heaps(step, values[sites[0]], excess)
            return heaps if _widespread(heaps, values, counts) else None
    return None


def neighbour_counts(values: Array, counts: Array, step: float) -> Array:
    """The counts one step below and above each value. An end value has one neighbour, twice."""
    adjacent = np.diff(values) < 1.5 * step
    below, above = counts[:-1] * adjacent, counts[1:] * adjacent
    return np.array([np.r_[above[0], below], np.r_[above, below[-1]]])


def _widespread(heaps: Heaps, values: Array, counts: Array) -> bool:
    """Heaps recur wherever the data is. A few point masses that happen to line up do not."""
    cell = np.rint((values - heaps.anchor) / heaps.step)
    heaped = cell[heaps.excess > 0]
    rest = counts - heaps.excess
    return len(heaped) >= 4 and rest[np.isin(cell, heaped)].sum() >= 0.6 * rest.sum()
