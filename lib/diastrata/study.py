"""`run_study`: the jobs from `ingest` to `outcomes` on one table, in memory, with no Java and no MLflow store."""

import html
import json
import logging
import os
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pandas as pd

from diastrata import console, files, planning, reporting
from diastrata.errors import NotApplicable
from diastrata.report import disclosure, drawing, export, page
from diastrata.report.document import Document
from diastrata.report.results import Results
from diastrata.report.settings import Disclosure
from diastrata.runtime import recording
from diastrata.runtime.in_memory import InMemory
from diastrata.runtime.ledger import Record
from diastrata.scoring.model import andis
from diastrata.scoring.scorer import scored_participants
from diastrata.settings import Settings
from diastrata.settings.loading import from_python
from diastrata.sources.table import own_cohort
from diastrata.sources.table.mapping import Columns
from diastrata.studies.clustering.tables import SUBTYPES_TABLE
from diastrata.studies.cohort.job import ingest
from diastrata.studies.cohort.tables import PARTICIPANTS
from diastrata.studies.training.job import train
from diastrata.tables import METRICS, RUNS

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False, eq=False)
class StudyResult:
    """What `run_study` found. In a notebook it shows its findings.

    Attributes:
        people: a row for each person, with `person_id` and the columns that `score` adds.
        tables: each table by its documented name, such as `cohort_flow`, `hazard_ratios` or `runs`. They are
            exact, and some hold patients' rows: only the findings and the saved files are under disclosure control.
        runs: each job's settings and notes.
        rule: the disclosure rule of the findings and the saved files.
    """

    people: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    runs: Sequence[Record]
    rule: Disclosure

    @property
    def findings(self) -> dict[str, str]:
        """Each section of the report in a sentence or two, by its title."""
        chapters = (*self._document.results, *self._document.supplement)
        return {chapter.title: chapter.finding for chapter in chapters}

    def save(self, folder: str | os.PathLike[str], people: bool = False) -> str:
        """Write report.html, manuscript.docx, tables.xlsx and figures/, and give the path of the report.

        Nothing is written if it would replace a file that was edited, or that Diastrata did not write.

        Parameters:
            folder: a path, or a URI that `--output` takes. It is made if need be.
            people: also write people.csv, with each patient's identifier and subtypes. No other file holds
                a patient's row.

        Example:
            >>> run_study("clinic.xlsx").save("paper")  # doctest: +SKIP
        """
        target = files.absolute(os.fspath(folder))
        pictures = drawing.pictures(self._document, (*page.FORMATS, *export.FORMATS))
        contents = export.manuscript_files(self._document, pictures)
        contents["report.html"] = page.render(self._document, pictures)
        if people:
            scores = self.tables[PARTICIPANTS.name][["survey", "cycle"]].join(self.people)
            contents[export.PEOPLE] = export.people_file(scores, self.tables.get(SUBTYPES_TABLE.name))
        with console.messages():
            export.write(target, contents)
        return f"{target}/report.html"

    @cached_property
    def _document(self) -> Document:
        results = Results(
            lambda table: self.tables.get(table.name),
            self.tables.get(METRICS.name, pd.DataFrame(columns=[*METRICS.types])),
            reporting.used(self.runs),
            [json.loads(text) for text in self.tables[RUNS.name]["versions"]],
        )
        with disclosure.under(self.rule):
            return reporting.document(results, self.runs)

    def __repr__(self) -> str:
        findings = [f"{title}: {finding}" for title, finding in self.findings.items()]
        return "\n\n".join([*self._document.warnings, *findings, *self._document.notes])

    def _repr_html_(self) -> str:
        warnings = [f"<p><b>{html.escape(warning)}</b></p>" for warning in self._document.warnings]
        findings = [
            f"<p><b>{html.escape(title)}.</b> {html.escape(finding)}</p>"
            for title, finding in self.findings.items()
        ]
        notes = [f"<p><small>{html.escape(note)}</small></p>" for note in self._document.notes]
        return "".join([*warnings, *findings, *notes])


def run_study(
    table: pd.DataFrame | str | os.PathLike[str],
    columns: Columns = None,
    config: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
) -> StudyResult:
    """Take a table through `prepare`, `cluster`, `validate`, `train` and `outcomes`, on all cores.

    It gives the same tables as `diastrata run --input`. A job that the data does not allow is skipped, with
    the reason. Progress, and how each column was read, go to standard error.

    Parameters:
        table: a pandas DataFrame, or the path of any file that `--input` takes. Units are taken from the
            headers, or else from the values.
        columns: the path of a `--columns` file, or the same as a dict.
        config: profiles or YAML files, as for `--config`, such as `["quick"]`.
        settings: values by dotted key, as for `--set`, such as `{"validate.bootstraps": 200}`.

    Example:
        >>> result = run_study("clinic.xlsx", config=["quick"])  # doctest: +SKIP
        >>> result.people["subtype"].value_counts()  # doctest: +SKIP
        >>> result.save("study")  # doctest: +SKIP
    """
    chosen = from_python(config, settings or {})
    with console.messages():
        release = own_cohort.release(table if isinstance(table, pd.DataFrame) else os.fspath(table), columns)
        runs = [_perform("ingest", chosen, [], partial(ingest.load, releases=[release]))]
        runs.append(_perform("prepare", chosen, runs))
        runs.append(_perform("cluster", chosen, runs))
        runs.append(_perform("validate", chosen, runs))
        runs.append(_perform("train", chosen, runs, partial(train.without_registry, settings=chosen.train)))
        runs.append(_perform("outcomes", chosen, runs))
    parts: dict[str, list[pd.DataFrame]] = {}
    for run in runs:
        for declared, rows in run.tables.items():
            parts.setdefault(declared.name, []).append(rows.to_pandas())
    tables = {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}
    people = scored_participants(tables[PARTICIPANTS.name], andis(), chosen.prepare)
    return StudyResult(people, tables, [run.record for run in runs], chosen.report)


def _perform(
    job: str, settings: Settings, earlier: list[InMemory], step: Callable[[InMemory], None] | None = None
) -> InMemory:
    log.info("%s", job)
    run = InMemory(settings, planning.record(job, settings, {}), earlier)
    run.record.run_id = uuid.uuid4().hex
    started = time.time()
    try:
        (step or planning.step(job, settings))(run)
    except NotApplicable as reason:
        run.skip(reason)
    recording.write_run(run, started, spark_version=None)
    return run
