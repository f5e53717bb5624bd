"""What a registered subtype model remembers of its data, for a later `retrain` to judge new data by."""

from typing import Any

import pandas as pd

from diastrata.clinical.dictionary import PERSON
from diastrata.runtime import registry
from diastrata.runtime.rows import Rows
from diastrata.runtime.run import Run
from diastrata.scoring.model import Loaded
from diastrata.sources.release import titles
from diastrata.studies.cohort import members
from diastrata.studies.cohort.job.ingest import holds_simulated
from diastrata.studies.cohort.tables import COHORT, RELEASES
from diastrata.studies.training import drift
from diastrata.studies.training.settings import Train

SAMPLE = 20_000


def of_data(run: Run) -> dict[str, Any]:
    reference = drift.summary(watched(run, run.rows(COHORT)))
    return {"releases": releases(run), "reference": reference, "simulated": holds_simulated(run)}


def champion_to_beat(run: Run, settings: Train) -> Loaded | None:
    """The champion that a new model must beat. One made from simulated people has no claim on real ones."""
    found = registry.champion(run.settings, settings.model_name)
    return None if found and found.provenance["simulated"] and not holds_simulated(run) else found


def is_superseded(run: Run, champion: Loaded) -> bool:
    """Whether data that the champion was fitted on has since been corrected or withdrawn.

    Data that was only added to leaves it standing, for `retrain` to challenge.
    """
    if holds_simulated(run) and not champion.provenance["simulated"]:
        return False
    return not champion.provenance["releases"].items() <= releases(run).items()


def releases(run: Run) -> dict[str, str]:
    """Each one's fingerprint, by its title."""
    rows = run.collect(RELEASES)
    return dict(zip(titles(rows), rows["fingerprint"], strict=True))


def watched(run: Run, cohort: Rows) -> pd.DataFrame:
    """A sample of the eligible people, with the variables that are checked for drift."""
    people = members.eligible(cohort).select(*PERSON, *drift.WATCHED, "imputed")
    return members.as_measured(run.context.sample(people, SAMPLE))
