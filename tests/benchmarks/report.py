"""Markdown tables for the manual's benchmark page."""

import math
import os
import platform
from importlib import metadata
from pathlib import Path

import numpy as np

RESULTS = Path(__file__).parents[2] / "book" / "manual" / "results"


def table(header, rows):
    """A Markdown table with its first column on the left and the others on the right."""
    rule = [":--"] + ["--:"] * (len(header) - 1)
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, rule, *rows])


def with_error(value, error):
    """'value ± error', both rounded at the error's second significant digit."""
    if not np.isfinite(value):
        return "–"
    if not (np.isfinite(error) and error > 0):
        return f"{value:.3g}"
    decimals = min(6, max(0, 1 - math.floor(math.log10(error))))
    return f"{value:.{decimals}f} ±\N{NO-BREAK SPACE}{error:.{decimals}f}"


def mean_and_error(values):
    """The mean of independent values and its standard error."""
    return np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values))


def geometric_mean(losses, baseline=None):
    """The geometric mean over rows of the row means, and its standard error by the delta method.

    Rows are cases and columns independent replications, with NaN where a method failed. With
    `baseline`, the losses of another method on the same samples, the result is the ratio of the
    two geometric means, and its error takes the pairing into account.
    """
    losses = np.atleast_2d(losses)
    means = np.nanmean(losses, axis=1, keepdims=True)
    influence = losses / means
    if baseline is not None:
        baseline = np.atleast_2d(baseline)
        baseline_means = np.nanmean(baseline, axis=1, keepdims=True)
        means = means / baseline_means
        influence = influence - baseline / baseline_means
    variances = np.nanvar(influence, axis=1, ddof=1) / np.isfinite(influence).sum(axis=1)
    value = np.exp(np.log(means).mean())
    return value, value * np.sqrt(variances.sum()) / len(losses)


def processor():
    """The processor's model name where the system gives it, otherwise its architecture."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()


def machine(packages=(), extra=()):
    """One line that names the hardware and the versions of Python and of `packages`."""
    versions = [f"{name} {metadata.version(name)}" for name in ("numpy", "scipy", *packages)]
    threads = os.environ.get("OMP_NUM_THREADS", "not limited")
    return (
        f"{processor()}, {os.cpu_count()} cores, {platform.system()}; BLAS threads: {threads}; "
        + ", ".join([f"Python {platform.python_version()}", *versions, *extra])
    )


def write(name, blocks, *, command, packages=(), extra=()):
    """Print `blocks` of Markdown, and store them as `name`.md with a note of how they were made."""
    note = f"*Stored result of* `{command}`. *{machine(packages, extra)}.*"
    text = "\n\n".join([*blocks, note]) + "\n"
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.md").write_text(text, encoding="utf-8")
    print(text)
