"""Runs jobs on an output: one at a time, each recorded, and published whole or not at all."""

import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass

from diastrata import files, planning
from diastrata.commands import JOBS, PIPELINE
from diastrata.errors import InputError, NotApplicable
from diastrata.runtime import fan_out, permissions, preflight, recording, tracking
from diastrata.runtime.ledger import Ledger, Publication, Record
from diastrata.runtime.output import Output, opened
from diastrata.runtime.run import Run
from diastrata.runtime.session import IN_YARN_CONTAINER, session, start_early
from diastrata.settings import Settings
from diastrata.sources.table import large
from diastrata.studies.cohort.tables import RELEASES

log = logging.getLogger(__name__)


def execute(job: str, settings: Settings) -> str:
    """What the command line does for `job`; also the way in from a notebook.

    Returns:
        "succeeded" or "skipped"; for `retrain`, "promoted", "refused" or "nothing_to_do".
    """
    if IN_YARN_CONTAINER in os.environ:  # YARN fails a driver that starts no Spark, or is slow to
        session(settings)
    if not JOBS[job].uses_tables:
        _without_tables(job, settings)
        return "succeeded"
    if job == "demo":
        settings = _simulated_for_demo(settings)
    if job == "rollback" and not Ledger.of(settings.output):
        raise InputError(f"{settings.output} has no results. Give the --output that made the model.")
    with opened(settings, job) as output:
        preflight.sources(settings)
        if settings.input and "input" in JOBS[job].flags:
            large.prepare(settings.input, lambda: output.spark)
        for section in JOBS[job].registers:
            preflight.registry(settings, getattr(settings, section).model_name)
        outcome = Chain(job, settings, output).run()
        output.forget_old_versions()
        output.conclude(job, outcome)
    if job == "retrain":
        log.info("Outcome: %s", outcome)
    return outcome


def _without_tables(job: str, settings: Settings) -> None:
    """`score` copies its input's rows, so what these jobs write is as private as their input."""
    if settings.input and "input" in JOBS[job].flags:
        large.prepare(settings.input, lambda: session(settings))
    private = settings.to and settings.tables.match_permissions
    mask = permissions.withheld([settings.input], str(settings.to)) if private else 0
    with permissions.withholding(mask):
        planning.step(job, settings)(Run(settings, Output(settings), planning.record(job, settings, {})))
    permissions.restrict(str(settings.to), mask)  # Spark sets its files' permissions itself


def _simulated_for_demo(settings: Settings) -> Settings:
    data = settings.data or f"{settings.output}/data"
    clinic = f"{data}/clinic/visits.csv" if "visits" in settings.simulate.surveys else None
    settings = settings.model_copy(update={"data": data, "input": clinic, "omop": None})
    if _holds_real_data(Output(settings)):
        raise InputError(f"{settings.output} holds results on real data. Give `demo` another --output.")
    execute("simulate", settings)
    return settings


def _holds_real_data(output: Output) -> bool:
    if any(record.inputs for record in output.ledger.jobs.values() if record.job != "ingest"):
        return True
    return bool(output.version(RELEASES.name)) and not output.collect(RELEASES.name)["simulated"].all()


@dataclass
class Chain:
    """The jobs of one command, on an output that is locked."""

    command: str
    settings: Settings
    output: Output
    checked: bool = False

    def run(self) -> str:
        job, settings = self.command, self.settings
        if job == "retrain":
            return self._retrain()
        if job not in ("demo", "run"):
            return self._perform(planning.intended(job, settings), settings, settings.skip_impossible)
        for step in PIPELINE:
            last = self.output.last_run(step)
            if step != "ingest" and last and last.inputs and not any(last.read.values()):
                log.info(
                    "%s: keeping the results on %s; run it by name to replace them", step, min(last.inputs)
                )
            else:
                self._unless_current(step, optional=True)
        return self._perform(planning.record("report", settings, {}), settings)

    def _retrain(self) -> str:
        from diastrata.studies.training.job import retrain

        settings, output = self.settings, self.output
        self._unless_current("ingest", intended=planning.ingest_adding(settings, output))
        for job in ("prepare", "cluster"):
            self._unless_current(job)
        intended = planning.record("retrain", settings, {})
        if output.is_current(intended) or retrain.has_nothing_new(intended, output, settings.train):
            log.info("Nothing to do: there is no change in inputs, settings or code.")
            return "nothing_to_do"
        return self._perform(intended, settings)

    def _unless_current(self, job: str, optional: bool = False, intended: Record | None = None) -> None:
        """In a chain of jobs, only `ingest` gets the user's table."""
        settings = self.settings
        if job != "ingest":
            settings = settings.model_copy(update={"input": None, "columns": None})
        intended = intended or planning.intended(job, settings)
        if self.output.is_current(intended):
            log.info("%s: up to date", job)
        else:
            self._perform(intended, settings, optional)

    def _perform(self, record: Record, settings: Settings, optional: bool = False) -> str:
        log.info("%s", record.job)
        started, output = time.time(), self.output
        self._start(record, settings)
        run = Run(settings, output, record)
        try:
            if JOBS[self.command].registers and not self.checked:
                preflight.artifacts(settings, run.id)
            self.checked = True
            _attempt(planning.step(record.job, settings), run, optional)
            record.wrote = [table for table, appended in run.staged.items() if not appended]
            _empty_abandoned(run)
            tracking.log_results(settings, record, run.estimates)
            recording.write_run(run, started, output.spark_version)
            output.commit(Publication(run_id=run.id, tables=run.staged, champions=run.champions), record)
        except (Exception, KeyboardInterrupt) as error:
            recording.write_failure(run, started, error)
            raise
        files.remove(output.batches(record.job))
        tracking.end(settings, run.id, "FINISHED")
        log.info("  done in %.0f s", time.time() - started)
        return record.outcome

    def _start(self, record: Record, settings: Settings) -> None:
        """Start the MLflow run; and for a command's first job, Spark."""
        if not self.checked:
            command, has_later_jobs = JOBS[self.command], record.job != self.command
            if command.uses_spark and (command.fans_out or has_later_jobs):
                start_early(settings, then=fan_out.start_workers)
            tracking.client(settings)  # its imports take as long as the JVM does
            if command.uses_spark or self.output.store.needs_spark:
                preflight.spark(self.output)
        record.run_id = tracking.start(settings, record.job)


def _attempt(step: Callable[[Run], None], run: Run, optional: bool) -> None:
    """An optional job that the data does not allow has no results, and any earlier ones are emptied."""
    try:
        step(run)
    except NotApplicable as reason:
        if not optional:
            raise
        run.skip(reason)


def _empty_abandoned(run: Run) -> None:
    """A table that the job's last run made and this one did not must not keep its old rows."""
    last = run.output.ledger.jobs.get(run.record.job)
    for table in last.wrote if last else []:
        if table not in run.staged and run.output.store.exists(table):
            rows = run.output.store.read(table).limit(0)
            rows.write.parquet(files.for_spark(run.output.staging(run.id, table)))
            run.staged[table] = False
