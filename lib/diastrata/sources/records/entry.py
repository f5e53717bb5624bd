"""Who in a database has newly diagnosed type 2 diabetes, and since when. It works on a batch of whole people."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from diastrata.clinical.criteria import THRESHOLDS, THRESHOLDS_IN_WORDS
from diastrata.clinical.measured import first_true
from diastrata.sources.records.settings import Omop

BIRTH, OBSERVED, DEATH = "born", "under observation", "death"
CONFIRMED_WITHIN = 730  # days, in NEXT-D's rule


@dataclass(frozen=True)
class Records:
    """The records of some people, who are numbered from 0.

    Each has a `person`, a `kind`, a `day` (since 1970), a `value` and a `unit`. The kind is a position in `kinds`:
    the name of a concept set, or BIRTH, OBSERVED or DEATH. The value of a birth is the gender's concept, and that
    of an observation period or a drug is its last day.
    """

    rows: pd.DataFrame
    kinds: Sequence[str]
    people: pd.RangeIndex

    def of(self, *kinds: str) -> pd.DataFrame:
        return self.rows[np.isin(self.kinds, kinds)[self.rows["kind"]]]

    def first_day(self, *kinds: str) -> pd.Series:
        """By person; missing for those with no such record."""
        return self.of(*kinds).groupby("person")["day"].min().reindex(self.people)

    def has(self, rows: pd.DataFrame) -> np.ndarray:
        return np.bincount(rows["person"], minlength=len(self.people)) > 0


def rules(settings: Omop) -> dict[str, str]:
    """What a person must meet to enter, in order, as the cohort flow says it."""
    confirmed = {"confirmed": "Has two such records on different days within two years"}
    return {
        "sign": f"Has a diagnosis, a non-insulin drug or {THRESHOLDS_IN_WORDS['hba1c']}",
        **(confirmed if settings.entry == "next-d" else {}),
        "new": f"Observed for {settings.observed_days} days before the first of them",
        "not_type_1": "No record of type 1 diabetes",
        "not_secondary": "No record of secondary diabetes",
    }


def enter(records: Records, settings: Omop) -> pd.DataFrame:
    """By person: the `index_day` of their first sign of diabetes, the `last_day` of their observation, their
    `death_day`, whether drugs are their only sign (`drugs_only`), and the first rule that they break (`left_out`).
    """
    hba1c = records.of("hba1c")
    clinical_signs = [records.of("diabetes"), hba1c[hba1c["value"] >= THRESHOLDS["hba1c"]]]
    signs = pd.concat([*clinical_signs, records.of("non_insulins")])[["person", "day"]]
    index_day = signs.groupby("person")["day"].min().reindex(records.people)
    death_day = records.first_day(DEATH)
    period = _period_around(records, index_day)
    last_day = period["end"].mask(death_day < period["end"], death_day)
    met = {
        "sign": index_day.notna(),
        "new": (index_day - period["start"] >= settings.observed_days) & (index_day <= last_day),
        "not_type_1": ~records.has(records.of("type_1")),
        "not_secondary": ~records.has(records.of("secondary")),
    }
    if settings.entry == "next-d":
        days = signs.drop_duplicates().sort_values(["person", "day"])
        met["confirmed"] = records.has(days[days.groupby("person")["day"].diff() <= CONFIRMED_WITHIN])
    broken = {rule: ~np.asarray(met[name]) for name, rule in rules(settings).items()}
    return pd.DataFrame(
        {
            "index_day": index_day,
            "last_day": last_day,
            "death_day": death_day,
            "drugs_only": ~records.has(pd.concat(clinical_signs)),
            "left_out": first_true(broken, len(records.people)),
        }
    )


def _period_around(records: Records, index_day: pd.Series) -> pd.DataFrame:
    """The `start` and `end` of each person's observation around that day. Periods that touch count as one."""
    periods = records.of(OBSERVED).dropna(subset="value").sort_values(["person", "day"])
    reached = periods.groupby("person")["value"].cummax().groupby(periods["person"]).shift()
    spell = (~(periods["day"] <= reached + 1)).cumsum()
    spells = periods.groupby(spell).agg(
        person=("person", "first"), start=("day", "min"), end=("value", "max")
    )
    day = index_day.to_numpy()[spells["person"]]
    return (
        spells[(spells["start"] <= day) & (day <= spells["end"])].set_index("person").reindex(records.people)
    )
