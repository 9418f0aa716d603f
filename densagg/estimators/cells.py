"""From a sample to counts in uneven cells, and from the cells' masses back to a smooth density."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densagg.arrays import Array
from densagg.densities import Piecewise
from densagg.sample import Sample

OUTER = 14  # empty cells on each side of the data


@dataclass(frozen=True, eq=False)
class Cells:
    """A binned sample. Except for `origin`, `unit` and `raw_edges`, it is in standard units."""

    raw_edges: Array
    origin: float
    unit: float
    counts: Array  # their sum is the effective sample size
    inner: slice  # the cells from the least observation to the greatest
    spacings: Array  # the mean distance between neighbouring observations at those two ends

    @cached_property
    def edges(self) -> Array:
        return (self.raw_edges - self.origin) / self.unit

    @cached_property
    def widths(self) -> Array:
        return np.diff(self.edges)

    @cached_property
    def middles(self) -> Array:
        return self.edges[:-1] + self.widths / 2

    @cached_property
    def size(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def ends(self) -> Array:
        return self.edges[[self.inner.start, self.inner.stop]]

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation."""
        mean = self.counts @ self.middles / self.size
        squares = (self.middles - mean) ** 2 + self.widths**2 / 12
        return mean, np.sqrt(self.counts @ squares / self.size)

    @cached_property
    def beyond(self) -> Array:
        """The distance of each cell below the data (row 0) and above the data (row 1)."""
        return np.maximum([self.ends[0] - self.middles, self.middles - self.ends[1]], 0)

    @cached_property
    def cuts(self) -> dict[str, tuple[Array, int]]:
        """The plausible ways to end the support: a term of the log density, and how many ends.

        A boundary lies beyond the extreme observation by about an exponential multiple of
        the spacing there, so on average over its position the density falls at that rate.
        """
        left, right = -self.beyond / self.spacings[:, None]
        abrupt = self.spacings * self.size < 12  # the density at that end is over 1/12
        cuts = {"": (0 * left, 0)}
        if abrupt[0]:
            cuts[", cut on the left"] = left, 1
        if abrupt[1]:
            cuts[", cut on the right"] = right, 1
        if abrupt.all():
            cuts[", cut at both ends"] = left + right, 2
        return cuts

    def density(self, masses: Array) -> Piecewise:
        """A parabola on each cell, with exactly these positive masses and never negative."""
        widths = np.diff(self.raw_edges)
        heights = masses / widths
        left, right = _edge_ratios(np.log(heights), self.middles, self.widths)
        # A cell that is flat on one side and steep on the other is at a jump: do not overshoot.
        left, right = (
            np.clip(a, -2 * abs(b) - 0.05, np.minimum(2 * abs(b) + 0.05, 2))
            for a, b in ((left, right), (right, left))
        )
        shape = np.column_stack([1 + left, -4 * left - 2 * right, 3 * (left + right)])
        return Piecewise(self.raw_edges, heights[:, None] * shape)


def _edge_ratios(logs: Array, middles: Array, widths: Array) -> tuple[Array, Array]:
    """For each cell, the density at its two edges over its mean height, less 1."""
    if len(logs) < 3:
        return 0 * logs, 0 * logs
    slopes = np.diff(logs) / np.diff(middles)
    bends = np.pad(2 * np.diff(slopes) / (middles[2:] - middles[:-2]), 1, "edge")
    bend = np.median([bends[:-1], bends[1:], 0 * slopes], axis=0)  # the milder, if they agree
    between = logs[:-1] + slopes * widths[:-1] / 2 - bend * widths[:-1] * widths[1:] / 6
    at_edges = np.r_[2 * logs[0] - between[0], between, 2 * logs[-1] - between[-1]]
    left, right = np.expm1(np.minimum([at_edges[:-1] - logs, at_edges[1:] - logs], 2))
    return left, right


def bin_sample(sample: Sample) -> Cells:
    """Count a sample in about 28 n^(1/4) cells, which are narrow where it is dense."""
    x, n, step = sample.values[:, 0], sample.size, sample.resolution
    extreme = np.geomspace(4, max(n / 24, 4), 8) / n
    body = np.linspace(0, 1, int(np.clip(n / 4 + 0.01, 2, 24)) + 1)
    levels = np.sort(np.r_[body, extreme, 1 - extreme])
    near = min(max(3, n**0.4), n / 2) / n
    marks = _quantiles(sample, np.r_[0.1, 0.5, 0.9, near, 1 - near, levels])
    (low, median, high, after, before), marks = marks[:5], marks[5:]
    span = marks[-1] - marks[0]
    finest = max(8 * np.spacing(np.abs(x[[0, -1]]).max()) / (step or 1), 1e-9 * (high - low))
    finest = max(finest, 1e-15 * span)
    unit = max((high - low) / 2.56, 1e-6 * span, finest)
    spacings = np.maximum(np.array([after - marks[0], marks[-1] - before]) / (near * n), 4 * finest)

    # Equal steps in a blend of three scales: ranks, which follow the mass; asinh, which
    # reaches along heavy tails; and the logit of the ranks, which resolves the two ends.
    ranks = (levels * n + 2) / (n + 4)
    stretched = np.arcsinh((marks - median) / unit)
    scales = np.array([ranks, stretched, np.log(ranks / (1 - ranks))])
    blend = [0.45, 0.45, 0.1] @ ((scales - scales[:, :1]) / np.ptp(scales, axis=1)[:, None])
    grid = np.linspace(0, 1, int(np.clip(28 * n**0.25, 60, 500)) + 1)[1:-1]
    inside = median + unit * np.sinh(np.interp(grid + 1e-7, blend, stretched))
    below, above = np.geomspace(spacings / 2, np.maximum(span, spacings), OUTER).T
    if step:
        inside, below, above = np.floor(inside) + 0.5, np.ceil(below), np.ceil(above)
    inside = inside[np.diff(np.r_[marks[0], inside]) > finest]
    inside = inside[inside < marks[-1] - finest]

    def raw(positions: Array) -> Array:
        return np.clip(x[0] + step * positions if step else positions, *sample.bounds)

    edges = np.unique(raw(np.r_[marks[0] - below, marks[0], inside, marks[-1], marks[-1] + above]))
    first, last = np.searchsorted(edges, raw(marks[[0, -1]])).tolist()
    positions = np.searchsorted(x, edges)
    positions[last:] = len(x)
    counts = n * np.diff(sample.mass_before(positions))
    origin = float(raw(median))
    return Cells(edges, origin, unit * (step or 1), counts, slice(first, last), spacings / unit)


def _quantiles(sample: Sample, levels: Array) -> Array:
    """Sample quantiles. On a lattice they are in steps from the least value, with ties spread."""
    x, step = sample.values[:, 0], sample.resolution
    if sample.weights is None:
        rows = (levels * len(x) + 1e-6).astype(np.intp)
    else:
        rows = np.searchsorted(np.cumsum(sample.weights), levels + 1e-12)
    rows = np.where(levels == 0, 0, np.minimum(rows, len(x) - 1))
    if not step:
        return x[rows]
    start, stop = sample.mass_before(np.searchsorted(x, x[rows] + [[-step / 2], [step / 2]]))
    within = np.where(levels == 1, 1, (levels - start) / np.maximum(stop - start, 1e-300))
    return np.round((x[rows] - x[0]) / step) + np.clip(within, 0, 1) - 0.5
