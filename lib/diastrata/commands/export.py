"""The tables that are up to date, to a manuscript with its tables and figures."""

import logging

from diastrata.clinical.dictionary import CLINICS
from diastrata.commands.report import document_of, pictures_of
from diastrata.errors import InputError
from diastrata.report import export
from diastrata.report.settings import Disclosure
from diastrata.runtime.run import Run
from diastrata.scoring.model import andis
from diastrata.scoring.scorer import scored_participants
from diastrata.studies.clustering.tables import SUBTYPES_TABLE
from diastrata.studies.cohort.settings import Prepare
from diastrata.studies.cohort.tables import COHORT, PARTICIPANTS

log = logging.getLogger(__name__)


def execute(run: Run, rule: Disclosure) -> None:
    folder = run.settings.to
    if not folder:
        raise InputError("`export` needs --to FOLDER.")
    document = document_of(run, rule)
    contents = export.manuscript_files(document, pictures_of(run, document, export.FORMATS))
    if run.settings.people:
        contents[export.PEOPLE] = _people(run)
    export.write(folder, contents)
    log.info("  Wrote manuscript.docx, tables.xlsx and figures/ in %s", folder)
    if run.settings.people:
        log.info("  %s holds patients' rows. Do not send it with the manuscript.", export.PEOPLE)


def _people(run: Run) -> bytes:
    """A clinic's people are all there, as `score` gives them. A survey's are there if a labelling has them."""
    if not run.has(COHORT):
        raise InputError("--people needs a cohort that is up to date. `run` makes it.")
    participants = run.collect(PARTICIPANTS)
    own = participants[participants["survey"].isin(CLINICS)].reset_index(drop=True)
    scores = (
        scored_participants(own, andis(), Prepare(**run.settings_of("prepare")))
        if len(own)
        else own[["person_id"]]
    )
    subtypes = run.collect(SUBTYPES_TABLE) if run.has(SUBTYPES_TABLE) else None
    return export.people_file(own[["survey", "cycle"]].join(scores), subtypes)
