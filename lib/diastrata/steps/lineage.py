"""What a registered subtype model remembers of its data, for a later `retrain` to judge new data by."""

from typing import Any

import pandas as pd
from pyspark.sql import Column
from pyspark.sql import functions as F

from diastrata.cohort import members
from diastrata.methods import drift
from diastrata.runtime.run import Run
from diastrata.tables.core import COHORT, RELEASES
from diastrata.variables import PERSON

SAMPLE = 20_000


def of_data(run: Run) -> dict[str, Any]:
    return {"releases": releases(run), "reference": drift.summary(watched(run, F.lit(True)))}


def releases(run: Run) -> dict[str, str]:
    """Each one's fingerprint, by its survey and cycle."""
    return {f"{row.survey} {row.cycle}": row.fingerprint for row in run.collect(RELEASES).itertuples()}


def watched(run: Run, whose: Column) -> pd.DataFrame:
    people = members.eligible(run.read(COHORT)).where(whose)
    return run.sample(people.select(*PERSON, *members.measured(drift.WATCHED)), SAMPLE)
