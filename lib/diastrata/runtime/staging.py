"""A job's new table as Parquet files, ready to be published."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from diastrata import files
from diastrata.arrow import ROW_GROUP, conformed, row_groups, schema
from diastrata.runtime.rows import LocalRows, Rows
from diastrata.runtime.workspace import Part
from diastrata.tables import Table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


def stage(table: Table, parts: Sequence[Part], uri: str, spark: Callable[[], "SparkSession"]) -> None:
    """The parts as Parquet files of the declared columns and types; a column that one lacks is null."""
    here = [part for part in parts if isinstance(part, pd.DataFrame | LocalRows)]
    files.remove(uri)
    if elsewhere := [part for part in parts if not isinstance(part, pd.DataFrame | LocalRows)]:
        _union(table, elsewhere, spark()).write.parquet(files.for_spark(uri))
    if here:
        with (
            files.writing(f"{uri}/rows.parquet") as file,
            parquet.ParquetWriter(file, schema(table.types)) as writer,
        ):
            for rows in (rows for part in here for rows in checked_row_groups(table, part)):
                writer.write_table(rows, ROW_GROUP)


def checked_row_groups(table: Table, part: pd.DataFrame | LocalRows) -> Iterable[pa.Table]:
    """Rows in memory, with the table's declared columns and types."""
    if isinstance(part, LocalRows):
        table.check(part.types)
        return [conformed(part.table, table.types)]
    table.check(part.columns)
    return row_groups(part, table.types)


def _union(table: Table, parts: Sequence[Part], spark: "SparkSession") -> "DataFrame":
    from diastrata.runtime.spark_rows import SparkRows

    tasks = [part for part in parts if callable(part)]
    frames = [part.frame for part in parts if isinstance(part, SparkRows)]
    frames += [part for part in parts if not isinstance(part, Rows) and not callable(part)]
    if tasks:
        frames.append(_on_executors(table, tasks, spark))
    for frame in frames:
        table.check(frame.columns)
    return reduce(lambda a, b: a.union(b), (SparkRows.of(frame, table.types).frame for frame in frames))


def _on_executors(
    table: Table, tasks: Sequence[Callable[[], pd.DataFrame]], spark: "SparkSession"
) -> "DataFrame":
    """One range of them all: Spark runs a union of single partitions as a single task."""

    def work(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for number in (number for batch in batches for number in batch["id"].to_pylist()):
            for rows in checked_row_groups(table, tasks[number]()):
                yield from rows.to_batches()

    return spark.range(0, len(tasks), 1, len(tasks)).mapInArrow(work, table.columns)
