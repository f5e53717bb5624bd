"""Where tables live. A job stages Parquet files; a store publishes them, and can safely do so twice."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from diastrata import files
from diastrata.errors import InputError
from diastrata.settings import Settings
from diastrata.tables.declaration import FORMAT_VERSION

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, DataFrameWriter, SparkSession


def for_spark(uri: str) -> str:
    """Spark takes a path with no scheme to be on the cluster's default file system."""
    return f"file:{uri}" if files.on_disk(uri) else uri


def read_path(spark: "SparkSession", uri: str, format: str = "parquet") -> "DataFrame":
    """Spark reads a Parquet path as a pattern, so its brackets and stars are escaped."""
    path = re.sub(r"([\[\]{}*?\\])", r"\\\1", uri) if format == "parquet" else uri
    return spark.read.format(format).load(for_spark(path))


@dataclass(frozen=True)
class DeltaFolder:
    location: str

    def exists(self, name: str) -> bool:
        return bool(files.find(f"{self.location}/{name}"))

    def read(self, spark: "SparkSession", name: str) -> "DataFrame":
        return read_path(spark, f"{self.location}/{name}", "delta")

    def collect(self, name: str) -> pd.DataFrame:
        from deltalake import DeltaTable

        return DeltaTable(f"{self.location}/{name}").to_pyarrow_table().to_pandas()

    def publish(self, spark: "SparkSession", name: str, staged: str, run_id: str, append: bool) -> None:
        _delta_writer(spark, staged, run_id, append).save(for_spark(f"{self.location}/{name}"))


@dataclass(frozen=True)
class ParquetFolder(DeltaFolder):
    def read(self, spark: "SparkSession", name: str) -> "DataFrame":
        return read_path(spark, f"{self.location}/{name}")

    def collect(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(f"{self.location}/{name}")

    def publish(self, spark: "SparkSession", name: str, staged: str, run_id: str, append: bool) -> None:
        folder, prefix = f"{self.location}/{name}", "diastrata-"
        arriving = [path for path in files.find(staged) if path.endswith(".parquet")]
        for path in [] if append else files.find(folder):
            if files.name(path).startswith(prefix) and run_id not in files.name(path):
                files.remove(path)
        for path in arriving:
            files.move(path, f"{folder}/{prefix}{run_id}-{files.name(path)}")


@dataclass(frozen=True)
class Catalog:
    location: str

    def exists(self, spark: "SparkSession", name: str) -> bool:
        return spark.catalog.tableExists(f"{self.location}.{name}")

    def read(self, spark: "SparkSession", name: str) -> "DataFrame":
        return spark.table(f"{self.location}.{name}")

    def publish(self, spark: "SparkSession", name: str, staged: str, run_id: str, append: bool) -> None:
        _delta_writer(spark, staged, run_id, append).saveAsTable(f"{self.location}.{name}")


Store = DeltaFolder | Catalog


def store(settings: Settings) -> Store:
    tables = settings.tables
    if not (tables.catalog or tables.database):
        kind = DeltaFolder if tables.format == "delta" else ParquetFolder
        return kind(f"{files.absolute(settings.output)}/tables")
    if not tables.database or tables.format != "delta":
        raise InputError("Tables in a catalog need tables.database, and tables.format=delta.")
    return Catalog(".".join(f"`{part}`" for part in (tables.catalog, tables.database) if part))


def _delta_writer(spark: "SparkSession", staged: str, run_id: str, append: bool) -> "DataFrameWriter":
    writer = read_path(spark, staged).write.format("delta")
    writer = writer.option("userMetadata", f"diastrata format {FORMAT_VERSION}, run {run_id}")
    if append:  # Delta ignores a transaction that it has seen
        return writer.mode("append").options(mergeSchema="true", txnAppId=run_id, txnVersion="0")
    return writer.mode("overwrite").option("overwriteSchema", "true")
