"""The tables that are up to date, to report.html."""

import logging
from datetime import date
from functools import cache

import pandas as pd

from diastrata import __version__
from diastrata.errors import NotApplicable
from diastrata.report import page
from diastrata.report.parts import listed, survey_name
from diastrata.report.results import Results
from diastrata.runtime.run import Run
from diastrata.tables.core import METRICS, RELEASES
from diastrata.tables.declaration import Table

log = logging.getLogger(__name__)


def execute(run: Run) -> None:
    ledger = run.output.ledger
    jobs = [record for record in ledger.jobs.values() if record.job != "report"]
    if not jobs:
        raise NotApplicable(f"{run.output.folder} has no results to report. `run` makes them.")
    current = [record for record in jobs if run.can_use(record)]

    @cache
    def table(declared: Table) -> pd.DataFrame | None:
        return run.collect(declared) if run.has(declared) else None

    estimates = pd.DataFrame(columns=[*METRICS.types])
    if run.output.store.exists(METRICS.name):
        estimates = run.collect(METRICS)
        estimates = estimates[estimates["run_id"].isin([record.run_id for record in current])]
    releases = table(RELEASES)
    simulated = [] if releases is None else releases.loc[releases["simulated"], "survey"].unique()
    failed = [f"{r.failed_fits:,} fits failed in `{r.job}`." for r in current if r.failed_fits]
    about = {
        "version": __version__,
        "date": date.today().isoformat(),
        "simulated": listed([survey_name(survey) for survey in sorted(simulated)]),
        "warnings": [*run.record.notes, *failed],
        "notes": [note for record in current for note in record.notes],
        "runs": pd.DataFrame(
            {"Job": r.job, "Run": r.run_id, "Seed": r.settings["seed"], "Failed fits": r.failed_fits}
            for r in current
        ),
    }
    results = Results(
        table, estimates, {record.job: record.settings.get(record.job, {}) for record in current}
    )
    log.info("  %s", run.save("report.html", page.render(results, about), page.SIGNATURE))
