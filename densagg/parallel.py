"""The `workers` and `progress` options."""

import os
import pickle
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from numbers import Integral
from typing import Any, TypeVar

Workers = int | Callable[..., Iterable[Any]]
Item = TypeVar("Item")
Result = TypeVar("Result")


def mapped(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: Workers = 1,
    progress: bool = False,
) -> list[Result]:
    """Apply `function` to each item, and return the results in order.

    `workers` is a number of processes, -1 for one on each core, or a map-like callable.
    Work that cannot be sent to a process, such as a lambda, is shared among threads.
    `progress` shows a tqdm bar.
    """
    tasks = list(items)
    if not callable(workers):
        if not isinstance(workers, Integral) or not (workers >= 1 or workers == -1):
            raise ValueError(f"workers must be -1, a positive integer or a map, not {workers!r}")
        count = min((os.cpu_count() or 1) if workers == -1 else int(workers), len(tasks))
        if count <= 1:
            return mapped(function, tasks, map, progress)
        with _pool(count, (function, tasks)) as pool:
            return mapped(function, tasks, pool.map, progress)
    results = workers(function, tasks)
    if progress:
        from tqdm import tqdm

        results = tqdm(results, total=len(tasks))
    return list(results)


def _pool(count: int, work: object) -> Executor:
    try:
        pickle.dumps(work)
    except (pickle.PicklingError, AttributeError, TypeError):
        return ThreadPoolExecutor(count)
    return ProcessPoolExecutor(count)
