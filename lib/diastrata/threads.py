"""Tasks on a few threads, for work that is done in compiled libraries."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

MOST_THREADS = 4  # each holds a task's data


def in_order(tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """Each task's result. Tasks start only a few ahead of the result that is being used, which bounds the memory."""
    threads, started = min(os.cpu_count() or 1, MOST_THREADS), deque[Future[Result]]()
    with ThreadPoolExecutor(threads) as pool:
        for task in tasks:
            started.append(pool.submit(task))
            if len(started) > 2 * threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
