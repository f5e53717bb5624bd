import logging
import re

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable
from pydantic import ValidationError
from sklearn.metrics import adjusted_rand_score

from diastrata import pipeline, planning
from diastrata.errors import InputError
from diastrata.report import disclosure
from diastrata.report.parts import Grid
from diastrata.report.results import Results
from diastrata.runtime.context import Context
from diastrata.runtime.in_memory import InMemory
from diastrata.runtime.rows import LocalRows
from diastrata.settings import Settings
from diastrata.sources.surveys.simulate import nfhs as simulate
from diastrata.sources.surveys.simulate import nfhs_people
from diastrata.stats.resampling import serial
from diastrata.studies.cohort.tables import COHORT
from diastrata.studies.subpopulations import analysis, job
from diastrata.studies.subpopulations.report import section
from diastrata.studies.subpopulations.settings import Subpopulations
from diastrata.studies.subpopulations.typed_table import PUBLISHED, read_features
from diastrata.tables import METRICS

SMALL = "ID,Age,Activity,Region,Smoker\n007,50,Low,North,yes\n008,61.5,HIGH ,south,no\n009,,medium,north,\n"
TYPES = {
    "continuous": ["age"],
    "ordinal": ["activity", "smoker"],
    "nominal": ["region"],
    "levels": {"activity": ["low", "medium", "high"]},
}


def table(output, name):
    return DeltaTable(f"{output}/tables/{name}").to_pyarrow_dataset().to_table().to_pandas()


def in_memory(path, **options):
    """The job's tables by name, and its section of the report, with no Spark."""
    settings = Settings(input=str(path), subpopulations={"null_datasets": 9} | options)
    run = InMemory(settings, planning.record("subpopulations", settings, {}))
    run.fan_out = serial
    job.execute(run, settings.subpopulations)
    tables = {each.name: rows.to_pandas() for each, rows in run.tables.items()}
    used = {"subpopulations": settings.subpopulations.model_dump()}
    return tables, section(Results(lambda each: tables[each.name], pd.DataFrame(columns=["job"]), used))


def published_copy(path, count=1500):
    """Simulated people in the authors' columns and codes. Gives each row's planted group."""
    random = np.random.default_rng(5)
    male = random.random(count) < 0.2
    people = nfhs_people.adults(nfhs_people.households(count, random), male, 0.6, random)
    people = people.assign(sex=~male, smokes=people["cigarettes"], caste=people["caste"] + 1).astype(float)
    people["indoor_smoking"] = people["indoor_smoking"].map({0: 0, 3: 1, 1: 2, 2: 3, 4: 4})
    people.loc[:29, "bmi"], people.loc[30:59, "asthma"], people.loc[60:89, "caste"] = 99.99, 0.5, 0
    people.index = 10 + 3 * people.index
    people[list(PUBLISHED)].rename(columns=PUBLISHED).round(2).to_csv(path)
    return people.set_axis(people.index.astype(str))


def test_the_authors_table_is_recognised_and_recoded(tmp_path):
    people = published_copy(tmp_path / "theirs.zip").query("diagnosed == 1")
    for authors_coding, weekly in [(False, 3), (True, 1)]:
        ids, values, features = read_features(
            tmp_path / "theirs.zip", Subpopulations(authors_coding=authors_coding)
        )
        read = pd.DataFrame(values, ids, [feature.name for feature in features])
        assert list(ids) == list(people.index)
        assert [sum(f.kind == kind for f in features) for kind in ("continuous", "ordinal", "nominal")] == [
            4,
            25,
            7,
        ]
        assert set(read.loc[people["indoor_smoking"] == 1, "indoor_smoking"]) == {weekly}
    assert read["bmi"].isna().equals(people["bmi"] == 99.99)
    assert read["caste"].isna().equals(people["caste"] == 0)
    assert read["asthma"].isna().equals(people["asthma"] == 0.5)
    high = people.round(2).eval("first_systolic >= 140 or first_diastolic >= 90 or on_pressure_medicine == 1")
    assert list(read["hypertension"]) == list(high)


def test_listed_types_take_words_in_any_case(tmp_path):
    (tmp_path / "a.csv").write_text(SMALL)
    ids, values, features = read_features(tmp_path / "a.csv", Subpopulations(**TYPES))
    assert list(ids) == ["007", "008", "009"]
    np.testing.assert_equal(values, [[50, 0, 1, 0], [61.5, 2, 0, 1], [np.nan, 1, np.nan, 0]])
    assert features[3].levels == ("north", "south")


@pytest.mark.parametrize(
    ("text", "types", "message"),
    [
        (SMALL, {}, "List the type of each feature"),
        (SMALL, TYPES | {"continuous": ["aeg"]}, "no column aeg. The nearest: Age"),
        (SMALL, TYPES | {"levels": {}}, "Activity is ordinal and holds words"),
        (SMALL.replace("medium", "some"), TYPES, "row 3 is not among the levels"),
        (SMALL.replace("61.5", "old"), TYPES, "In Age, the value in data row 2 is not a number"),
        (SMALL.replace("009", "007"), TYPES, "repeated identifier"),
        (
            SMALL + "".join(f"1{n},1,low,r{n},no\n" for n in range(40)),
            TYPES,
            "Region has 42 different values",
        ),
    ],
)
def test_a_table_that_cannot_be_typed_gets_the_cause(tmp_path, text, types, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_features(tmp_path / "a.csv", Subpopulations(**types))


def test_missing_codes_are_gaps_and_the_user_is_told(tmp_path):
    rows = "".join(f"{20 + n},{1 + n % 4},{n % 2}\n" for n in range(30))
    (tmp_path / "a.csv").write_text(f"bmi,stress,smoker\n{rows}999,-9,1\n")
    notes = []
    settings = Subpopulations(continuous=["bmi"], ordinal=["stress", "smoker"])
    values = read_features(tmp_path / "a.csv", settings, notes.append)[1]
    np.testing.assert_equal(values[-2:], [[49, 2, 1], [np.nan, np.nan, 1]])
    assert [note.split()[-3] for note in notes] == ["bmi", "stress"]


def test_a_feature_has_one_type():
    with pytest.raises(ValidationError, match="listed twice: age"):
        Subpopulations(continuous=["age"], ordinal=["Age"])


def test_raw_files_to_the_planted_sub_populations(spark, tmp_path):
    simulate.write(f"{tmp_path}/data", 0.004, seed=3, rounds=["nfhs4"])
    options = {"people": "everyone", "fit_rows": 1200, "null_datasets": 9}
    settings = Settings(data=f"{tmp_path}/data", output=f"{tmp_path}/out", subpopulations=options)
    for name in ("ingest", "prepare", "subpopulations"):
        pipeline.execute(name, settings)

    women, men, members = (pd.read_stata(f"{tmp_path}/data/IA{part}74FL.DTA") for part in ("IR", "MR", "PR"))
    raw = pd.concat([women, men.rename(columns=lambda name: name.removeprefix("m"))])
    raw = raw.merge(members, "left", left_on=["v001", "v002", "v003"], right_on=["hv001", "hv002", "hvidx"])
    raw.index = [f"{row.v001}-{row.v002}-{row.v003}" for row in raw.itertuples()]
    cohort = table(settings.output, "cohort").set_index("person_id").loc[raw.index]
    assert len(cohort) == len(raw)
    np.testing.assert_allclose(cohort["bmi"], raw["ha40"].fillna(raw["hb40"]).where(lambda x: x < 9000) / 100)
    np.testing.assert_allclose(cohort["interview_weight"], raw["v005"] / 1e6)
    assert set(cohort.loc[raw["s726a"] == 3, "milk"]) == {"occasionally"}
    assert set(cohort.loc[raw["hv204"] == 996, "water_minutes"]) == {0}

    flow = table(settings.output, "cohort_flow").set_index("rule")
    assert flow.loc["In the household-member file", "excluded"] == raw["hvidx"].isna().sum() > 0
    assert flow.loc["Not pregnant", "excluded"] == (raw["hvidx"].notna() & (raw["v213"] == 1)).sum()
    judged = cohort[cohort["exclusion"].isna() | cohort["exclusion"].str.contains("outlier")]["bmi"]
    low, high = judged.quantile([0.25, 0.75])
    outliers = ~judged.between(low - 1.5 * (high - low), high + 1.5 * (high - low))
    assert flow.loc["BMI not an outlier", "excluded"] == outliers.sum() > 0

    found = table(settings.output, "subpopulations").set_index("person_id")
    assert len(found) == flow["remaining"].min() > 1200 == found["map_x"].count()
    assert adjusted_rand_score(raw.loc[found.index, "sgroup_x"], found["subpopulation"]) >= 0.8
    shares = table(settings.output, "metrics").query(
        "dataset == 'nfhs 2015-2016 female' and metric == 'share'"
    )
    weights = found.join(cohort[["sex", "interview_weight"]]).query("sex == 'female'")
    expected = weights.groupby("subpopulation")["interview_weight"].sum() / weights["interview_weight"].sum()
    np.testing.assert_allclose(shares.sort_values("subgroup")["estimate"], expected)

    used = {"subpopulations": settings.subpopulations.model_dump()}
    results = Results(lambda each: table(settings.output, each.name), table(settings.output, "metrics"), used)
    shown = section(results)
    assert (
        f"{disclosure.count(len(found))} people fall into {found['subpopulation'].nunique()} sub-populations"
        in shown.finding
    )
    assert "NFHS 2015-2016 female" in set(shown.parts[-1].rows["Sample"])


def test_the_authors_table_gives_the_same_groups_in_any_row_order(tmp_path):
    planted = published_copy(tmp_path / "a.csv")["group"]
    pd.read_csv(tmp_path / "a.csv").sample(frac=1, random_state=0).to_csv(tmp_path / "b.csv", index=False)
    found = [
        in_memory(tmp_path / f"{name}.csv", fit_rows=700)[0]["subpopulations"]
        .set_index("person_id")["subpopulation"]
        .sort_index()
        for name in "ab"
    ]
    pd.testing.assert_series_equal(*found)
    assert adjusted_rand_score(planted[found[0].index], found[0]) >= 0.8


def test_a_rare_level_reaches_neither_the_report_nor_the_log(tmp_path, caplog):
    caplog.set_level(logging.INFO, "diastrata")
    random, group = np.random.default_rng(0), np.arange(203) % 2
    people = pd.DataFrame({name: random.normal(10 + 4 * group).round(2) for name in ("a", "b", "c")})
    people = people.assign(hiv="negative", village=np.where(group, "North", "South"), twins=0)
    people.loc[0, ["hiv", "village", "twins"]] = "positive", "Tiny Hamlet", 1
    people.to_csv(tmp_path / "a.csv", index=False)
    tables, shown = in_memory(
        tmp_path / "a.csv", continuous=["a", "b", "c", "twins"], nominal=["hiv", "village"]
    )
    grids = [part for part in shown.parts if isinstance(part, Grid)]
    texts = [shown.finding, shown.methods, *(grid.caption + grid.rows.to_string() for grid in grids)]
    everything = "\n".join([*texts, caplog.text, *tables["subpopulation_profiles"]["summary"].dropna()])
    assert "(100 people)" in caplog.text
    assert not re.search(r"positive|hamlet|\b(203|202|101|102)\b", everything, re.IGNORECASE)
    everyone = grids[-1].rows.set_index(["Feature", "Level"])["All"]
    assert everyone["hiv"].to_dict() == {"negative": "200", "Other (rare levels)": "≤7"}
    assert everyone["twins"].to_dict() == {"0": "200", "Other (rare levels)": "≤7"}
    assert all(step in shown.methods for step in ("4 continuous", "2 nominal", "in 9 tables"))
    assert not any(step in shown.methods for step in ("Canberra", "sample", "Weighted"))


def test_no_error_quotes_a_cell(tmp_path):
    (tmp_path / "a.csv").write_text(SMALL)
    with pytest.raises(InputError) as error:
        read_features(tmp_path / "a.csv", Subpopulations(**TYPES | {"levels": {}}))
    assert "medium" not in str(error.value)


def test_the_papers_coding_of_nfhs_needs_no_spark():
    random = np.random.default_rng(1)
    people = pd.DataFrame({name: random.normal(130, 15, 400).round() for name in ("first_systolic", "bmi")})
    people = people.assign(
        survey="nfhs", cycle=["2015-2016", "2019-2021"] * 200, person_id=people.index.astype(str)
    )
    people = people.assign(diagnosed=True, hypertension=False, first_diastolic=80.0)
    people["on_pressure_medicine"] = random.choice([True, False, None], 400)
    settings = Subpopulations(
        continuous=["bmi"],
        ordinal=["hypertension"],
        rounds="earliest",
        complete_cases=True,
        authors_coding=True,
        method="map",
    )
    respondents = analysis.respondents(LocalRows.of(people, COHORT.types), settings)
    assigned, fitted = analysis.in_survey(respondents, settings, Context("subpopulations", seed=0))
    earliest = people.iloc[::2]
    high = (earliest["first_systolic"] >= 140) | earliest["on_pressure_medicine"].eq(True)
    known = high | earliest["on_pressure_medicine"].notna()
    assert set(assigned.table["person_id"].to_pylist()) == set(earliest.loc[known, "person_id"])
    assert fitted.profiles.query("level == 'yes'")["people"].max() == high.sum()


def test_weighted_shares_are_by_sex_and_a_small_one_is_withheld():
    random, number = np.random.default_rng(2), np.arange(360)
    group = np.where(number < 300, number % 2, number < 303)  # only three of the men are in the second
    people = pd.DataFrame({name: random.normal(30 + 5 * group) for name in ("age", "bmi", "haemoglobin")})
    people = people.assign(survey="nfhs", cycle="2015-2016", person_id=number.astype(str), diagnosed=True)
    people = people.assign(sex=np.where(number < 300, "female", "male"), interview_weight=1.0 + 2 * group)
    people = people.assign(stratum="1", psu=(number % 41).astype(str))
    settings = Subpopulations(continuous=["age", "bmi", "haemoglobin"], null_datasets=9)
    respondents, context = LocalRows.of(people, COHORT.types), Context("subpopulations", seed=0)
    assigned, fitted = analysis.in_survey(respondents, settings, context)
    tables = {
        each: pd.concat(parts)
        for each, parts in analysis.describe(fitted, assigned, respondents, context).items()
    }
    stored = {each: LocalRows.of(rows, each.types).table.to_pandas() for each, rows in tables.items()}
    used = {"subpopulations": settings.model_dump()}
    shown = section(Results(stored.get, stored[METRICS].assign(job="subpopulations"), used))
    second = shown.parts[-1].rows.set_index("Sample")["2"]
    assert second["NFHS 2015-2016 female"].startswith("75.0 (")
    assert second["NFHS 2015-2016 male"] == disclosure.WITHHELD
