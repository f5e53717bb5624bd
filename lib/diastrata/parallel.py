"""Tasks side by side on this machine, without Spark."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

MOST_THREADS = 4  # each holds a task's data


def on_threads(tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """Each task's result, in order, for work that is done in compiled libraries.

    Tasks start only a few ahead of the result that is being used, which bounds the memory.
    """
    threads, started = min(os.cpu_count() or 1, MOST_THREADS), deque[Future[Result]]()
    with ThreadPoolExecutor(threads) as pool:
        for task in tasks:
            started.append(pool.submit(task))
            if len(started) > 2 * threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


def in_processes(tasks: Iterable[Callable[[], Result]]) -> list[Result]:
    """Each task's result, in order, with a process for each core."""
    from joblib import Parallel, delayed

    return Parallel(n_jobs=-1, batch_size=1, max_nbytes=None)(delayed(task)() for task in tasks)
