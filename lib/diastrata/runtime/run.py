"""What a step works with: its settings, Spark, the tables, and the fan-out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from diastrata import files
from diastrata.errors import InputError, NotApplicable
from diastrata.methods.resampling import Task
from diastrata.runtime import fan_out, frames, stores
from diastrata.runtime.ledger import Record
from diastrata.runtime.output import Output
from diastrata.settings import Settings
from diastrata.tables.core import METRICS
from diastrata.tables.declaration import Table
from diastrata.variables import PERSON

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from diastrata.sources.release import Rows

log = logging.getLogger(__name__)


@dataclass
class Run:
    settings: Settings
    output: Output
    record: Record
    staged: dict[str, bool] = field(default_factory=dict)  # table -> whether it is appended
    estimates: pd.DataFrame | None = None
    champions: dict[str, str] = field(default_factory=dict)
    fan_outs: int = 0

    @property
    def id(self) -> str:
        """Also the ID of this job's MLflow run."""
        return self.record.run_id

    @property
    def spark(self) -> "SparkSession":
        return self.output.spark

    def has(self, table: Table) -> bool:
        """Whether a table that the job can do without is there, and up to date."""
        maker = self.output.ledger.maker(table.name)
        if maker and self.can_use(maker) and self.output.store.exists(table.name):
            return True
        self.record.read[table.name] = None
        return False

    def can_use(self, earlier: Record) -> bool:
        if stale := self.output.ledger.outdated(earlier):
            self.note(
                f"The results of `{earlier.job}` are out of date and left out. Rerun {', '.join(stale)}."
            )
        return not stale

    def read(self, table: Table) -> "DataFrame":
        self._depend_on(table)
        return self.output.store.read(table.name)

    def collect(self, table: Table) -> pd.DataFrame:
        """All of a small table."""
        self._depend_on(table)
        return self.output.collect(table.name)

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

    def write(self, table: Table, *parts: "Rows") -> None:
        """Stage a table. It is published, with the job's others, only if the step returns."""
        if table is METRICS:
            rows = (
                pd.concat(parts).assign(run_id=self.id, job=self.record.job).reindex(columns=[*table.types])
            )
            self.estimates = pd.concat([self.estimates, rows.astype(object)], ignore_index=True)
            parts = (self.estimates,)
        frames.stage(table, parts, self.output.staging(self.id, table.name), lambda: self.spark)
        self.staged[table.name] = table.keeps_every_run

    def discard(self) -> None:
        files.remove(self.output.staging(self.id, ""))
        self.staged, self.champions, self.estimates = {}, {}, None

    def written(self, table: Table) -> "DataFrame":
        """What this run has staged, read back so that it is not computed again."""
        staged = stores.literal(self.output.staging(self.id, table.name))
        return self.spark.read.schema(table.columns).parquet(staged)

    def sample(self, people: "DataFrame", limit: int, key: Sequence[str] = PERSON) -> pd.DataFrame:
        """At most `limit` rows, chosen and ordered by a seeded hash of `key`, so whatever their partitioning."""
        rows = frames.first_by_hash(people, limit + 1, key, self.settings.seed)
        if len(rows) > limit:
            self.note(f"`{self.record.job}` was fitted on a seeded sample of {limit:,} people.")
        return rows.head(limit)

    def fan_out(self, tasks: Sequence[Task]) -> list[pd.DataFrame]:
        self.fan_outs += 1
        kept_in = f"{self.output.batches(self.record.job)}/{self.record.version}-{self.fan_outs}"
        results = fan_out.fan_out(self.spark, tasks, kept_in, self.settings.spark.wave)
        errors = [error for rows in results if "error" in rows for error in rows["error"].dropna()]
        if errors:
            self.record.failed_fits += len(errors)
            self.note(
                f"{len(errors):,} fits failed in `{self.record.job}` ({', '.join(sorted(set(errors)))})."
            )
        return results

    def note(self, text: str) -> None:
        """Tell the user now, and again in `runs` and the report."""
        if text not in self.record.notes:
            log.info("  %s", text)
            self.record.notes.append(text)

    def promote(self, model: str, version: str) -> None:
        """Make a registered version the champion, once this run's tables are published."""
        self.champions[model] = version

    def save(self, name: str, content: bytes, signature: bytes) -> str:
        """Write a file in the output, over an earlier one only if that starts with `signature`."""
        uri = f"{self.output.folder}/{name}"
        if files.exists(uri) and not files.read(uri).startswith(signature):
            raise InputError(f"{uri} was not written by Diastrata. Move it, or choose another --output.")
        files.write(uri, content)
        return uri
