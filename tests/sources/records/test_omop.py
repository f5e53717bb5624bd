import runpy
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deltalake import write_deltalake

from diastrata import assign_subtypes
from diastrata.errors import InputError
from diastrata.sources.records import concepts, omop
from diastrata.sources.records.settings import Omop
from diastrata.sources.surveys import survey
from diastrata.sources.surveys.settings import Ingest
from diastrata.sources.surveys.simulate import omop as simulator

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
with_duckdb = runpy.run_path(str(BENCHMARKS / "peers/omop.py"))["with_duckdb"]
definitions = runpy.run_path(str(BENCHMARKS / "omop_definitions.py"))["definitions"]
ORIGIN = pd.Timestamp("2015-06-01")
TYPE_2, TYPE_1, METFORMIN, GLARGINE, RETINOPATHY, STROKE = 201826, 201254, 1503297, 1502905, 4174977, 443454
HBA1C, GLUCOSE, C_PEPTIDE, INSULIN, GAD = 3004410, 3037110, 3010084, 3016244, 40759660
COLUMNS = {
    "person": "person_id gender_concept_id year_of_birth month_of_birth day_of_birth",
    "observation_period": "person_id observation_period_start_date observation_period_end_date",
    "measurement": "person_id measurement_date measurement_concept_id value_as_number unit_concept_id "
    "value_as_concept_id range_high",
    "condition_occurrence": "person_id condition_start_date condition_concept_id",
    "drug_exposure": "person_id drug_exposure_start_date drug_concept_id",
    "death": "person_id death_date",
    "concept_ancestor": "ancestor_concept_id descendant_concept_id",
}


def tables(**rows):
    """From tuples in the order of COLUMNS, which may stop short. Dates are days from ORIGIN."""
    frames = {}
    for table, given in rows.items():
        frame = pd.DataFrame(given)
        frame.columns = COLUMNS[table].split()[: frame.shape[1]]
        dates = [name for name in frame if name.endswith("_date")]
        frames[table] = frame.assign(**{n: ORIGIN + pd.to_timedelta(frame[n], "D") for n in dates})
    return frames


def load(spark, location, **settings):
    found = omop.release(str(location), Omop(**settings)).load(lambda: spark)
    people = found.participants.toArrow().to_pandas(maps_as_pydicts="strict")
    return (
        people.set_index(people["person_id"].astype(int)).sort_index(),
        found.left_out,
        " ".join(found.notes),
    )


def assert_same_as_duckdb(spark, folder):
    people, left_out, notes = load(spark, folder)
    database = with_duckdb(folder, definitions())
    broken = database.table("screened").df()["broken_rule"]
    assert list(left_out.values()) == [(broken == rule).sum() for rule in (1, 2, 3, 4)]
    entered = database.table("entered").df().set_index("person_id").sort_index()
    same = ["sex", "age", "followup_years", "died", "on_insulin", "on_pills", "pregnant"]
    pd.testing.assert_frame_equal(people[same], entered[same], check_dtype=False, check_index_type=False)

    baseline = database.table("baseline").df().pivot(index="person_id", columns="variable", values="value")
    baseline = baseline.reindex(people.index, columns=[*concepts.load().measurements])
    baseline["bmi"] = baseline["bmi"].fillna(baseline["weight"] / (baseline["height"] / 100) ** 2)
    np.testing.assert_allclose(people[baseline.columns].astype(float), baseline)

    outcomes = database.table("outcomes").df().replace({"insulins": "starting_insulin"})
    for ours, theirs in {"follow_up": "years", "events": "event", "competing": "competing"}.items():
        found = {(who, name): float(v) for who, row in people[ours].items() for name, v in row.items()}
        assert found == pytest.approx(
            outcomes.set_index(["person_id", "name"])[theirs].astype(float).to_dict()
        )

    later = database.sql(
        "select person_id, value from visits where variable = 'hba1c' order by 1, visit"
    ).df()
    found = [
        visit["hba1c"] for visits in people["later_visits"].dropna() for visit in visits if "hba1c" in visit
    ]
    np.testing.assert_allclose(found, later["value"])
    return people, left_out, notes


def test_duckdb_finds_the_same_cohort_in_simulated_records(spark, tmp_path):
    simulator.write(str(tmp_path), 1500, seed=3)
    people, left_out, _ = assert_same_as_duckdb(spark, tmp_path / "omop")
    assert len(people) > 500 and all(left_out.values())
    planted = pd.read_parquet(tmp_path / "omop/person").set_index("person_id")["person_source_value"]
    scored = assign_subtypes(people[["sex", "age_at_diagnosis", "bmi", "hba1c"]])
    assert (scored["subtype"] == planted[people.index])[planted[people.index] == "SIDD"].mean() > 0.7


def test_duckdb_finds_the_same_cohort_in_synthea(spark, real_data, tmp_path):
    zipfile.ZipFile(real_data / "omop/Synthea27Nj_5.4.zip").extractall(tmp_path)
    people, left_out, notes = assert_same_as_duckdb(spark, tmp_path)
    assert len(people) + sum(left_out.values()) == 28
    assert "CONCEPT_ANCESTOR is absent, empty" in notes and people["glucose"].isna().all()


def test_nhanes_people_come_back_with_their_values_and_subtypes(spark, nhanes_folder, tmp_path):
    found = [str(path) for path in nhanes_folder.rglob("*") if path.is_file()]
    release = next(r for r in survey.releases(found, Ingest()) if r.cycle == "2003-2004")
    five = ["age_at_diagnosis", "bmi", "hba1c", "glucose", "c_peptide"]
    source = next(release.load(None)()).dropna(subset=five)
    source = source.query("age_at_diagnosis >= 20 and 2.5 <= glucose <= 30")  # a clinic's limits are narrower
    source = source[["sex", *five, "insulin"]].reset_index(drop=True)
    # Each variable's concept, and its value in each unit.
    written = {
        "hba1c": (HBA1C, {8554: lambda v: v, 9579: lambda v: (v - 2.152) / 0.09148}),
        "glucose": (GLUCOSE, {8753: lambda v: v, 8840: lambda v: v * 18}),
        "c_peptide": (C_PEPTIDE, {8736: lambda v: v, 8842: lambda v: v / 0.331, 8729: lambda v: v * 1000}),
        "insulin": (INSULIN, {8729: lambda v: v, 8860: lambda v: v / 6}),
        "bmi": (3038553, {9531: lambda v: v}),
    }
    random, measurements = np.random.default_rng(1), []
    for who, person in source.iterrows():
        for name, (concept, units) in written.items():
            unit = random.choice(list(units))
            measurements.append((who, -3, concept, units[unit](person[name]), unit))
            decoy = units[unit](5.5 if name == "hba1c" else person[name] * 1.3)
            measurements += [(who, day, concept, decoy, unit) for day in (-800, -100, 400)]
            measurements.append((who, 0, concept, decoy, 0))
        measurements.append((who, -3, 3004501, 333.0, 8840))
    # HbA1c of 6.5% or more is itself the first sign, three days before the diagnosis is recorded.
    onset = ORIGIN - pd.to_timedelta(np.where(source["hba1c"].round(6) >= 6.5, 3, 0), "D")
    born = onset - pd.to_timedelta((source["age_at_diagnosis"] * 365.25).round().to_numpy(), "D")
    gender = source["sex"].map({"male": 8507, "female": 8532})
    database = tables(
        person=zip(source.index, gender, born.year, born.month, born.day, strict=True),
        observation_period=[(who, -900, 900) for who in source.index],
        measurement=measurements,
        condition_occurrence=[(who, 0, TYPE_2) for who in source.index],
    )
    for table, frame in database.items():
        frame.to_parquet(tmp_path / f"{table}.parquet")
    people = load(spark, tmp_path)[0][source.columns]
    assert len(source) > 150
    pd.testing.assert_frame_equal(people, source, check_dtype=False, check_names=False, rtol=1e-4)
    assert list(assign_subtypes(people)["subtype"]) == list(assign_subtypes(source)["subtype"])


SMALL = tables(
    person=[(who, 8532, 1960) for who in range(1, 10)],
    observation_period=[
        *((who, -1000, 1000) for who in (1, 2, 4, 5, 6, 7, 9)),
        (3, -364, 1000),
        (8, -400, -100),
        (8, -99, 500),
        (8, 700, 2000),
    ],
    condition_occurrence=[
        *((who, 0, TYPE_2) for who in (1, 3, 4, 8)),
        (1, 300, RETINOPATHY),
        (1, -5, STROKE),
        (4, 900, 77),
        (5, 0, 88),
        (8, 800, RETINOPATHY),
        (9, 0, 0),
    ],
    drug_exposure=[(2, 0, 99), (2, 100, GLARGINE), (1, 10, METFORMIN)],
    measurement=[
        (1, -10, HBA1C, 6.4, 8554, None, None),
        (1, 2, HBA1C, 64, 9579),
        (1, 0, HBA1C, 99, 8554),
        (1, 1, HBA1C, 9, 12345),
        (1, 40, GAD, 30, 8763, None, 5),
        (2, 120, GLUCOSE, 144, 8840),
        (2, 120, INSULIN, 50, 8860),
        (2, 120, C_PEPTIDE, 3, 8842),
        (2, 5, GAD, None, 0, 9189),
        (6, 0, HBA1C, 48, 9579),
        (7, 0, 2000000001, 9, 0),
        (404, 0, HBA1C, 9, 8554),
    ],
    death=[(1, 600), (2, 1200)],
    concept_ancestor=[(TYPE_1, 77), (201820, 77), (201820, 88), (4058243, 88), (METFORMIN, 99)],
)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Each table in another of the forms that databases are exported in."""
    folder = tmp_path_factory.mktemp("site")
    SMALL["person"].rename(columns=str.upper).to_csv(folder / "PERSON.csv", index=False, encoding="utf-8-sig")
    SMALL["observation_period"].to_csv(
        folder / "observation_period.csv.gz", index=False, date_format="%Y%m%d"
    )
    SMALL["concept_ancestor"].to_csv(folder / "CONCEPT_ANCESTOR.csv", sep="\t", index=False)
    SMALL["death"].to_parquet(folder / "death.parquet")
    SMALL["drug_exposure"].to_parquet(folder / "drug_exposure", partition_cols=["drug_concept_id"])
    write_deltalake(folder / "condition_occurrence", SMALL["condition_occurrence"])
    (folder / "measurement").mkdir()
    SMALL["measurement"][:4].to_csv(folder / "measurement/a.csv", index=False)
    SMALL["measurement"].iloc[4:, ::-1].to_csv(folder / "measurement/b.csv", index=False)
    return folder.rename(folder.with_name("site [1] 100%"))


def test_entry_baseline_and_outcomes_of_a_small_database(spark, small):
    people, left_out, notes = load(spark, small)
    assert list(people.index) == [1, 2, 6, 8] and list(left_out.values()) == [3, 1, 1, 0]
    one, two, eight = (people.loc[who] for who in (1, 2, 8))
    assert one["hba1c"] == pytest.approx(8.0, abs=0.01) and one["age"] == pytest.approx(54.9, abs=0.02)
    assert one[["on_pills", "gad_positive", "died", "cardiovascular_disease"]].all() and not one["on_insulin"]
    assert one["follow_up"]["retinopathy"] == 300 / 365.25 and one["events"]["retinopathy"]
    assert "stroke" not in one["follow_up"] and one["competing"]["kidney_disease"]
    assert two[["glucose", "c_peptide"]].tolist() == pytest.approx([8, 0.993]) and np.isnan(two["insulin"])
    assert two["events"]["starting_insulin"] and not two["died"] and two["gad_positive"] is False
    assert eight["follow_up"]["retinopathy"] == 500 / 365.25 and not eight["events"]["retinopathy"]
    for told in ("HbA1c with unit concept 12345", "of CONDITION_OCCURRENCE", "2000000001", "not in PERSON"):
        assert told in notes


def test_a_site_adds_concepts_and_chooses_the_rule_in_a_catalog(spark, tmp_path):
    site = tmp_path / "site.yml"
    site.write_text("measurements: {hba1c: {concepts: [2000000001], units: {0: '%', 12345: '%'}}}")
    extra = tables(condition_occurrence=[(7, 730, TYPE_2), (6, 731, TYPE_2)])["condition_occurrence"]
    spark.sql(f"create schema site location '{tmp_path}/site'")
    try:
        for table, frame in SMALL.items():
            rows = pd.concat([frame, extra]) if table == "condition_occurrence" else frame
            spark.createDataFrame(rows).write.saveAsTable(f"site.{table}")
        people, left_out, _ = load(spark, "table:spark_catalog.site", concepts=str(site), entry="next-d")
    finally:
        spark.sql("drop schema site cascade")
    assert people["hba1c"].to_dict() == {1: 9, 7: 9}
    assert list(left_out.values()) == [2, 5, 0, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("measurements: {hba1c: {units: {1: mg/dL}}}", "hba1c is in % or mmol/mol, not mg/dL"),
        ("measurements: {sugar: {concepts: [1], units: {}}}", "sugar is not one of the numeric variables"),
        ("conditions: {type1: [1]}", "conditions, type1"),
        ("drugs: {insulins: 5}", "drugs, insulins"),
        ("outcomes: {hba1c: [1]}", "needs another name"),
        ("drugs: [", "not valid YAML"),
    ],
)
def test_a_mistake_in_a_sites_concepts_is_named(tmp_path, text, message):
    (tmp_path / "site.yml").write_text(text)
    with pytest.raises(InputError, match=message):
        concepts.load(str(tmp_path / "site.yml"))


def test_missing_tables_are_named_and_a_changed_one_is_noticed(tmp_path):
    SMALL["person"].to_csv(tmp_path / "person.csv")
    with pytest.raises(InputError, match="OBSERVATION_PERIOD, MEASUREMENT, CONDITION_OCCURRENCE"):
        omop.release(str(tmp_path), Omop())
    for table in ("observation_period", "measurement", "condition_occurrence"):
        write_deltalake(tmp_path / table, SMALL[table])
    version = omop.release(str(tmp_path), Omop()).version
    before = version(None)
    assert version(None) == before
    write_deltalake(tmp_path / "measurement", SMALL["measurement"], mode="append")
    assert version(None) != before
