"""The tables that are up to date, to report.html."""

import json
import logging
from collections.abc import Sequence

import pandas as pd

from diastrata import reporting
from diastrata.parallel import in_processes
from diastrata.report import disclosure, drawing, page
from diastrata.report.document import Document
from diastrata.report.results import Results
from diastrata.report.settings import Disclosure
from diastrata.runtime.ledger import Record
from diastrata.runtime.run import Run
from diastrata.tables import METRICS, RUNS, Table

log = logging.getLogger(__name__)

WITHOUT_RESULTS = ("report", "export")


def execute(run: Run, rule: Disclosure) -> None:
    document = document_of(run, rule)
    content = page.render(document, pictures_of(run, document, page.FORMATS))
    log.info("  %s", run.save("report.html", content, page.SIGNATURE))


def pictures_of(run: Run, document: Document, formats: Sequence[str]) -> drawing.Pictures:
    """Drawn by Spark's workers if the command has them: a cluster's driver has no memory to spare."""
    return drawing.pictures(document, formats, run.fan_out if run.output.spark_version else in_processes)


def document_of(run: Run, rule: Disclosure) -> Document:
    current = [record for record in run.current_runs() if record.job not in WITHOUT_RESULTS]
    with disclosure.under(rule):
        return reporting.document(results_of(run, current), current, warnings=run.record.notes)


def results_of(run: Run, current: Sequence[Record]) -> Results:
    def table(declared: Table) -> pd.DataFrame | None:
        return run.collect(declared) if run.has(declared) else None

    def of_current_runs(declared: Table) -> pd.DataFrame:
        if not run.output.store.exists(declared.name):
            return pd.DataFrame(columns=[*declared.types])
        rows = run.collect(declared)
        return rows[rows["run_id"].isin([record.run_id for record in current])]

    versions = [json.loads(text) for text in of_current_runs(RUNS)["versions"]]
    return Results(table, of_current_runs(METRICS), reporting.used(current), versions)
