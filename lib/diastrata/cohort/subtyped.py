"""The cohort's people with diabetes, with their subtypes and their follow-up, as `outcomes` studies them."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from diastrata.cohort.cleansing import cleanse
from diastrata.methods.consistency import Pairs
from diastrata.methods.forests import class_numbers
from diastrata.methods.measured import with_homa2, without_imputed
from diastrata.methods.subtype_models import Labelled
from diastrata.methods.subtypes import CentroidRule, five_columns
from diastrata.settings.study import Prepare
from diastrata.variables import INDICES, PERSON
from diastrata.variables.clinical import MEASURED

CLINICAL = [variable.name for variable in (*MEASURED, *INDICES)]
FOLLOWED = ["stratum", "psu", "died", "followup_years", "follow_up", "events"]
DEATH = "death"


@dataclass(frozen=True)
class Subtyped:
    labelling: str
    rule: CentroidRule
    people: pd.DataFrame  # measured values only; `subtype` is null for anyone outside the labelling
    labelled: Labelled  # the rest, under the same index, with the values that they were labelled on

    @classmethod
    def of(cls, labelling: str, rule: CentroidRule, rows: pd.DataFrame) -> "Subtyped":
        members = without_imputed(rows, keep=rule.defined_by).dropna(subset="subtype")
        return cls(
            labelling, rule, without_imputed(rows), Labelled(members, class_numbers(members["subtype"]), rule)
        )

    def followed(self) -> Iterator[tuple[str, str, pd.DataFrame]]:
        """Each survey and outcome, with its people's `time`, `event` and `cluster` (unit or person)."""
        for survey, people in self.people.groupby("survey"):
            unit = (people["stratum"] + " " + people["psu"]).fillna(people["person_id"])
            people = people.assign(cluster=pd.factorize(people["cycle"] + " " + unit)[0])
            times, events = (_by_name(people[column]) for column in ("follow_up", "events"))
            if DEATH not in times:
                times[DEATH], events[DEATH] = people["followup_years"], people["died"]
            for outcome in sorted(times):
                known = people.assign(time=times[outcome], event=events[outcome]).dropna(
                    subset=["time", "event"]
                )
                if len(known):
                    yield str(survey), outcome, known.dropna(subset=["age", "sex"]).astype({"event": bool})

    def pairs(self, later: pd.DataFrame) -> Pairs:
        """The labelled people who have all five variables in `later` too."""
        later, columns = with_homa2(later, self.rule.hormone), ["sex", *five_columns(self.rule.hormone)]
        before = self.labelled.people
        after = (
            before[list(PERSON)].join(later.set_index(list(PERSON)), on=list(PERSON)).dropna(subset=columns)
        )
        return Pairs(before.loc[after.index], after)


def later_visit(cohort: DataFrame, years: float, options: Prepare) -> DataFrame:
    """Each person's visit nearest to `years` after the first, cleansed as the first was."""
    by_nearness = (
        f"array_sort(later_visits, (a, b) -> int(sign(abs(a.years - {years}) - abs(b.years - {years}))))"
    )
    people = cohort.where(F.size("later_visits") > 0).withColumn("visit", F.expr(by_nearness)[0])
    values = {v.name: F.try_element_at("visit", F.lit(v.name)).cast(v.type) for v in MEASURED}
    elapsed = F.col("visit")["years"]
    values |= {name: F.col(name) for name in ("sex", "age_at_diagnosis", "diagnosed")}
    values |= {"age": F.col("age") + elapsed, "height": F.coalesce(values["height"], "height")}
    values["on_insulin"] = F.coalesce(values["on_insulin"], "on_insulin")
    return cleanse(
        people.select(*PERSON, elapsed.alias("years"), *(v.alias(n) for n, v in values.items())), options
    )


def _by_name(maps: pd.Series) -> pd.DataFrame:
    return pd.DataFrame([*map(dict, maps.dropna())], maps.dropna().index).reindex(maps.index)
