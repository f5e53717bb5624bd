"""Where a job reads and writes its tables: an output (`Run`), or memory (`InMemory`)."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from diastrata import parallel
from diastrata.errors import NotApplicable, without_secrets
from diastrata.runtime.context import Context
from diastrata.runtime.ledger import Record
from diastrata.runtime.rows import Rows, Tables
from diastrata.runtime.settings import Common
from diastrata.stats.resampling import Task
from diastrata.tables import METRICS, Table

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from diastrata.sources.release import Participants

log = logging.getLogger(__name__)

Part: TypeAlias = "Rows | Participants"


class Workspace(ABC):
    """One run of one job."""

    def __init__(self, settings: Common, record: Record) -> None:
        self.settings, self.record = settings, record
        self.estimates: pd.DataFrame | None = None  # this run's rows of `metrics`

    @property
    @abstractmethod
    def spark(self) -> "SparkSession":
        """Started when it is first needed."""

    @abstractmethod
    def has(self, table: Table) -> bool:
        """Whether a table that the job can do without is there, and up to date."""

    @abstractmethod
    def rows(self, table: Table) -> Rows:
        """A table of people."""

    @abstractmethod
    def collect(self, table: Table) -> pd.DataFrame:
        """All of a small table."""

    @abstractmethod
    def written(self, table: Table, *names: str) -> Rows:
        """What this run has written, or these columns of it, read back so that it is not computed again."""

    @abstractmethod
    def settings_of(self, job: str) -> dict[str, Any]:
        """An earlier job's section of the settings, as it ran."""

    @abstractmethod
    def _store(self, table: Table, parts: Sequence[Part]) -> None: ...

    @abstractmethod
    def _compute(self, tasks: Sequence[Task]) -> list[pd.DataFrame]: ...

    @property
    def context(self) -> Context:
        return Context(self.record.job, self.settings.seed, self.fan_out, self.note, self.on_threads)

    def write(self, table: Table, *parts: Part) -> None:
        """It is published, with the job's other tables, only if the job returns. Rows of `metrics` add up."""
        if table is METRICS:
            whose = {"run_id": self.record.run_id, "job": self.record.job}
            frames = (pd.DataFrame(part).assign(**whose).reindex(columns=[*table.types]) for part in parts)
            self.estimates = pd.concat(
                [self.estimates, *(frame.astype(object) for frame in frames)], ignore_index=True
            )
            parts = (self.estimates,)
        self._store(table, parts)

    def write_all(self, tables: Tables) -> None:
        for table, parts in tables.items():
            if parts:
                self.write(table, *parts)

    def fan_out(self, tasks: Sequence[Task]) -> list[pd.DataFrame]:
        """Each task's result, in order."""
        return self._noting_failures(self._compute(tasks))

    def on_threads(self, tasks: Sequence[Task]) -> list[pd.DataFrame]:
        return self._noting_failures(list(parallel.on_threads(tasks)))

    def _noting_failures(self, results: list[pd.DataFrame]) -> list[pd.DataFrame]:
        """Fits that failed are counted, and their causes told."""
        failed = [rows.dropna(subset="traceback") for rows in results if "traceback" in rows]
        if failed:
            failures = pd.concat(rows[["error", "traceback"]] for rows in failed)
            causes = failures.drop_duplicates("error")
            self.record.failed_fits += len(failures)
            self.note(
                f"{len(failures):,} fits failed in `{self.record.job}`: {'; '.join(causes['error'][:3])}."
            )
            offer = "  The setting tracebacks=true shows where."
            log.info("%s", "\n".join(causes["traceback"]) if self.settings.tracebacks else offer)
        return results

    def skip(self, reason: NotApplicable) -> None:
        """The data does not allow this job, so whatever it wrote is dropped."""
        self.estimates, self.record.outcome = None, "skipped"
        self.note(f"`{self.record.job}` was skipped. {reason}")

    def note(self, text: str) -> None:
        """Tell the user now, and again in `runs` and the report."""
        text = without_secrets(text)
        if text not in self.record.notes:
            log.info("  %s", text)
            self.record.notes.append(text)
