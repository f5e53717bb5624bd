"""A job on an output: its large tables are in Spark, and its resamples are Spark tasks."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from diastrata import files
from diastrata.arrow import Types, conformed
from diastrata.errors import NotApplicable
from diastrata.runtime import champions, fan_out, staging, stores
from diastrata.runtime.ledger import Record
from diastrata.runtime.output import Output
from diastrata.runtime.rows import LocalRows, Rows
from diastrata.runtime.settings import Common
from diastrata.runtime.workspace import Part, Workspace
from diastrata.stats.resampling import Task
from diastrata.tables import Table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

CELLS_A_ROW = 200  # a table that is wider than this has its rows counted more than once


class Run(Workspace):
    def __init__(self, settings: Common, output: Output, record: Record) -> None:
        super().__init__(settings, record)
        self.output = output
        self.staged: dict[str, bool] = {}  # table -> whether it is appended
        self.champions: dict[str, str] = {}
        self.fan_outs = 0
        self._collected = cache(output.collect)  # no table changes while a job runs

    @property
    def id(self) -> str:
        """Also the ID of this job's MLflow run."""
        return self.record.run_id

    @property
    def spark(self) -> "SparkSession":
        return self.output.spark

    def has(self, table: Table) -> bool:
        maker = self.output.ledger.maker(table.name)
        if maker and self._can_use(maker) and self.output.store.exists(table.name):
            return True
        self.record.read[table.name] = None
        return False

    def rows(self, table: Table) -> Rows:
        self._depend_on(table)
        return self.previous(table)

    def collect(self, table: Table) -> pd.DataFrame:
        self._depend_on(table)
        return self._collected(table.name).reindex(columns=[*table.types])

    def written(self, table: Table, *names: str) -> Rows:
        staged = self.output.staging(self.id, table.name)
        return self._opened(
            {name: table.types[name] for name in names or table.types},
            stores.parquet_files(staged),
            lambda: self.spark.read.schema(table.columns).parquet(files.literal(staged)),
        )

    def previous(self, table: Table) -> Rows:
        """A table as it stands, for the job that is about to replace it."""
        store = self.output.store
        return self._opened(table.types, store.data_files(table.name), lambda: store.read(table.name))

    def settings_of(self, job: str) -> dict[str, Any]:
        return self.output.ledger.jobs[job].settings[job]

    def unchanged_inputs(self) -> set[str]:
        """The inputs that this job's last run read too, as they are now and with the same code and settings."""
        last, now = self.output.last_run(self.record.job), self.record
        if not last or (last.code, last.settings) != (now.code, now.settings):
            return set()
        return {name for name, fingerprint in now.inputs.items() if last.inputs.get(name) == fingerprint}

    def current_runs(self) -> list[Record]:
        """The last run of each other job, unless its results are out of date."""
        others = [record for record in self.output.ledger.jobs.values() if record.job != self.record.job]
        if not others:
            raise NotApplicable(f"{self.output.folder} has no results. `run` makes them.")
        return [record for record in others if self._can_use(record)]

    def skip(self, reason: NotApplicable) -> None:
        files.remove(self.output.staging(self.id, ""))
        self.staged, self.champions = {}, {}
        super().skip(reason)

    def promote(self, model: str, version: str) -> None:
        """Make a registered version the champion, once this run's tables are published."""
        self.champions[model] = version
        if (alias := champions.alias(self.settings, model)) != champions.CHAMPION:
            self.note(
                f"{model}@champion belongs to another output and stays as it is. This output's champion has "
                f"the alias {alias}. To replace the other, set tracking.take_over=true."
            )

    def save(self, name: str, content: bytes, signature: bytes) -> str:
        """Write a file in the output, over an earlier one only if that starts with `signature`."""
        return files.replace_own(f"{self.output.folder}/{name}", content, signature)

    def _opened(self, types: Types, paths: list[str], in_spark: Callable[[], "DataFrame"]) -> Rows:
        """Spark takes longer to plan an action on a small table than the driver takes to do it.

        A column that was declared after the table was stored is null.
        """
        is_here = paths and files.on_disk(paths[0])
        if is_here and sum(_rows_in(path, types) for path in paths) < self.settings.spark.driver_rows:
            parts = (conformed(parquet.ParquetFile(path).read(list(types)), types) for path in paths)
            return LocalRows(pa.concat_tables(parts), types)
        from diastrata.runtime.spark_rows import SparkRows

        return SparkRows.of(in_spark(), types)

    def _can_use(self, earlier: Record) -> bool:
        if stale := self.output.ledger.outdated(earlier):
            self.note(
                f"The results of `{earlier.job}` are out of date and left out. Rerun {', '.join(stale)}."
            )
        return not stale

    def _depend_on(self, table: Table) -> None:
        maker = self.output.ledger.maker(table.name)
        if not table.keeps_every_run:
            self.record.read[table.name] = None
            if not maker or not self.output.store.exists(table.name):
                raise NotApplicable(
                    f"`{self.record.job}` needs the table {table.name}, which {self.output.folder} lacks. "
                    f"`{table.job}` makes it."
                )
            if stale := self.output.ledger.outdated(maker):
                raise NotApplicable(
                    f"The table {table.name} is stale: an earlier step has been rerun since it was made. "
                    f"Rerun {', '.join(stale)} first, or use `run`."
                )
            self.record.read[table.name] = maker.version

    def _store(self, table: Table, parts: Sequence[Part]) -> None:
        self.output.guard("_diastrata/staging")
        staging.stage(table, parts, self.output.staging(self.id, table.name), lambda: self.spark)
        self.staged[table.name] = table.keeps_every_run

    def _compute(self, tasks: Sequence[Task]) -> list[pd.DataFrame]:
        self.fan_outs += 1
        self.output.guard("_diastrata/batches")
        kept_in = f"{self.output.batches(self.record.job)}/{self.record.version}-{self.fan_outs}"
        return fan_out.fan_out(self.spark, tasks, kept_in, self.settings.spark.wave)


def _rows_in(path: str, types: Types) -> float:
    """Rows count in proportion to the columns that are read. A list or a map has a cell for each of its entries."""
    footer = parquet.read_metadata(path)
    read = [n for n in range(footer.num_columns) if footer.schema.column(n).path.split(".")[0] in types]
    groups = map(footer.row_group, range(footer.num_row_groups))
    cells = sum(group.column(n).num_values for group in groups for n in read)
    return max(footer.num_rows * len(read) / footer.num_columns, cells / CELLS_A_ROW)
