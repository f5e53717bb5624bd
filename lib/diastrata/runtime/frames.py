"""Between pandas, Spark and a table's declared columns."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa

from diastrata import files
from diastrata.runtime.stores import for_spark
from diastrata.tables.declaration import Table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

ROW_GROUP = 100_000
ARROW_TYPES = {
    "string": pa.string(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "timestamp": pa.timestamp("us", "UTC"),
}


def stage(table: Table, parts: Sequence["DataFrame | pd.DataFrame"], uri: str) -> None:
    """The parts' rows as Parquet files of the declared columns and types; a column that one lacks is null."""
    for part in parts:
        if undeclared := set(part.columns) - set(table.types):
            raise TypeError(f"The table {table.name} declares no column {', '.join(sorted(undeclared))}.")
    files.remove(uri)
    if on_spark := [_conformed(table, part) for part in parts if not isinstance(part, pd.DataFrame)]:
        reduce(lambda a, b: a.union(b), on_spark).write.parquet(for_spark(uri))
    for number, part in enumerate(parts):
        if isinstance(part, pd.DataFrame):
            _write(table, part, f"{uri}/rows-{number}.parquet")


def _conformed(table: Table, frame: "DataFrame") -> "DataFrame":
    present = {name: f"`{name}`" for name in frame.columns}
    return frame.selectExpr(
        *(f"cast({present.get(name, 'null')} as {kind}) as `{name}`" for name, kind in table.types.items())
    )


def _write(table: Table, frame: pd.DataFrame, uri: str) -> None:
    from pyarrow import parquet

    def column(rows: pd.DataFrame, field: pa.Field) -> pa.Array:
        if field.name not in rows or rows[field.name].isna().all():
            return pa.nulls(len(rows), field.type)
        if pa.types.is_nested(field.type):
            return pa.array(rows[field.name], field.type, from_pandas=True)
        return pa.array(rows[field.name], from_pandas=True).cast(field.type)

    schema = pa.schema((name, _arrow_type(kind)) for name, kind in table.types.items())
    with files.writing(uri) as file, parquet.ParquetWriter(file, schema) as writer:
        for start in range(0, len(frame), ROW_GROUP):
            rows = frame.iloc[start : start + ROW_GROUP]
            writer.write_table(pa.table([column(rows, field) for field in schema], schema=schema))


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
