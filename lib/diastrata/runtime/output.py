"""An output folder: its tables, the ledger that ties them together, and a job's work in progress.

A job stages every table, then saves the ledger with the publication still pending, then publishes. If it
dies before that save, nothing has changed; if after, the next run finishes the publication first.
"""

import json
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from diastrata import files
from diastrata.errors import Busy, InputError
from diastrata.runtime import champions, failures, permissions, stores, tracking
from diastrata.runtime.ledger import Ledger, Publication, Record
from diastrata.runtime.lock import exclusive
from diastrata.runtime.session import session
from diastrata.runtime.settings import Common
from diastrata.tables import METRICS, RUNS

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)


class Output:
    def __init__(self, settings: Common) -> None:
        self.settings = settings
        self.folder = files.absolute(settings.output)
        self.state = f"{self.folder}/_diastrata"
        self.store = stores.store(settings, lambda: self.spark)
        self.is_locked: Callable[[], bool] = lambda: False
        self.spark_version: str | None = None  # once it has been used

    @cached_property
    def spark(self) -> "SparkSession":
        spark = session(self.settings)
        self.spark_version = spark.version
        return spark

    @cached_property
    def ledger(self) -> Ledger:
        in_catalog = isinstance(self.store, stores.Catalog)
        kind = f"the schema {self.store.location}" if in_catalog else self.settings.tables.format
        ledger = Ledger.of(self.folder) or Ledger(store=kind)
        if ledger.store != kind:
            raise InputError(
                f"This output keeps its tables as {ledger.store}, not {kind}. "
                "Use the same `tables` settings, or another --output."
            )
        return ledger

    @cached_property
    def withheld(self) -> int:
        """The permission bits that files with patients' rows must not have. `tables/` remembers them."""
        settings, tables = self.settings, f"{self.folder}/tables"
        if not settings.tables.match_permissions:
            return 0
        sources = permissions.withheld([settings.data, settings.input, settings.omop], tables)
        return sources | permissions.withheld([tables], tables, within=False)

    def staging(self, run_id: str, table: str) -> str:
        return f"{self.state}/staging/{run_id}/{table}"

    def batches(self, job: str) -> str:
        return f"{self.state}/batches/{job}"

    def collect(self, table: str) -> "pd.DataFrame":
        """All of a table, by its name."""
        return self.store.collect(table)

    def version(self, table: str) -> str | None:
        """The same whenever the table was made from the same code, settings and data; None if it never was."""
        return self.ledger.version(table)

    def last_run(self, job: str) -> Record | None:
        """None unless all of the tables that it wrote are still there."""
        last = self.ledger.jobs.get(job)
        return last if last and all(map(self.store.exists, last.wrote)) else None

    def is_current(self, intended: Record) -> bool:
        """Whether the job's last run had these settings, inputs and code, and today's tables."""
        if not (last := self.last_run(intended.job)) or last.unfinished:
            return False
        read = {table: self.ledger.version(table) for table in last.read}
        return last.version == intended.model_copy(update={"read": read}).version

    def commit(self, publication: Publication, record: Record | None = None) -> None:
        if not self.is_locked():
            raise Busy("This run stalled, and another took over its output. Run it again.")
        for table in publication.tables:
            if table not in self.ledger.owned and self.store.exists(table):
                raise InputError(
                    f"{self.store.location} already has a table {table} that this output's runs did not write. "
                    "Move it, or choose another --output."
                )
        before = self.ledger
        self._save(
            pending=publication,
            jobs=before.jobs | {record.job: record} if record else before.jobs,
            owned=sorted({*before.owned, *publication.tables}),
            models=sorted({*before.models, *publication.champions}),
        )
        try:
            self._promote(publication)
        except InputError:  # no table has changed yet, so the run can still be undone
            self._save(**dict(before))
            raise
        self._publish(publication)

    def recover(self) -> None:
        """Finish what a killed run had committed, and clear away what it had not."""
        if publication := self.ledger.pending:
            log.info("Finishing the publication of an interrupted run")
            try:
                self._promote(publication)
            except InputError as error:
                log.warning("%s. That job will run again.", error)
                for record in self.ledger.jobs.values():
                    record.unfinished |= record.run_id == publication.run_id
            self._publish(publication)
        files.remove(f"{self.state}/staging")

    def run_ids(self) -> list[str]:
        """Of every job that has run here."""
        return list(self.collect(RUNS.name)["run_id"]) if RUNS.name in self.ledger.owned else []

    def forget_old_versions(self) -> None:
        """Delete the files of table versions that are older than `tables.keep_days`."""
        if (days := self.settings.tables.keep_days) is not None:
            for table in set(self.ledger.owned) - {METRICS.name, RUNS.name}:
                if self.store.exists(table):
                    self.store.vacuum(table, hours=int(24 * days))

    def conclude(self, job: str, outcome: str, error: str | None = None) -> None:
        """Keep how a command ended, for `status`."""
        ended = datetime.now(UTC).isoformat(timespec="seconds")
        document = {"job": job, "outcome": outcome, "error": error, "ended": ended}
        files.write(f"{self.state}/last_command.json", json.dumps(document).encode())

    def last_command(self) -> dict[str, Any] | None:
        uri = f"{self.state}/last_command.json"
        return json.loads(files.read(uri)) if files.exists(uri) else None

    def guard(self, folder: str) -> None:
        """Make a folder of the output that is as private as the data."""
        permissions.make_folder(f"{self.folder}/{folder}", self.withheld)

    def _promote(self, publication: Publication) -> None:
        for model, version in publication.champions.items():
            champions.promote(self.settings, model, version)

    def _publish(self, publication: Publication) -> None:
        run_id = publication.run_id

        def publish(table: str, append: bool) -> None:
            self.store.publish(table, self.staging(run_id, table), run_id, append)

        self.guard("tables")
        first, *rest = publication.tables.items()
        publish(*first)  # on this thread, since it may start Spark
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda table: publish(*table), rest))
        permissions.restrict(f"{self.folder}/tables", self.withheld)
        self._save(pending=None)
        files.remove(f"{self.state}/staging")

    def _save(self, **changes: object) -> None:
        ledger = self.ledger.model_copy(update=changes)
        ledger.save(Ledger.path(self.folder))
        self.ledger = ledger


@contextmanager
def opened(settings: Common, job: str = "") -> Iterator[Output]:
    """The output, locked against other runs, and whole. If the job fails, that is kept for `status`."""
    output = Output(settings)
    tracking.uri(settings)  # refuses a remote output without a tracking server, before anything is written
    with ExitStack() as held:
        with failures.needing(f"Cannot write to {output.folder}"):
            output.is_locked = held.enter_context(exclusive(output.state, settings.tables.wait_minutes))
        try:
            tracking.create_store(settings)
            tracking.follow_move(settings)
            output.recover()
            if tracking.is_shared(settings):
                champions.identify(settings, output.run_ids)
            yield output
        except (Exception, KeyboardInterrupt) as error:
            with suppress(Exception):
                output.conclude(job, failures.outcome(error), failures.cause(error) or type(error).__name__)
            raise
