"""What a registered subtype model remembers of its data, for a later `retrain` to judge new data by."""

from typing import Any

import pandas as pd
from pyspark.sql import Column
from pyspark.sql import functions as F

from diastrata.cohort import members
from diastrata.methods import drift
from diastrata.runtime import registry, tracking
from diastrata.runtime.run import Run
from diastrata.scoring.model import Loaded
from diastrata.settings import Settings
from diastrata.sources.release import titles
from diastrata.tables.core import COHORT, RELEASES
from diastrata.variables import PERSON

SAMPLE = 20_000


def of_data(run: Run) -> dict[str, Any]:
    reference = drift.summary(watched(run, F.lit(True)))
    return {"releases": releases(run), "reference": reference, "simulated": is_simulated(run)}


def is_simulated(run: Run) -> bool:
    return bool(run.collect(RELEASES)["simulated"].any())


def champion(settings: Settings) -> Loaded | None:
    exists = registry.aliased(settings, settings.train.model_name)
    return registry.load(settings, tracking.CHAMPION) if exists else None


def rival(run: Run) -> Loaded | None:
    """The champion that a new model must beat. One made from simulated people has no claim on real ones."""
    found = champion(run.settings)
    return None if found and found.provenance["simulated"] and not is_simulated(run) else found


def releases(run: Run) -> dict[str, str]:
    """Each one's fingerprint, by its title."""
    rows = run.collect(RELEASES)
    return dict(zip(titles(rows), rows["fingerprint"], strict=True))


def watched(run: Run, whose: Column) -> pd.DataFrame:
    people = members.eligible(run.read(COHORT)).where(whose)
    return run.sample(people.select(*PERSON, *members.measured(drift.WATCHED)), SAMPLE)
