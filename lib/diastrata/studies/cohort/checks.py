"""What would spoil every later table is refused at `ingest`, before any is touched."""

import pandas as pd

from diastrata.clinical import eligibility
from diastrata.clinical.criteria import ADULT
from diastrata.clinical.dictionary import VARIABLES
from diastrata.clinical.settings import Rules
from diastrata.errors import InputError
from diastrata.runtime.rows import Rows
from diastrata.sources.release import titles

# Most of one of these out of range in a release is a wrong unit or column, not a few slips.
CHECKED = ("age", "bmi", "hba1c", "glucose", "insulin", "c_peptide")
STATUS = ("has_diabetes", "diagnosed", "age_at_diagnosis", "on_insulin", "on_pills", "ogtt_glucose")
RELEASE = ["survey", "cycle"]
COLUMNS = (*RELEASE, *CHECKED, *STATUS)
LENIENT = Rules(minimum_age=ADULT)


def checked_counts(participants: Rows) -> pd.DataFrame:
    """Each release's `survey`, `cycle` and `people`, by its title."""
    sums = ["people", "cases", *CHECKED, *(f"{name}_impossible" for name in CHECKED)]
    types = dict.fromkeys(RELEASE, "string") | dict.fromkeys(sums, "bigint")
    counts = participants.map(_counted, types).totals(RELEASE, sums)
    counts = counts.set_index(titles(counts)).sort_index()
    for title, release in counts.iterrows():
        for name in CHECKED:
            if (impossible := release[f"{name}_impossible"]) > release[name] / 2:
                raise InputError(
                    f"In {title}, {impossible / release[name]:.0%} of the values of {VARIABLES[name].label} "
                    "are impossible. Is the unit right?"
                )
    if not counts["cases"].sum():
        raise InputError(
            f"The cohort would be empty: none of the {counts['people'].sum():,} people is an adult with diabetes."
        )
    return counts[[*RELEASE, "people"]]


def _counted(people: pd.DataFrame) -> pd.DataFrame:
    cases = eligibility.with_diabetes(people, LENIENT)["has_diabetes"] & eligibility.is_old_enough(
        people, LENIENT
    )
    flags = people[RELEASE].assign(people=True, cases=cases)
    for name in CHECKED:
        flags[name] = people[name].notna()
        flags[f"{name}_impossible"] = flags[name] & ~VARIABLES[name].is_possible(people[name])
    return flags.groupby(RELEASE, as_index=False).sum()
