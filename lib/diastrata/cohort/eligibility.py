"""Who has diabetes, who is excluded and why."""

from collections.abc import Mapping, Sequence

import pandas as pd
from pyspark.sql import Column, Window
from pyspark.sql import functions as F

from diastrata.cohort.cleansing import is_true
from diastrata.settings.study import Prepare
from diastrata.sources.own_cohort import ROW
from diastrata.variables import OWN
from diastrata.variables.criteria import ADULT, THRESHOLDS, TYPE_1_ONSET

# The rule in words, and the condition under which a person stays.
Rule = tuple[str, Column]


def adult(minimum_age: int) -> Rule:
    return f"Aged {minimum_age} or more", F.coalesce("age", "age_at_diagnosis") >= minimum_age


def diabetes_by(by_glucose: bool = True) -> Column:
    """The first criterion that shows diabetes, or null. Where nobody was asked, a diagnosis age will do."""
    diagnosed = F.coalesce(F.col("diagnosed"), F.col("age_at_diagnosis").isNotNull())
    criterion = F.when(diagnosed, "diagnosis")
    for name, threshold in THRESHOLDS.items():
        if by_glucose or name != "glucose":
            criterion = criterion.when(F.col(name) >= threshold, name)
    return criterion


def might_be_case() -> Column:
    """An adult with diabetes, under the most lenient settings."""
    return adult(ADULT)[1] & diabetes_by().isNotNull()


def rules(options: Prepare) -> list[Rule]:
    early_on_insulin_alone = (
        (F.col("age_at_diagnosis") < TYPE_1_ONSET) & is_true("on_insulin") & ~is_true("on_pills")
    )
    settled = F.col("gad_positive").eqNullSafe(False) | F.col("other_diabetes").eqNullSafe(False)
    type_1 = (
        is_true("gad_positive")
        | is_true("other_diabetes")
        | (early_on_insulin_alone & ~settled).eqNullSafe(True)
    )
    return [
        ("Has diabetes", F.col("has_diabetes")),
        *([("Not pregnant", ~is_true("pregnant"))] if options.exclude_pregnant else []),
        *([("Not likely type 1", ~type_1)] if options.exclude_type_1 else []),
    ]


def repeated() -> Column:
    """A later table's row for a patient whom another has: the same identifier, sex and age at diagnosis.

    A row's number is no identity, so there the measurements must be the same too.
    """
    unnamed = F.col("person_id").startswith(ROW) | F.col("age_at_diagnosis").isNull()
    measurements = F.when(unnamed, F.struct("age", "bmi", "hba1c"))
    same = Window.partitionBy("survey", "person_id", "sex", "age_at_diagnosis", measurements)
    return (F.col("survey") == OWN) & (F.row_number().over(same.orderBy("age", "cycle")) > 1)


def first_broken(rules: Sequence[Rule]) -> Column:
    return F.coalesce(*(F.when(~kept.eqNullSafe(True), text) for text, kept in rules))


def flow(start: str, everyone: int, rules: Sequence[str], excluded: Mapping[str, int]) -> pd.DataFrame:
    """How many each rule excludes, after the rules before it, and how many remain."""
    steps = pd.DataFrame(
        {"rule": [start, *rules], "excluded": [0, *(excluded.get(rule, 0) for rule in rules)]}
    )
    return steps.assign(step=steps.index, remaining=everyone - steps["excluded"].cumsum())
