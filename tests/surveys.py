"""Survey files as participants, without Spark."""

import pandas as pd

from diastrata import files
from diastrata.runtime.context import Context
from diastrata.runtime.rows import LocalRows
from diastrata.settings.loading import load
from diastrata.sources.surveys import survey
from diastrata.studies.cohort import analysis
from diastrata.studies.cohort.tables import PARTICIPANTS


def harmonised(folder, *assignments):
    """What `ingest` makes of a folder of surveys."""
    releases = survey.releases(files.find(str(folder)), load([], assignments).ingest)
    return pd.concat(next(release.load(None)()) for release in releases)


def prepared(participants, *assignments):
    """What `prepare` makes of them, with nothing imputed."""
    settings = load([], ["prepare.imputation=none", *assignments]).prepare
    rows = LocalRows.of(participants.reset_index(drop=True), PARTICIPANTS.types)
    return analysis.prepare(rows, settings, Context("prepare", seed=0))[0].table.to_pandas()
