"""NFHS's derived variables, and Bej and others' (2022) rules of eligibility."""

import operator
from functools import reduce
from typing import TYPE_CHECKING

from diastrata.clinical.criteria import hypertensive
from diastrata.clinical.dictionary import VARIABLES
from diastrata.clinical.settings import Rules
from diastrata.runtime.rows import Rows
from diastrata.studies.cohort.tables import COHORT

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

DIABETIC_RANDOM_GLUCOSE = 200 / 18  # mmol/L
TRIMMED = ("age", "bmi", "haemoglobin")
FENCE = 1.5  # interquartile ranges. The paper does not say what it took for an outlier; this is Tukey's rule.


def prepare(participants: Rows, settings: Rules, spark: "SparkSession") -> tuple[Rows, list[str]]:
    """NFHS's rows of `cohort`, and its rules in order. With 1.5 million people, they are column expressions."""
    from pyspark.sql import functions as F

    from diastrata.runtime.spark_rows import SparkRows, in_spark

    declared = participants.select(*(name for name in participants.types if name in COHORT.types))
    people = _derived(in_spark(declared, spark).frame, settings)
    rules = _rules(people)
    exclusion = F.coalesce(*(F.when(~kept.eqNullSafe(True), text) for text, kept in rules.items()))
    return SparkRows(people.withColumns({"exclusion": exclusion, "imputed": F.array()})), list(rules)


def _derived(people: "DataFrame", settings: Rules) -> "DataFrame":
    from pyspark.sql import functions as F

    has_diabetes = F.col("diagnosed")
    if settings.diagnose_by_glucose:
        has_diabetes |= F.coalesce(F.col("random_glucose") >= DIABETIC_RANDOM_GLUCOSE, F.lit(False))
    hypertension = hypertensive(F.col("systolic"), F.col("diastolic"), F.col("on_pressure_medicine"))
    return people.withColumns({"has_diabetes": has_diabetes, "hypertension": hypertension})


def _rules(people: "DataFrame") -> dict[str, "Column"]:
    """Each rule, and who passes it. Outliers are judged by round, among those who pass the rest."""
    from pyspark.sql import functions as F

    kept = {
        "In the household-member file": F.col("in_member_file"),
        "Aged 15 to 54": F.col("age").between(15, 54),
        "Not pregnant": ~F.col("pregnant").eqNullSafe(True),
        "Diabetes status known": F.col("diagnosed").isNotNull(),
        "Blood pressure status known": F.col("hypertension").isNotNull(),
        "BMI and haemoglobin measured": F.col("bmi").isNotNull() & F.col("haemoglobin").isNotNull(),
    }
    quartiles = (
        people.where(reduce(operator.and_, kept.values()))
        .groupBy("cycle")
        .agg(*(F.percentile(name, [0.25, 0.75]).alias(name) for name in TRIMMED))
        .collect()
    )
    for name in TRIMMED:
        inside = F.lit(False)
        for row in quartiles:
            low, high = row[name]
            reach = FENCE * (high - low)
            inside |= (F.col("cycle") == row["cycle"]) & F.col(name).between(low - reach, high + reach)
        kept[f"{VARIABLES[name].label} not an outlier"] = inside
    return kept
