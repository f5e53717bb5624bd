"""Scored rows as a Delta table in a catalog, for `score --to table:CATALOG.SCHEMA.NAME`."""

import re
import tempfile
from collections.abc import Callable
from typing import TYPE_CHECKING

import pyarrow as pa

from diastrata.errors import InputError
from diastrata.sources import locations

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

SIGNATURE = "written by diastrata score"
MAINTENANCE = ("OPTIMIZE", "VACUUM START", "VACUUM END")  # commits that change no row


def check_replaceable(spark: "SparkSession", target: str) -> None:
    """`score` replaces only its own unedited table, which it knows by the note on its last commit."""
    from pyspark.errors import PySparkException
    from pyspark.sql import functions as F

    name = locations.catalog_name(target)
    schema = target.rpartition(".")[0]
    if schema and not spark.catalog.databaseExists(locations.catalog_name(schema)):
        raise InputError(f"There is no schema {schema.removeprefix(locations.CATALOG)}. Create it first.")
    if not spark.catalog.tableExists(name):
        return
    try:
        history = spark.sql(f"DESCRIBE HISTORY {name}").where(~F.col("operation").isin(*MAINTENANCE))
        last = history.orderBy(F.desc("version")).select("userMetadata").first()
    except PySparkException:  # it is a view, or not Delta
        last = None
    if not last or last[0] != SIGNATURE:
        raise InputError(f"{target} exists and is not as `score` left it. Rename it, or choose another --to.")


def save(rows: "DataFrame", target: str) -> None:
    """The table appears, or is replaced, in one commit."""
    writer = rows.writeTo(locations.catalog_name(target)).using("delta").option("userMetadata", SIGNATURE)
    if any(re.search(r"[ ,;{}()\n\t=]", name) for name in rows.columns):  # which plain Delta does not allow
        writer = writer.tableProperty("delta.columnMapping.mode", "name")
    writer.createOrReplace()


def save_from_driver(spark: "SparkSession", write_parquet: Callable[[str], None], target: str) -> None:
    """For rows in memory, with the types that they would have in a Parquet file."""
    from pyarrow import parquet

    with tempfile.TemporaryDirectory() as folder:
        write_parquet(f"{folder}/rows.parquet")
        rows = parquet.read_table(f"{folder}/rows.parquet")
    typed = (field.with_type(pa.string()) if pa.types.is_null(field.type) else field for field in rows.schema)
    save(spark.createDataFrame(rows.cast(pa.schema(typed))), target)
