"""Time and peak memory, as ratios to peers that run in the same process on the same threads.

Times are processor times, the least of several runs when a run is short. Peak memory is what
tracemalloc sees, which includes NumPy's arrays, over and above the input.
"""

import argparse
import doctest
import inspect
import time
import tracemalloc
from functools import cache, partial
from itertools import product

import numpy as np
from KDEpy import FFTKDE
from matplotlib.figure import Figure
from scipy import stats
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity

import densagg

from . import peers, report

SIZES = [10**k for k in range(2, 8)]
KINDS = ["smooth", "heavy-tailed", "tied", "weighted"]
PATIENCE = 3  # seconds for one call


@cache
def data(kind, n, d=1):
    """A sample and its weights. Its first column has two modes, or Cauchy tails."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, d))
    if kind == "heavy-tailed":
        x[:, 0] = rng.standard_cauchy(n)
    else:
        x[:, 0] += 4 * (rng.random(n) < 0.3)
    x = x.round(1) if kind == "tied" else x
    return x.squeeze(), rng.lognormal(0, 0.5, n) if kind == "weighted" else None


def seconds(call, prepare=tuple, budget=0.1):
    """The least time of `call(*prepare())`, over as many runs as fit in the budget."""
    times, end = [], time.process_time() + budget
    while not times or time.process_time() < end:
        arguments = prepare()
        start = time.process_time()
        call(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def traced(call):
    """Seconds and peak bytes of one call."""
    tracemalloc.start()
    took = seconds(call, budget=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return took, peak


def cost(call):
    """The same, but a short call is timed again, since tracing slows it."""
    took, peak = traced(call)
    return (took if took > 1 else seconds(call, budget=0.02)), peak


def figure(value):
    """Two significant digits, and no exponent."""
    return f"{float(f'{value:.2g}'):,.{max(0, 1 - int(np.floor(np.log10(value))))}f}"


def duration(value):
    return f"{figure(1000 * value)} ms" if value < 0.995 else f"{figure(value)} s"


def power(n):
    return "10" + "⁰¹²³⁴⁵⁶⁷"[round(np.log10(n))]


def race_edges(n):
    x, _ = data("smooth", n)
    ours, theirs = partial(densagg.histogram_bin_edges, x), partial(np.histogram_bin_edges, x)
    return seconds(ours), seconds(lambda: theirs("stone"))


def race_kde(n):
    x, _ = data("smooth", n)
    grid = np.linspace(x.min() - 1, x.max() + 1, 1024)
    ours = seconds(lambda: densagg.kde(x).pdf(grid))
    return ours, seconds(lambda: FFTKDE(bw="ISJ").fit(x).evaluate(grid))


def race_pdf(d):
    """The first call on a new estimate, with whatever it sets up. SciPy's time is linear in the
    number of points, so it gets a tenth of them, and its time is multiplied by 10."""
    x, _ = data("smooth", 10**5, d)
    points, theirs = x[: 10**4] + 0.01, stats.gaussian_kde(x.T)
    ours = seconds(lambda p: p.pdf(points), lambda: [densagg.kde(x)], budget=0.5)
    return ours, 10 * seconds(lambda: theirs(points[::10].T))


def race_select(n):
    x, _ = data("smooth", n)
    bandwidths = np.geomspace(0.02, 2, 20)
    rows = np.arange(n)
    held, kept = rows[: n // 3], rows[n // 3 :]
    candidates = [partial(densagg.kde, bandwidth=h) for h in bandwidths]
    search = GridSearchCV(KernelDensity(), {"bandwidth": bandwidths}, cv=[(kept, held)])
    ours = seconds(lambda: densagg.select(x, candidates, holdout=held), budget=0.5)
    return ours, seconds(lambda: search.fit(x[:, None]))


def race_fit(n):
    x, _ = data("smooth", n)
    ours = seconds(lambda: densagg.fit(x), budget=0.5)
    return ours, seconds(lambda: peers.best_mixture(x[:, None], range(1, 8)), budget=0.5)


def jobs():
    """Each job beside a peer that does the same."""
    stone, isj, bic = 'NumPy `"stone"`', "KDEpy `FFTKDE`, ISJ", "scikit-learn, 1 to 7 normals"
    races = [
        *((f"`histogram_bin_edges`, n = {power(n)}", stone, race_edges(n)) for n in (10**3, 10**6)),
        *((f"`kde`, then 1,024 values, n = {power(n)}", isj, race_kde(n)) for n in SIZES[1:5]),
        *((f"`pdf` at 10⁴ points, n = 10⁵, d = {d}", "SciPy", race_pdf(d)) for d in (1, 2)),
        ("`select` among 20 bandwidths, n = 10⁴", "`GridSearchCV`", race_select(10**4)),
        *((f"`fit`, n = {power(n)}", bic, race_fit(n)) for n in (10**3, 10**5)),
    ]
    rows = [[job, peer, duration(b), duration(a), figure(b / a)] for job, peer, (a, b) in races]
    kernel = stats.gmean([b / a for _, peer, (a, b) in races if peer == isj])
    return [
        report.table(["Job", "Peer", "Peer's time", "Our time", "Times faster"], rows),
        f"Over its four sizes, `kde` is {figure(kernel)} times faster in geometric mean.",
    ]


KERNELS = [partial(densagg.kde, bandwidth=h) for h in (0.1, 0.3)]
CANDIDATES = [*KERNELS, densagg.histogram]
ON_THE_LINE = {
    "`histogram_bin_edges`": densagg.histogram_bin_edges,
    "`histogram`": densagg.histogram,
    "`kde`": densagg.kde,
    "`kde`, Epanechnikov": partial(densagg.kde, kernel="epanechnikov"),
    "`fit`": densagg.fit,
    "`select`": partial(densagg.select, candidates=CANDIDATES),
    "`aggregate`": partial(densagg.aggregate, candidates=CANDIDATES),
}
ON_A_TABLE = {
    "`kde`": densagg.kde,
    "`index_kde`": lambda x, weights: densagg.index_kde(x, np.eye(x.shape[1], 1), 0.3),
    "`multi_index`": densagg.multi_index,
    "`multi_index`, net": partial(densagg.multi_index, search="net", dimension=1, radius=0.3),
    "`fit`": densagg.fit,
    "`select`": partial(densagg.select, candidates=KERNELS),
    "`aggregate`": partial(densagg.aggregate, candidates=KERNELS),
}


def costs(routine, kind, d, sizes):
    """Seconds and peak bytes at each size, until the trend says that the next would be too slow."""
    found = []
    for n in sizes:
        if len(found) > 1 and found[-1][0] ** 2 / found[-2][0] > PATIENCE:
            break
        x, weights = data(kind, n, d)
        found.append(cost(partial(routine, x, weights=weights)))
    return found


def sweep(routines, d, sizes):
    """Time as a multiple of sorting each column, and memory as a multiple of the input."""
    sorts = [seconds(partial(np.sort, data("smooth", n, d)[0], axis=0)) for n in sizes]
    rows = [["One sort takes", *map(duration, sorts)]]
    for name, routine in routines.items():
        for kind in KINDS[:3] if name == "`index_kde`" else KINDS:  # It takes no weights.
            cells = [
                f"{figure(took / sort)} / {figure(peak / (8 * n * d))}"
                for (took, peak), sort, n in zip(costs(routine, kind, d, sizes), sorts, sizes)
            ]
            rows.append([f"{name}, {kind}", *cells, *["–"] * (len(sizes) - len(cells))])
    return [report.table(["Time / memory", *(f"n = {power(n)}" for n in sizes)], rows)]


def method_calls(p, points):
    """A call of each method that the density has, on all the points."""
    calls = {"pdf": partial(p.pdf, points), "logpdf": partial(p.logpdf, points)}
    if p.ndim == 1:
        calls["cdf"] = partial(p.cdf, points)
        calls["ppf"] = partial(p.ppf, np.linspace(0.0001, 0.9999, len(points)))
    calls["sample"] = partial(p.sample, len(points), rng=0)
    calls["squared_norm"] = p.squared_norm
    calls["plot"] = partial(p.plot, Figure().subplots())
    if hasattr(p, "transform"):
        calls["transform"] = partial(p.transform, points)
    return calls


def methods(routines, d, sizes):
    """Each method of each result on 10,000 points, for the kind of data that makes it dearest."""
    rows = {}
    for (name, routine), n, kind in product(routines.items(), sizes, KINDS):
        x, weights = data(kind, n, d)
        worst = rows.setdefault(f"{name}, n = {power(n)}", {})
        for method, call in method_calls(
            routine(x, weights=weights), data(kind, 10**4, d)[0]
        ).items():
            spent = 1000 * seconds(call, budget=0), traced(call)[1] / 1e6
            worst[method] = np.maximum(worst.get(method, 0), spent)
    names = max(rows.values(), key=len)
    body = [
        [label, *(" / ".join(map(figure, worst[m])) if m in worst else "–" for m in names)]
        for label, worst in rows.items()
    ]
    return [report.table(["ms / MB", *(f"`{method}`" for method in names)], body)]


def examples():
    """The functions that take no sample, each by the example in its docstring."""
    rows = []
    for module in (densagg.theory, densagg.datasets):
        for name, function in inspect.getmembers(module, inspect.isfunction):
            lines = doctest.DocTestParser().get_examples(inspect.getdoc(function))
            code = compile("".join(line.source for line in lines), name, "exec")
            took, peak = cost(partial(exec, code, {}))
            rows.append([f"`{name}`", duration(took), figure(peak / 1e6)])
    return [report.table(["Example of", "Time", "MB"], rows)]


def main():
    fitted = {name: ON_THE_LINE[name] for name in list(ON_THE_LINE)[1:]}
    parts = {
        "jobs": jobs,
        "line": partial(sweep, ON_THE_LINE, 1, SIZES),
        "table": partial(sweep, ON_A_TABLE, 4, SIZES[:5]),
        "methods": lambda: methods(fitted, 1, [10**2, 10**5]) + methods(ON_A_TABLE, 4, [10**3]),
        "examples": examples,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    only = parser.parse_args().only
    for name, part in parts.items():
        if only in (None, name):
            command = "python -m tests.benchmarks.speed"
            report.write(f"speed-{name}", part(), command=command, packages=peers.PACKAGES)


if __name__ == "__main__":
    main()
