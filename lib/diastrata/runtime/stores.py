"""Where tables live. A job stages Parquet files; a store publishes them, and can safely do so twice."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from diastrata import files
from diastrata.errors import InputError
from diastrata.files import for_spark, literal
from diastrata.runtime.settings import Common
from diastrata.tables import FORMAT_VERSION

if TYPE_CHECKING:
    from deltalake import DeltaTable
    from pyspark.sql import DataFrame, DataFrameWriter, SparkSession

PREFIX = "diastrata-"  # of the files that go from staging into a table as they are
# Spark's default, and the value to use: Delta refuses to keep less than a week, and lists files in 10,000 tasks.
FOR_VACUUM = {
    "spark.databricks.delta.retentionDurationCheck.enabled": ("true", "false"),
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": ("10000", "4"),
}


def read_path(spark: "SparkSession", uri: str, format: str = "parquet") -> "DataFrame":
    return spark.read.format(format).load(literal(uri) if format == "parquet" else for_spark(uri))


@dataclass(frozen=True)
class DeltaFolder:
    """Delta tables on any file system that Spark has, through delta-spark."""

    location: str
    spark: Callable[[], "SparkSession"]  # called only if it is needed
    needs_spark: ClassVar[bool] = True  # to publish a table

    def exists(self, name: str) -> bool:
        return bool(files.find(f"{self.location}/{name}"))

    def read(self, name: str) -> "DataFrame":
        return read_path(self.spark(), f"{self.location}/{name}", "delta")

    def collect(self, name: str) -> pd.DataFrame:
        return self.read(name).toPandas()

    def data_files(self, name: str) -> list[str]:
        """Parquet files that hold just the table's rows; none if only Spark can tell."""
        return []

    def publish(self, name: str, staged: str, run_id: str, append: bool) -> None:
        self._writer(staged, run_id, append).save(for_spark(f"{self.location}/{name}"))

    def vacuum(self, name: str, hours: int) -> None:
        """Delete the files that only versions older than this still use."""
        spark = self.spark()
        before = {key: spark.conf.get(key, default) for key, (default, _) in FOR_VACUUM.items()}
        try:
            for key, (_, value) in FOR_VACUUM.items():
                spark.conf.set(key, value)
            spark.sql(f"VACUUM {self._in_sql(name)} RETAIN {hours} HOURS")
        finally:
            for key, earlier in before.items():
                spark.conf.set(key, str(earlier))

    def _in_sql(self, name: str) -> str:
        path = for_spark(f"{self.location}/{name}").replace("`", "``")
        return f"delta.`{path}`"

    def _writer(self, staged: str, run_id: str, append: bool) -> "DataFrameWriter":
        writer = read_path(self.spark(), staged).write.format("delta").options(**_signed(run_id))
        if append:  # Delta ignores a transaction that it has seen
            return writer.mode("append").options(mergeSchema="true", txnAppId=run_id, txnVersion="0")
        return writer.mode("overwrite").option("overwriteSchema", "true")


class DeltaOnDisk(DeltaFolder):
    """The same tables, with their logs kept by deltalake.

    delta-spark runs Spark jobs to read a log, and writes staged rows again: seconds for the smallest table.
    """

    needs_spark = False

    def read(self, name: str) -> "DataFrame":
        from pyspark.sql.types import StructType

        if not (table := self._plain(name)):
            return super().read(name)
        reader = self.spark().read.schema(StructType.fromJson(json.loads(table.schema().to_json())))
        return reader.parquet(*map(literal, self._files(name, table)))

    def collect(self, name: str) -> pd.DataFrame:
        from pyarrow import dataset

        if not (table := self._plain(name)):
            return super().collect(name)
        schema = pa.schema(table.schema().to_arrow())
        return dataset.dataset(self._files(name, table), schema).to_table().to_pandas()

    def data_files(self, name: str) -> list[str]:
        table = self._plain(name)
        return self._files(name, table) if table else []

    def publish(self, name: str, staged: str, run_id: str, append: bool) -> None:
        from deltalake import DeltaTable

        folder = f"{self.location}/{name}"
        table = DeltaTable(folder) if DeltaTable.is_deltatable(folder) else None
        if table and table.transaction_version(run_id) is not None:
            return
        places = _places(staged, folder, run_id)
        if (not table or self._plain(name)) and _linked(places):
            _commit(table, folder, list(places.values()), run_id, append)
        else:
            super().publish(name, staged, run_id, append)

    def vacuum(self, name: str, hours: int) -> None:
        if table := self._plain(name):
            table.vacuum(hours, dry_run=False, enforce_retention_duration=False)
        else:
            super().vacuum(name, hours)

    def _plain(self, name: str) -> "DeltaTable | None":
        """None if someone has turned on a feature, such as deletion vectors, that the files do not show."""
        from deltalake import DeltaTable

        table = DeltaTable(f"{self.location}/{name}")
        return table if table.protocol().min_writer_version <= 2 else None

    def _files(self, name: str, table: "DeltaTable") -> list[str]:
        return sorted(f"{self.location}/{name}/{files.name(uri)}" for uri in table.file_uris())


class ParquetFolder(DeltaFolder):
    needs_spark = False

    def read(self, name: str) -> "DataFrame":
        return self.spark().read.parquet(literal(f"{self.location}/{name}"), mergeSchema=True)

    def collect(self, name: str) -> pd.DataFrame:
        system, path = files.locate(f"{self.location}/{name}")
        parts = parquet.ParquetDataset(path, filesystem=system).fragments
        schema = pa.unify_schemas([part.physical_schema for part in parts], promote_options="permissive")
        return parquet.read_table(path, filesystem=system, schema=schema.remove_metadata()).to_pandas()

    def data_files(self, name: str) -> list[str]:
        return parquet_files(f"{self.location}/{name}")

    def vacuum(self, name: str, hours: int) -> None:
        """Parquet keeps no earlier versions."""

    def publish(self, name: str, staged: str, run_id: str, append: bool) -> None:
        for path in [] if append else files.find(f"{self.location}/{name}"):
            if files.name(path).startswith(PREFIX) and run_id not in files.name(path):
                files.remove(path)
        for source, target in _places(staged, f"{self.location}/{name}", run_id).items():
            files.move(source, target)


class Catalog(DeltaFolder):
    def exists(self, name: str) -> bool:
        return self.spark().catalog.tableExists(f"{self.location}.{name}")

    def read(self, name: str) -> "DataFrame":
        return self.spark().table(f"{self.location}.{name}")

    def publish(self, name: str, staged: str, run_id: str, append: bool) -> None:
        self._writer(staged, run_id, append).saveAsTable(self._in_sql(name))

    def _in_sql(self, name: str) -> str:
        return f"{self.location}.{name}"


def store(settings: Common, spark: Callable[[], "SparkSession"]) -> DeltaFolder:
    tables, folder = settings.tables, f"{files.absolute(settings.output)}/tables"
    if not (tables.catalog or tables.database):
        delta = DeltaOnDisk if files.on_disk(folder) else DeltaFolder
        return (delta if tables.format == "delta" else ParquetFolder)(folder, spark)
    if not tables.database or tables.format != "delta":
        raise InputError("Tables in a catalog need tables.database, and tables.format=delta.")
    return Catalog(".".join(f"`{part}`" for part in (tables.catalog, tables.database) if part), spark)


def parquet_files(folder: str) -> list[str]:
    return [path for path in files.find(folder) if path.endswith(".parquet")]


def _places(staged: str, folder: str, run_id: str) -> dict[str, str]:
    """Where each staged file goes."""
    return {path: f"{folder}/{PREFIX}{run_id}-{files.name(path)}" for path in parquet_files(staged)}


def _linked(places: dict[str, str]) -> bool:
    """False on a disk without hard links, such as a network share: deltalake needs them for its log too."""
    try:
        for source, target in places.items():
            os.makedirs(os.path.dirname(target), exist_ok=True)
            if not os.path.exists(target):
                os.link(source, target)
    except OSError:
        return False
    return True


def _commit(table: "DeltaTable | None", folder: str, paths: list[str], run_id: str, append: bool) -> None:
    from deltalake import CommitProperties, Schema, Transaction
    from deltalake.transaction import AddAction, create_table_with_add_actions

    def added(path: str) -> AddAction:
        about, rows = os.stat(path), json.dumps({"numRecords": parquet.read_metadata(path).num_rows})
        return AddAction(files.name(path), about.st_size, {}, int(about.st_mtime * 1000), True, rows)

    # Spark marks a column with no gaps in its own rows as required.
    schema = Schema.from_arrow(
        pa.schema(field.with_nullable(True) for field in parquet.read_schema(paths[0]))
    )
    commit = CommitProperties(_signed(run_id), app_transactions=[Transaction(run_id, 0)])
    if table is None:
        create_table_with_add_actions(folder, schema, [*map(added, paths)], commit_properties=commit)
        return
    if append:
        known = {field.name for field in table.schema().fields}
        if new := [field for field in schema.fields if field.name not in known]:
            table.alter.add_columns(new)
        schema = table.schema()
    mode = "append" if append else "overwrite"
    table.create_write_transaction([*map(added, paths)], mode, schema, commit_properties=commit)


def _signed(run_id: str) -> dict[str, str]:
    return {"userMetadata": f"diastrata format {FORMAT_VERSION}, run {run_id}"}
