"""A table read on Spark's executors gives what the same rows give in one small file."""

import numpy as np
import pandas as pd
import pytest
from clinic import clinic
from deltalake import write_deltalake

from diastrata.arrow import in_arrow, schema
from diastrata.errors import InputError
from diastrata.pipeline import execute
from diastrata.settings import Settings
from diastrata.sources import stored
from diastrata.sources.table import large, large_cohort, own_cohort
from diastrata.studies.cohort.tables import PARTICIPANTS


@pytest.fixture
def everything_is_large(monkeypatch):
    monkeypatch.setattr(large, "SPARK_ABOVE", 0)
    monkeypatch.setattr(large, "DRIVER_ROWS", 300)
    monkeypatch.setattr(large_cohort, "DECIDING_ROWS", 250)
    monkeypatch.setattr(large_cohort, "CELLS_A_TASK", 5000)


@pytest.fixture
def catalog(spark, tmp_path):
    spark.sql(f"create schema clinic location '{tmp_path}/clinic'")
    yield "table:spark_catalog.clinic"
    spark.sql("drop schema clinic cascade")


def visits(people=400):
    """Two visits each in a shuffled order, in other units, with gaps, slips, an outcome and a column of their own."""
    random = np.random.default_rng(0)
    first = clinic(people).assign(visit_date="2020-03-01", region=random.choice(["North", "South"], people))
    first["stroke_years"], first["stroke_event"] = (
        random.uniform(1, 9, people).round(1),
        random.integers(2, size=people),
    )
    first.loc[[7, 90], "hba1c"] = 77.0
    first["GAD"] = pd.Series({11: "positive", 200: "negative"})
    second = first.assign(visit_date="2022-03-01", age=first["age"] + 2, bmi=first["bmi"] + 1, region="NORTH")
    rows = pd.concat([first, second.sample(frac=0.7, random_state=1)]).sample(frac=1, random_state=2)
    rows = rows.assign(
        glucose=(rows["glucose"] * 18).round(), region=rows["region"].replace("NORTH", "North")
    )
    return rows.rename(columns={"glucose": "Fasting glucose", "hba1c": "HbA1c (%)"}).reset_index(drop=True)


def in_parts(rows, folder, suffix):
    """Files of growing size, so that Spark would not read them in the order of their names."""
    folder.mkdir()
    for number, part in enumerate((rows[:50], rows[50:50], rows[50:200], rows[200:])):
        path = folder / f"part-{number}{suffix}"
        part.to_parquet(path, index=False) if suffix == ".parquet" else part.to_csv(path, index=False)
    return str(folder)


def assert_same_as_one_file(spark, location, rows, tmp_path, columns=None):
    rows.to_csv(tmp_path / "one.csv", index=False)
    expected = own_cohort.release(str(tmp_path / "one.csv"), columns).load(None)
    assert large.needs_spark(location)
    found = large_cohort.release(location, columns, schema(PARTICIPANTS.types)).load(lambda: spark)
    people = (
        found.participants if isinstance(found.participants, pd.DataFrame) else found.participants.toArrow()
    )
    people = in_arrow(people, PARTICIPANTS.types) if isinstance(people, pd.DataFrame) else people

    def comparable(table):
        return table.drop_columns("cycle").sort_by("person_id").to_pydict()

    ours, theirs = comparable(people), comparable(in_arrow(expected.participants, PARTICIPANTS.types))
    for column in theirs:
        assert ours[column] == theirs[column], column
    assert found.left_out == expected.left_out and set(found.notes) == set(expected.notes)


@pytest.mark.usefixtures("everything_is_large")
def test_a_folder_of_csv_files_with_visits_and_a_total(spark, tmp_path):
    rows = pd.concat([visits(), pd.DataFrame({"person_id": ["Total"], "bmi": [31.2]})])
    assert_same_as_one_file(spark, in_parts(rows, tmp_path / "export", ".csv"), rows, tmp_path)


@pytest.mark.usefixtures("everything_is_large")
def test_parquet_rows_with_no_identifier_keep_their_numbers(spark, tmp_path):
    rows = clinic(700).drop(columns="person_id")
    assert_same_as_one_file(spark, in_parts(rows, tmp_path / "export", ".parquet"), rows, tmp_path)


@pytest.mark.usefixtures("everything_is_large")
def test_one_row_a_test_with_a_test_that_few_have(spark, tmp_path):
    people = clinic(500)
    people["c_peptide"] = people["c_peptide"][:2]
    names = {"hba1c": "%", "bmi": "kg/m2", "c_peptide": "nmol/L"}
    rows = people.melt(["person_id", "age", "age_at_diagnosis", "sex"], list(names), "test", "value").dropna()
    rows = rows.assign(unit=rows["test"].map(names), date="2021-05-01")
    write_deltalake(tmp_path / "tests", rows.reset_index(drop=True))
    assert_same_as_one_file(spark, str(tmp_path / "tests"), rows, tmp_path)


@pytest.mark.usefixtures("everything_is_large")
def test_a_doubt_that_only_an_executor_meets_is_asked(spark, tmp_path):
    rows = clinic(2000)
    rows.loc[1500, ["person_id", "age", "age_at_diagnosis"]] = rows["person_id"][1400], 110, 100
    rows.to_parquet(tmp_path / "rows.parquet")
    with pytest.raises(InputError, match=r"sex or age differ, first in data row 1401\."):
        large_cohort.release(str(tmp_path / "rows.parquet"), None, schema(PARTICIPANTS.types)).load(
            lambda: spark
        )


@pytest.mark.usefixtures("everything_is_large")
def test_other_jobs_get_a_counted_sample_of_whole_people(spark, tmp_path):
    rows = visits()
    source = large.read_source(in_parts(rows, tmp_path / "export", ".parquet"))
    assert 200 < len(source.cells) < 400 and source.left_out == {
        large.IN_SAMPLE: len(rows) - len(source.cells)
    }
    assert len(source.cells) == rows["person_id"].isin(source.cells["person_id"]).sum()


def test_a_small_folder_needs_no_spark_and_must_be_one_table(tmp_path):
    rows = clinic(300)
    folder = in_parts(rows, tmp_path / "export", ".csv")
    assert list(large.read_source(folder).cells["person_id"]) == list(rows["person_id"])
    rows[["person_id", "bmi"]].to_csv(f"{folder}/other.csv", index=False)
    with pytest.raises(InputError, match="does not have the same columns"):
        large.read_source(folder)


def test_a_catalog_table_with_deletion_vectors_is_read_versioned_and_scored(spark, catalog, tmp_path):
    rows, source, target = clinic(120), f"{catalog}.people", f"{catalog}.scored"
    writer = spark.createDataFrame(rows).coalesce(1).write.format("delta")
    writer.option("delta.enableDeletionVectors", "true").saveAsTable("clinic.people")
    before = stored.version(source, lambda: spark)
    spark.sql("delete from clinic.people where age > 70")
    assert stored.version(source, lambda: spark) != before and list(
        (tmp_path / "clinic/people").glob("deletion*")
    )
    rows = rows[rows["age"] <= 70]
    assert_same_as_one_file(spark, str(tmp_path / "clinic/people"), rows, tmp_path)

    def score(source, target):
        execute("score", Settings(input=str(source), to=str(target)))

    score(tmp_path / "one.csv", tmp_path / "scored.csv")
    expected = list(pd.read_csv(tmp_path / "scored.csv")["subtype"])
    rows.rename(columns={"hba1c": "HbA1c (%)"}).to_csv(tmp_path / "one.csv", index=False)
    for each in (source, tmp_path / "one.csv", source):  # each replaces the last
        score(each, target)
        assert list(stored.read(spark, target).toPandas().sort_values("person_id")["subtype"]) == expected
    with pytest.raises(InputError, match="is not as `score` left it"):
        score(tmp_path / "one.csv", source)
    assert spark.table("clinic.people").count() == len(rows)
