"""Between pandas, Spark and a table's declared columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, reduce
from typing import TYPE_CHECKING

import pandas as pd

from diastrata import files
from diastrata.runtime.stores import for_spark
from diastrata.tables.declaration import Table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame
    from pyspark.sql.types import StructType


@cache
def schema(table: Table) -> "StructType":
    from pyspark.sql.types import StructType

    parsed = StructType.fromDDL(table.columns)
    assert isinstance(parsed, StructType)
    return parsed


def names(table: Table) -> list[str]:
    return schema(table).names


def conform(table: Table, frame: "DataFrame") -> "DataFrame":
    """The declared columns with their declared types; those that the frame lacks are null."""
    present = _checked(table, frame.columns)
    return frame.selectExpr(
        *(
            f"cast({f'`{f.name}`' if f.name in present else 'null'} as {f.dataType.simpleString()}) as `{f.name}`"
            for f in schema(table)
        )
    )


def union(table: Table, parts: Iterable["DataFrame"]) -> "DataFrame":
    return reduce(lambda a, b: a.union(b), (conform(table, part) for part in parts))


def stage(table: Table, frame: "DataFrame | pd.DataFrame", uri: str) -> None:
    if not isinstance(frame, pd.DataFrame):
        conform(table, frame).write.mode("overwrite").parquet(for_spark(uri))
        return
    import pyarrow as pa
    from pyarrow import parquet
    from pyspark.sql.pandas.types import to_arrow_type

    present = _checked(table, frame.columns)
    types = pa.schema(
        (
            f.name,
            pa.timestamp("us", "UTC") if f.dataType.typeName() == "timestamp" else to_arrow_type(f.dataType),
        )
        for f in schema(table)
    )
    columns = [
        pa.array(frame[f.name], from_pandas=True).cast(f.type)
        if f.name in present and frame[f.name].notna().any()
        else pa.nulls(len(frame), f.type)
        for f in types
    ]
    with files.writing(f"{uri}/rows.parquet") as file:
        parquet.write_table(pa.table(columns, schema=types), file)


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


def _checked(table: Table, columns: Sequence[str]) -> set[str]:
    if undeclared := set(columns) - set(names(table)):
        raise TypeError(f"The table {table.name} declares no column {', '.join(sorted(undeclared))}.")
    return set(columns)
