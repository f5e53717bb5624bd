"""Values that cannot be trusted become null, and assays are put on one scale."""

import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from diastrata.settings.study import Prepare
from diastrata.sources.layout import Survey, surveys
from diastrata.variables import INGESTED
from diastrata.variables.clinical import MEASURED
from diastrata.variables.criteria import DOUBTFUL_ONSET, FASTED_HOURS

NEED_FASTING = ("glucose", "insulin", "c_peptide")
FROM_INSULIN = ("insulin", "homa2_b", "homa2_ir")


def cleanse(people: DataFrame, options: Prepare) -> DataFrame:
    people = people.withColumns(_possible()).withColumns(_detected())
    if options.bridge_assays:
        people = bridge(people)
    if options.fasting_only:
        people = people.withColumns({name: F.when(_fasted(), F.col(name)) for name in NEED_FASTING})
    if options.hide_injected_insulin:
        people = people.withColumns(
            {name: F.when(~is_true("on_insulin"), F.col(name)) for name in FROM_INSULIN}
        )
    return people.withColumns({"age_at_diagnosis": _credible_diagnosis_age(options), "bmi": _bmi()})


def is_true(name: str) -> Column:
    return F.col(name).eqNullSafe(True)


def bridge(people: DataFrame) -> DataFrame:
    """One expression for each variable: a `withColumn` for each step would copy every row each time."""
    values: dict[str, str] = {}
    for name, survey in surveys().items():
        for step in survey.bridges:
            variable = INGESTED[step.variable]
            scale, _ = variable.conversion(_raw_unit(survey, step.variable))
            equation = re.sub(r"\bx\b", f"(x / {scale!r}D)", step.equation)
            # An equation with a negative intercept goes below zero for the very lowest values.
            bridged = f"greatest(round(({equation}) * {scale!r}D, 10), {(variable.plausible or (0,))[0]}D)"
            applies = (
                f"x is not null and survey = '{name}' and cycle between '{step.since}' and '{step.until}'"
            )
            so_far = values.get(step.variable, step.variable)
            values[step.variable] = f"transform(array({so_far}), x -> if({applies}, {bridged}, x))[0]"
    return people.withColumns({name: F.expr(value) for name, value in values.items()})


def _raw_unit(survey: Survey, variable: str) -> str:
    fields = (survey.fields_of(cycle).get(variable) for cycle in survey.releases)
    return next(field.unit for field in fields if field) or INGESTED[variable].unit


def is_possible(name: str) -> Column:
    low, high = INGESTED[name].plausible or ("'-inf'", "'inf'")
    return F.expr(f"{name} between {low} and {high}")


def _possible() -> dict[str, Column]:
    return {v.name: F.when(is_possible(v.name), F.col(v.name)) for v in MEASURED if v.plausible}


def _detected() -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for name, survey in surveys().items():
        for cycle in survey.releases:
            for variable, field in survey.fields_of(cycle).items():
                if field.below_detection is not None:
                    declared = INGESTED[variable]
                    floor = declared.from_unit(field.below_detection, field.unit or declared.unit) + 1e-9
                    too_low = (
                        (F.col("survey") == name) & (F.col("cycle") == cycle) & (F.col(variable) < floor)
                    )
                    columns[variable] = F.when(too_low, None).otherwise(
                        columns.get(variable, F.col(variable))
                    )
    return columns


def _fasted() -> Column:
    """A clinic's fasting values are taken at their word unless it records the time; a survey's never are."""
    hours = F.col("fasting_hours")
    long_enough = (hours >= FASTED_HOURS[0]) & (hours < FASTED_HOURS[1])
    return F.coalesce(long_enough, ~F.col("survey").isin(*surveys()))


def _credible_diagnosis_age(options: Prepare) -> Column:
    onset = F.coalesce("age_at_diagnosis", F.col("age") - F.col("diabetes_duration"))
    doubtful = (onset >= F.floor("age") + 1) | (onset < 0)
    if options.doubt_childhood_diagnosis:
        doubtful |= (onset < DOUBTFUL_ONSET) & ~is_true("on_insulin")
    return F.when(doubtful, None).otherwise(onset)


def _bmi() -> Column:
    return F.coalesce("bmi", F.col("weight") / (F.col("height") / 100) ** 2)
