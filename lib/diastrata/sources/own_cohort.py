"""A user's own cohort, as participants."""

import logging
from typing import TYPE_CHECKING

import pandas as pd

from diastrata import files
from diastrata.errors import InputError
from diastrata.sources.columns import derive, recognise
from diastrata.sources.follow_up import one_row_each
from diastrata.sources.mapping import Columns, entries
from diastrata.sources.numbers import decimal_mark, typed
from diastrata.sources.release import Release
from diastrata.sources.table import read_cells, table_name
from diastrata.tables.core import OVER_TIME
from diastrata.variables import INGESTED, OWN
from diastrata.variables.clinical import MEASURED

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

log = logging.getLogger(__name__)

ROW = "row "
RECOGNISED = (
    "person_id",
    "has_diabetes",
    "diabetes_type",
    "died",
    "followup_years",
    *(v.name for v in MEASURED),
)


def read_cohort(path: str, columns: Columns = None) -> pd.DataFrame:
    """Every row: `person_id`, our variables in our units, then the other columns as `read_table` types them.

    An impossible value becomes a gap. With no column of identifiers, people are "row 1", "row 2" ....
    """
    return _harmonised(read_cells(path), path, columns)


def _harmonised(cells: pd.DataFrame, path: str, columns: Columns) -> pd.DataFrame:
    layout = recognise(cells, [*RECOGNISED, *entries(columns)], columns)
    if not layout.readings.keys() & {"hba1c", "glucose", "bmi", "weight"}:
        raise InputError(
            f"No header of {path} is recognised as HbA1c, glucose or BMI. Name them with --columns."
        )
    log.info("Columns of %s were read as:\n%s", files.name(path), layout.describe())
    people, impossible = layout.read(cells)
    for name, count in impossible.sum()[lambda counts: counts > 0].items():
        log.info("  %s impossible values of %s are treated as missing", f"{count:,}", name)
    people = _with_diagnosis(derive(people)[0])
    numbered = ROW + pd.Series(range(1, len(people) + 1)).astype(str)
    people["person_id"] = people["person_id"].fillna(numbered) if "person_id" in people else numbered
    yes_no = [name for name in people if name in INGESTED and INGESTED[name].type == "boolean"]
    read, mark = {reading.column for reading in layout.readings.values()}, decimal_mark(cells)
    others = {
        f"{name}_as_given" if name in INGESTED or name in people else name: typed(column, mark)
        for name, column in cells.items()
        if name not in read
    }
    return pd.concat([people.astype(dict.fromkeys(yes_no, "boolean")), pd.DataFrame(others)], axis=1)


def _with_diagnosis(people: pd.DataFrame) -> pd.DataFrame:
    """`diagnosed`, from whatever says so, and `other_diabetes`, which the cohort excludes."""
    said = people.reindex(columns=["diagnosed", "has_diabetes", "diabetes_type", "age_at_diagnosis"])
    by_type = (said["diabetes_type"] != "none").astype(float).where(said["diabetes_type"].notna())
    by_onset = said["age_at_diagnosis"] * 0 + 1
    diagnosed = said["diagnosed"].fillna(said["has_diabetes"]).fillna(by_type).fillna(by_onset)
    other_type = said["diabetes_type"].isin(["type 1", "other"]).astype(float).where(by_type == 1)
    kept = people.drop(columns=["has_diabetes", "diabetes_type"], errors="ignore")
    return kept.assign(diagnosed=diagnosed, other_diabetes=other_type)


def release(path: str, columns: Columns = None) -> Release:
    """Each person's first visit. The cycle is the file's name, so that a later file adds to this one."""

    def load(spark: "SparkSession") -> "DataFrame":
        cells = read_cells(path)
        people = one_row_each(_harmonised(cells, path, columns), cells, columns)
        types = {"person_id": "string"} | {name: INGESTED[name].type for name in people if name in INGESTED}
        types |= OVER_TIME
        schema = ", ".join(f"{name} {kind}" for name, kind in types.items())
        return spark.createDataFrame(people[list(types)].astype(object).where(people.notna(), None), schema)

    mapping = (str(columns),) if isinstance(columns, str) else ()
    return Release(OWN, table_name(path), (path, *mapping), load)
