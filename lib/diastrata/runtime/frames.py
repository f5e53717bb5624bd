"""Between pandas, Spark and a table's declared columns."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from diastrata import files
from diastrata.runtime.stores import for_spark
from diastrata.tables.declaration import Table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from diastrata.sources.release import Rows

ROW_GROUP = 100_000
ARROW_TYPES = {
    "string": pa.string(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "timestamp": pa.timestamp("us", "UTC"),
}


def stage(table: Table, parts: Sequence["Rows"], uri: str, spark: Callable[[], "SparkSession"]) -> None:
    """The parts as Parquet files of the declared columns and types; a column that one lacks is null."""
    in_memory = [part for part in parts if isinstance(part, pd.DataFrame)]
    tasks = [part for part in parts if callable(part)]
    on_spark = [part for part in parts if not isinstance(part, pd.DataFrame) and not callable(part)]
    on_spark += [_on_executors(table, tasks, spark())] if tasks else []
    files.remove(uri)
    if on_spark:
        conformed = (_conformed(table, part) for part in on_spark)
        reduce(lambda a, b: a.union(b), conformed).write.parquet(for_spark(uri))
    for number, frame in enumerate(in_memory):
        with (
            files.writing(f"{uri}/rows-{number}.parquet") as file,
            parquet.ParquetWriter(file, _schema(table)) as writer,
        ):
            for rows in _in_arrow(table, frame):
                writer.write_table(rows)


def _on_executors(
    table: Table, tasks: Sequence[Callable[[], pd.DataFrame]], spark: "SparkSession"
) -> "DataFrame":
    """One range of them all: Spark runs a union of single partitions as a single task."""

    def work(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for number in (number for batch in batches for number in batch["id"].to_pylist()):
            for rows in _in_arrow(table, tasks[number]()):
                yield from rows.to_batches()

    return spark.range(0, len(tasks), 1, len(tasks)).mapInArrow(work, table.columns)


def _conformed(table: Table, frame: "DataFrame") -> "DataFrame":
    present = {name: f"`{name}`" for name in _declared(table, frame.columns)}
    return frame.selectExpr(
        *(f"cast({present.get(name, 'null')} as {kind}) as `{name}`" for name, kind in table.types.items())
    )


def _in_arrow(table: Table, frame: pd.DataFrame) -> Iterator[pa.Table]:
    present, schema = _declared(table, frame.columns), _schema(table)

    def column(rows: pd.DataFrame, field: pa.Field) -> pa.Array:
        if field.name not in present or rows[field.name].isna().all():
            return pa.nulls(len(rows), field.type)
        if pa.types.is_nested(field.type):
            return pa.array(rows[field.name], field.type, from_pandas=True)
        return pa.array(rows[field.name], from_pandas=True).cast(field.type)

    for start in range(0, len(frame), ROW_GROUP):
        rows = frame.iloc[start : start + ROW_GROUP]
        yield pa.table([column(rows, field) for field in schema], schema=schema)


def _declared(table: Table, columns: Sequence[str]) -> set[str]:
    if undeclared := set(columns) - set(table.types):
        raise TypeError(f"The table {table.name} declares no column {', '.join(sorted(undeclared))}.")
    return set(columns)


def _schema(table: Table) -> pa.Schema:
    return pa.schema((name, _arrow_type(kind)) for name, kind in table.types.items())


def _arrow_type(kind: str) -> pa.DataType:
    if not (nested := re.fullmatch(r"(?:array<|map<(\w+),)(.+)>", kind)):
        return ARROW_TYPES[kind]
    values = _arrow_type(nested[2])
    return pa.map_(_arrow_type(nested[1]), values) if nested[1] else pa.list_(values)


def first_by_hash(frame: "DataFrame", limit: int, key: Sequence[str], seed: int) -> pd.DataFrame:
    from pyspark.sql import functions as F

    return frame.orderBy(F.xxhash64(F.lit(seed), *key), *key).limit(limit).toPandas()


def map_batches(
    frame: "DataFrame", function: Callable[[pd.DataFrame], pd.DataFrame], columns: str
) -> "DataFrame":
    """Apply a pandas function to the rows on executors. `columns` is the result's DDL."""

    def work(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        return map(function, batches)

    return frame.mapInPandas(work, columns)
