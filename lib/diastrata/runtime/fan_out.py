"""Batches of resamples as Spark tasks, through a pandas UDF."""

import gc
import logging
import pickle
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

import pandas as pd

from diastrata import console, files
from diastrata.stats.resampling import Task

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

log = logging.getLogger(__name__)


def fan_out(spark: "SparkSession", tasks: Sequence[Task], kept_in: str, wave: int) -> list[pd.DataFrame]:
    """Each task's result, in order. Results are saved in `kept_in` as they come, and never computed again.

    Tasks go in waves, two at a time, so that one wave's stragglers leave no core idle.
    """
    saved = set(map(files.name, files.find(kept_in)))
    done = {n: files.read(f"{kept_in}/{n}") for n in range(len(tasks)) if str(n) in saved}
    if done:
        log.info("  %d of %d batches were already finished", len(done), len(tasks))
    waiting = [n for n in range(len(tasks)) if n not in done]
    waves = [waiting[start : start + wave] for start in range(0, len(waiting), wave)]

    def compute(numbers: list[int]) -> int:
        for row in spread(spark, [tasks[n] for n in numbers]).collect():
            done[numbers[row.id]] = bytes(row.result)
            files.write(f"{kept_in}/{numbers[row.id]}", row.result)
        return len(numbers)

    pool = ThreadPoolExecutor(2)
    try:
        with console.progress(len(tasks), "batches", len(done)) as advance:
            for finished in as_completed([pool.submit(compute, numbers) for numbers in waves]):
                advance(finished.result())
    except KeyboardInterrupt:
        pool.shutdown(wait=False, cancel_futures=True)
        with suppress(Exception):  # the same signal may have ended the JVM
            spark.interruptAll()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
    return [pickle.loads(done[n]) for n in range(len(tasks))]


def spread(spark: "SparkSession", tasks: Sequence[Task]) -> "DataFrame":
    """One Spark task each. A range's partitions, unlike a shuffle's, are not merged by adaptive execution."""

    def work(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for batch in batches:
            yield batch.assign(result=[pickle.dumps(tasks[n]()) for n in batch["id"]])
        _set_aside_libraries(len(sys.modules))

    return spark.range(0, len(tasks), 1, len(tasks)).mapInPandas(work, "id long, result binary")


def start_workers(spark: "SparkSession") -> None:
    """Have Spark load its classes, and its Python workers their libraries, before the first real task."""
    spread(spark, [_load_libraries] * 2).collect()


def _load_libraries() -> pd.DataFrame:
    import_module("diastrata.estimators.catalogue")
    return pd.DataFrame()


@cache
def _set_aside_libraries(_modules: int) -> None:
    """After each task a worker collects garbage, which takes 0.1 s unless the libraries' objects are frozen."""
    gc.collect()
    gc.freeze()
