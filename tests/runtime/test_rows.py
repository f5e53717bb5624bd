"""People in memory and in Spark give an analysis the same samples and totals."""

import numpy as np
import pandas as pd
import pytest

from diastrata.runtime.context import Context
from diastrata.runtime.rows import LocalRows
from diastrata.runtime.spark_rows import SparkRows

KEY = {"survey": "string", "cycle": "string", "person_id": "string"}
TYPES = KEY | {
    "bmi": "double",
    "smokes": "boolean",
    "imputed": "array<string>",
    "events": "map<string,boolean>",
}


@pytest.fixture
def both(spark):
    random = np.random.default_rng(0)
    people = pd.DataFrame(
        {
            "survey": random.choice(["nhanes", "own"], 300),
            "cycle": random.choice(["2001", "clínica"], 300),
            "person_id": [f"p{number}" * (1 + number % 20) for number in range(300)],
            "bmi": np.where(random.random(300) < 0.2, np.nan, random.normal(30, 5, 300)),
            "smokes": random.choice([True, False, None], 300),
            "imputed": [["bmi"] * (number % 2) for number in range(300)],
            "events": [{"stroke": True} if number % 3 else None for number in range(300)],
        }
    )
    local = LocalRows.of(people, TYPES)
    return local, SparkRows(spark.createDataFrame(local.table).repartition(3))


def test_the_sample_is_the_same_people_in_the_same_order(both):
    def sample(people):
        heavier = people.among("smokes", [True, None]).map(
            lambda batch: batch.assign(bmi=batch["bmi"] + 1), TYPES
        )
        labels = people.where(survey="own").map(
            lambda batch: batch.assign(label="x"), KEY | {"label": "string"}
        )
        return Context("test", seed=2018).sample(heavier.join(labels, "left"), 50)

    here, on_spark = map(sample, both)
    pd.testing.assert_frame_equal(here, on_spark)
    assert len(here) == 50 and (here["label"].notna() == (here["survey"] == "own")).all()
    assert here["events"].dropna().iloc[0] == [("stroke", True)]


def test_totals_are_those_of_pandas_with_null_groups_kept(both):
    people = both[0].table.to_pandas()
    expected = people[people["survey"] != "own"].groupby("smokes", dropna=False)["bmi"].agg(["size", "sum"])
    for rows in both:
        totals = rows.among("survey", ["own"], keep=False).totals(["smokes"], ["bmi"]).sort_values("smokes")
        np.testing.assert_allclose(totals[["count", "bmi"]], expected)
        assert rows.where(survey="none").map(lambda batch: batch, TYPES).first_by_hash(5, 0).shape == (0, 7)


def test_rows_in_memory_join_rows_in_spark_from_either_side(both):
    local, spark = both
    expected = local.select(*KEY, "bmi").join(local.where(survey="own").select(*KEY, "imputed"), "left")
    for left, right in ((local, spark), (spark, local)):
        joined = left.select(*KEY, "bmi").join(right.where(survey="own").select(*KEY, "imputed"), "left")
        pd.testing.assert_frame_equal(joined.first_by_hash(300, 1), expected.first_by_hash(300, 1))
