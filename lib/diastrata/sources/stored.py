"""A table that Spark reads where it is stored: in a catalog, or as Delta, Parquet or CSV files."""

import csv
import hashlib
import io
from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING

from diastrata import files
from diastrata.errors import InputError
from diastrata.sources.locations import (
    CATALOG,
    PARQUET,
    TEXT,
    catalog_name,
    data_files,
    in_catalog,
    is_delta,
    quoted,
)

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

PANDAS_INDEX = "__index_level_0__"
DELIMITERS = ",;\t|"


def read(spark: "SparkSession", location: str, file_column: str | None = None) -> "DataFrame":
    """The table as it is stored. Every column of a text file is text.

    For Delta and Parquet files, `file_column` is added with the path of each row's file.
    """
    if in_catalog(location):
        if not spark.catalog.tableExists(catalog_name(location)):
            raise InputError(f"There is no table {location.removeprefix(CATALOG)}, or you may not read it.")
        return spark.table(catalog_name(location))
    if is_delta(location):
        return _with_file(
            spark.read.format("delta").load(files.for_spark(files.absolute(location))), file_column
        )
    uris = data_files(location)
    if all(uri.lower().endswith(PARQUET) for uri in uris):
        return _parquet(spark, location, uris, file_column)
    if all(uri.lower().endswith(TEXT) for uri in uris):
        return _text(spark, uris)
    raise InputError(f"{location} is not a Delta table, and does not hold only Parquet or only CSV files.")


def version(location: str, spark: Callable[[], "SparkSession"]) -> str:
    """A fingerprint that changes when the rows do. Only a catalog's table needs Spark for it."""
    if in_catalog(location):
        state = _catalog_state(spark(), location)
    else:
        listed = files.find(f"{location}/_delta_log") or data_files(location)
        state = [system.ukey(path) for system, path in map(files.locate, listed)]
    return hashlib.sha256(repr(state).encode()).hexdigest()[:16]


def _catalog_state(spark: "SparkSession", location: str) -> list:
    """Delta's latest commit. A view or another kind of table has none, so its rows are hashed."""
    from pyspark.errors import PySparkException
    from pyspark.sql import functions as F

    table = read(spark, location)
    try:
        commit = spark.sql(f"DESCRIBE HISTORY {catalog_name(location)} LIMIT 1")
        return [location, *commit.select("version", F.unix_micros("timestamp")).collect()]
    except PySparkException:
        row = F.xxhash64(F.to_json(F.struct("*"))).cast("decimal(38)")
        return [location, *table.select(F.count("*"), F.sum(row)).collect()]


def _parquet(spark: "SparkSession", location: str, uris: list[str], file_column: str | None) -> "DataFrame":
    """Files whose types differ, as when pandas saves a column of integers with gaps, are read apart and joined."""
    import pyarrow as pa
    from pyarrow import parquet
    from pyspark.sql import functions as F

    by_schema = defaultdict(list)
    for uri in uris:
        with files.reading(uri) as file:
            by_schema[parquet.read_schema(file).remove_metadata()].append(files.literal(uri))
    root, parts = files.absolute(location), []
    options = (
        {} if uris == [root] else {"basePath": files.for_spark(root)}
    )  # for the columns that partition it
    for schema, paths in by_schema.items():
        # pandas writes times in nanoseconds, which Spark reads only as integers.
        times = [
            field.name for field in schema if pa.types.is_timestamp(field.type) and field.type.unit == "ns"
        ]
        if times:
            spark.conf.set("spark.sql.legacy.parquet.nanosAsLong", "true")
        part = _with_file(spark.read.options(**options).parquet(*paths), file_column)
        integers = (name for name, kind in part.dtypes if name in times and kind == "bigint")
        retyped = {name: F.timestamp_micros(F.expr(f"{quoted(name)} div 1000")) for name in integers}
        retyped |= {field.name: F.lit(None) for field in schema if pa.types.is_null(field.type)}
        parts.append(part.withColumns(retyped).drop(PANDAS_INDEX))
    table = _joined(parts)
    return table.withColumns(
        {name: F.lit(None).cast("string") for name, kind in table.dtypes if kind == "void"}
    )


def _with_file(table: "DataFrame", file_column: str | None) -> "DataFrame":
    from pyspark.sql import functions as F

    return table.withColumn(file_column, F.col("_metadata.file_path")) if file_column else table


def _joined(parts: list["DataFrame"]) -> "DataFrame":
    return reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), parts)


def _text(spark: "SparkSession", uris: list[str]) -> "DataFrame":
    """Spark takes one file's header for all, so files with another header are read apart and joined by name."""
    by_header = defaultdict(list)
    for uri in uris:
        if header := _first_line(uri):
            by_header[header].append(files.literal(uri))
    if not by_header:
        raise InputError(f"{uris[0]} is empty: it has no header.")
    parts = []
    for header, paths in by_header.items():
        delimiter = max(DELIMITERS, key=header.count)
        names = next(csv.reader([header], delimiter=delimiter))
        reader = spark.read.schema(", ".join(f"_{number} string" for number in range(len(names))))
        options = {"sep": delimiter, "escape": '"', "header": "true", "multiLine": "true"}
        parts.append(reader.options(**options).csv(paths).toDF(*names))
    return _joined(parts)


def _first_line(uri: str) -> str:
    system, path = files.locate(uri)
    with system.open(path, "rb", compression="infer") as file:
        line = io.TextIOWrapper(file, "utf-8-sig", errors="replace").readline()
    return line.rstrip("\n")
