"""A job's new table as Parquet files, ready to be published."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from diastrata import files, parallel
from diastrata.arrow import ROW_GROUP, conformed, row_groups, schema
from diastrata.runtime.rows import LocalRows, Rows
from diastrata.runtime.workspace import Part
from diastrata.sources.release import Reader
from diastrata.tables import Table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

FILTERED_BY = ["survey", "cycle"]  # statistics of every column would add half to the time of writing
AtHand: TypeAlias = pd.DataFrame | pa.Table | LocalRows


def stage(table: Table, parts: Sequence[Part], uri: str, spark: Callable[[], "SparkSession"]) -> None:
    """The parts as Parquet files of the declared columns and types; a column that one lacks is null."""

    def write(name: str, parts: Iterable[AtHand]) -> None:
        with (
            files.writing(f"{uri}/{name}.parquet") as file,
            parquet.ParquetWriter(file, schema(table.types), write_statistics=FILTERED_BY) as writer,
        ):
            for rows in (rows for part in parts for rows in checked_row_groups(table, part)):
                writer.write_table(rows, ROW_GROUP)

    files.remove(uri)
    streams = {f"rows-{n:03}": part for n, part in enumerate(parts) if isinstance(part, Iterator)}
    if in_memory := [part for part in parts if isinstance(part, AtHand)]:
        streams["rows"] = iter(in_memory)
    if elsewhere := [part for part in parts if not isinstance(part, AtHand | Iterator)]:
        _union(table, elsewhere, spark()).write.parquet(files.for_spark(uri))
    list(parallel.on_threads(partial(write, *stream) for stream in streams.items()))


def checked_row_groups(table: Table, part: AtHand) -> Iterable[pa.Table]:
    """Rows in memory, with the table's declared columns and types."""
    if isinstance(part, pd.DataFrame):
        table.check(part.columns)
        return row_groups(part, table.types)
    rows = part.table if isinstance(part, LocalRows) else part
    table.check(rows.column_names)
    return [conformed(rows, table.types)]


def _union(table: Table, parts: Sequence[Part], spark: "SparkSession") -> "DataFrame":
    from diastrata.runtime.spark_rows import SparkRows

    tasks = [part for part in parts if callable(part)]
    frames = [part.frame for part in parts if isinstance(part, SparkRows)]
    frames += [part for part in parts if not isinstance(part, Rows | Iterator) and not callable(part)]
    if tasks:
        frames.append(_on_executors(table, tasks, spark))
    for frame in frames:
        table.check(frame.columns)
    return reduce(lambda a, b: a.union(b), (SparkRows.of(frame, table.types).frame for frame in frames))


def _on_executors(table: Table, tasks: Sequence[Reader], spark: "SparkSession") -> "DataFrame":
    """One range of them all: Spark runs a union of single partitions as a single task."""

    def work(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for number in (number for batch in batches for number in batch["id"].to_pylist()):
            for part in tasks[number]():
                for rows in checked_row_groups(table, part):
                    yield from rows.to_batches()

    return spark.range(0, len(tasks), 1, len(tasks)).mapInArrow(work, table.columns)
