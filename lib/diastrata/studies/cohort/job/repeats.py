"""Patients who are in several of a user's tables. It compares rows with each other, so it is in Spark."""

from typing import TYPE_CHECKING

from diastrata.clinical.dictionary import OWN
from diastrata.runtime.rows import Rows
from diastrata.sources.table.own_cohort import ROW

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

RULE = "Not in another of your tables"


def excluded(cohort: Rows, spark: "SparkSession") -> Rows:
    """Exclude a later row for a patient whom another table has: the same identifier, sex and age at diagnosis.

    A row's number is no identity, so there the measurements must be the same too.
    """
    from pyspark.sql import Window
    from pyspark.sql import functions as F

    from diastrata.runtime.spark_rows import SparkRows, in_spark

    unnamed = F.col("person_id").startswith(ROW) | F.col("age_at_diagnosis").isNull()
    measurements = F.when(unnamed, F.struct("age", "bmi", "hba1c"))
    same = Window.partitionBy("survey", "person_id", "sex", "age_at_diagnosis", measurements)
    repeated = (F.col("survey") == OWN) & (F.row_number().over(same.orderBy("age", "cycle")) > 1)
    exclusion = F.coalesce("exclusion", F.when(repeated, RULE))
    return SparkRows(in_spark(cohort, spark).frame.withColumn("exclusion", exclusion))
