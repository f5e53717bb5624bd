"""Which of the cohort's people a labelling or a scheme can use."""

from collections.abc import Iterable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F


def release() -> Column:
    """The title of the release that a person is in."""
    return F.concat_ws(" ", "survey", "cycle")


def eligible(cohort: DataFrame) -> DataFrame:
    return cohort.where(F.col("exclusion").isNull() & F.col("has_diabetes") & (F.col("survey") != "nfhs"))


def known(columns: Iterable[str], use_imputed: bool = False) -> Column:
    """Has all of these variables."""
    names = list(columns)
    present = F.expr(" and ".join(f"{name} is not null" for name in names))
    return present if use_imputed else present & ~F.arrays_overlap("imputed", F.lit(names))


def measured(columns: Iterable[str], use_imputed: bool = False) -> list[Column]:
    """These variables, null where they were imputed."""
    return [F.when(known([name], use_imputed), F.col(name)).alias(name) for name in columns]


def within(limits: dict[str, tuple[float, float]]) -> Column:
    """No value is outside its limits."""
    beyond = [~F.col(name).between(low, high) for name, (low, high) in limits.items()]
    return ~F.array_contains(F.array(*beyond), True).eqNullSafe(True)
