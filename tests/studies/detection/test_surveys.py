import json
import re

import numpy as np
import pandas as pd
import pytest
from planted_risk import cohort, survey

from diastrata.arrow import in_arrow
from diastrata.report.results import Results
from diastrata.runtime.context import Context
from diastrata.scoring.model import Loaded, pack, unpack
from diastrata.scoring.scorer import Scorer
from diastrata.stats import metrics
from diastrata.studies.detection import ada, datasets, features, population
from diastrata.studies.detection.analysis.detect import detect
from diastrata.studies.detection.analysis.evaluate import evaluate
from diastrata.studies.detection.report import sections
from diastrata.studies.detection.settings import Detect, Evaluate
from diastrata.studies.detection.tables import DETECT_RESULTS, DETECT_SUBGROUPS, EVALUATE_RESULTS
from diastrata.tables import METRICS

QUICK = Detect(selection_repeats=2, selection_folds=3, l1_ratios=[1], exact_svm_rows=0, fourier_features=50)
CONTEXT = Context("detect", 0)


@pytest.fixture(scope="module")
def detected():
    (people,) = datasets.of_surveys(
        cohort(survey(6000)[0]), ["nhanes"], "undiagnosed/questions", QUICK, CONTEXT
    )
    tables, (challenger,) = detect([(people, "questions")], QUICK, CONTEXT)
    model = unpack(json.loads(json.dumps(pack(challenger.model))))
    return tables, Loaded(model, challenger.name, "1", {})


def section_of(job, tables, settings):
    stored = {
        table: in_arrow(parts[0].reset_index(drop=True), table.types).to_pandas()
        for table, parts in tables.items()
    }
    results = Results(stored.get, stored[METRICS].assign(job=job), {job: settings.model_dump()})
    return next(section for section in sections(results) if section)


def test_everyone_is_judged_by_the_same_tests_and_only_on_measured_values():
    people = pd.DataFrame(
        [
            ("control", False, None, None, 5.0, 5.0, []),
            ("by glucose", False, "glucose", None, 5.0, 7.0, ["waist"]),
            ("by the tolerance test alone", False, "ogtt_glucose", None, 5.0, 5.0, []),
            ("by it and by glucose", False, "ogtt_glucose", None, 5.0, 9.0, []),
            ("not fasting", False, "hba1c", None, 7.0, None, []),
            ("diagnosed", True, "diagnosis", None, 5.0, 5.0, []),
            ("pregnant", False, None, True, 5.0, 5.0, []),
            ("not tested", False, None, None, 5.0, 5.0, ["hba1c"]),
            ("not weighed", False, None, None, 5.0, 5.0, ["bmi"]),
        ],
        columns=["person_id", "diagnosed", "diabetes_by", "pregnant", "hba1c", "glucose", "imputed"],
    ).assign(
        survey="nhanes", cycle="1", bmi=25.0, waist=90.0, has_diabetes=lambda p: p["diabetes_by"].notna()
    )

    def screened(people, target, tests):
        rows = population.screened(cohort(people), target, tests, ["waist"])
        return rows.table.to_pandas().set_index("person_id")

    tests = population.reference_standard(cohort(people))
    assert tests == ("hba1c", "glucose")
    found = screened(people, "undiagnosed", tests)
    assert found["has_diabetes"].to_dict() == {
        "control": False,
        "by glucose": True,
        "by the tolerance test alone": False,
        "by it and by glucose": True,
    }
    assert found["waist"].isna().tolist() == [False, True, False, False]
    assert screened(people, "diabetes", tests).loc["diagnosed", "has_diabetes"]
    in_a_clinic = screened(people.assign(survey="own", diagnosed=None), "diabetes", ())
    assert in_a_clinic["has_diabetes"].all()


def test_probabilities_are_calibrated_to_the_reference_standard_and_not_to_the_tests_done(detected):
    people, risk = survey(8000, seed=1)
    model = detected[1].model
    p = model.predict(people.reindex(columns=model.inputs))["p_diabetes"]
    assert people["has_diabetes"].mean() < 0.8 * risk.mean()
    assert p.mean() == pytest.approx(risk.mean(), rel=0.1)


def test_someone_with_only_sex_age_and_body_measures_is_scored_by_a_model_fitted_on_those(detected):
    people, risk = survey(4000, seed=2)
    cells = people[["sex", "age", "bmi", "waist"]].set_axis(["Sex", "Age", "BMI", "Waist (cm)"], axis=1)
    for columns, feature_set in [(cells.columns, "body_measures"), (cells.columns[:3], "age_sex_bmi")]:
        scored = Scorer.for_table(detected[1], cells[columns])(cells[columns])
        assert (scored["feature_set"] == feature_set).mean() > 0.99
        assert scored["p_diabetes"].mean() == pytest.approx(risk.mean(), rel=0.1)
    gaps = cells.head(3).assign(BMI=[30, None, 30], Age=[60, 60, 15]).drop(columns="Waist (cm)")
    reasons = Scorer.for_table(detected[1], gaps)(gaps)["reason"]
    assert reasons[0] is None
    assert re.match("too little known: needs .*(bmi|waist)", reasons[1])
    assert reasons[2] == "under 20, the youngest age that the model has seen"


def test_subgroups_add_up_and_show_what_the_overall_sensitivity_hides(detected):
    vote = (
        detected[0][DETECT_RESULTS][0]
        .query("model == 'vote' and features == 'questions'")
        .set_index("validation")
    )
    groups = detected[0][DETECT_SUBGROUPS][0].query(
        "features == 'questions' and validation == 'later_cycles'"
    )
    totals = groups.groupby("variable")[list(metrics.CELLS)].sum()
    assert set(totals.index) == {"age", "sex", "bmi", "ethnicity", "cycle"}
    assert (totals == vote.loc["later_cycles", list(metrics.CELLS)]).all(axis=None)
    sensitivity = groups.set_index("subgroup")["sensitivity"]
    assert sensitivity["under 45"] < 0.7 < 0.85 < sensitivity["65 and over"]


def test_the_report_says_what_was_done_and_nothing_else(detected):
    section = section_of("detect", detected[0], QUICK)
    assert "The whole ADA risk score" in section.finding
    assert "Without ethnicity" in section.finding
    for done in ("at most 3 random controls", "fasting glucose of 7.0", "later cycles", "The LASSO"):
        assert done in section.methods
    for not_done in ("all controls", "equal numbers", "least-squares", "were left out", "corrected for"):
        assert not_done not in section.methods


def test_a_registered_model_is_validated_on_a_table_in_other_units(detected, tmp_path):
    people, risk = survey(1500, seed=3)
    ill = np.random.default_rng(0).random(len(risk)) < risk
    table = {
        "Sex": people["sex"],
        "Age": people["age"],
        "BMI": people["bmi"],
        "Waist (in)": people["waist"] / 2.54,
    }
    pd.DataFrame(table | {"Found": np.where(ill, "yes", "no")}).to_csv(tmp_path / "town.csv", index=False)
    tables = evaluate(detected[1], str(tmp_path / "town.csv"), "Found", None, Evaluate(), CONTEXT)
    model = detected[1].model
    p = model.predict(people[["sex", "age", "bmi", "waist"]].reindex(columns=model.inputs))[
        "p_diabetes"
    ].dropna()
    estimates = tables[METRICS][0].query("model == 'vote'").set_index("metric")["estimate"]
    assert estimates["auroc"] == pytest.approx(metrics.auroc(ill[p.index], p.to_numpy()), abs=1e-3)
    assert estimates["observed_over_expected"] == pytest.approx(1, abs=0.15)
    assert tables[EVALUATE_RESULTS][0]["features"].iloc[0] == "body_measures"
    assert "with 3 of its 7 items" in section_of("evaluate", tables, Evaluate()).finding


def test_the_ada_score():
    people = pd.DataFrame(
        [
            [39, "female", 24.9, 0, 0, 1, 0, 0],
            [39, "female", 23.0, 0, 0, None, 1, 1],
            [40, "male", 25.0, None, 0, 0, None, 0],
            [59, "female", 39.9, 1, 0, 1, 0, None],
            [60, "male", 40.0, 1, 1, 0, None, 0],
        ],
        columns=[*features.ADA_ITEMS, "asian"],
    )
    assert ada.points(people).tolist() == [0, 2, 4, 5, 10]


def test_the_ada_score_is_only_of_cycles_that_asked_all_its_items_or_else_names_those_missing():
    people = survey(400)[0]
    whole = ada.scores(people)
    assert whole.missing_items == []
    assert np.isnan(whole.points).tolist() == people["cycle"].eq("2005-2006").tolist()
    early = ada.scores(people[people["cycle"] == "2005-2006"])
    assert early.missing_items == ["physically_active", "gestational_diabetes"]
    assert ada.scores(people.drop(columns="bmi")) is None


def test_the_papers_features_are_derived_and_corrected_only_in_the_treated():
    people = pd.DataFrame(1.0, range(2), list(dict.fromkeys(features.sources(features.PAPER))))
    people = people.assign(
        waist=90, hip=100, systolic=130, ldl=2.1, on_lipid_medicine=[1, None], on_pressure_medicine=[0, 1]
    )
    derived = features.with_derived(people, features.PAPER)[list(features.PAPER)]
    assert derived.shape[1] == 22
    np.testing.assert_allclose(
        derived[["waist_hip_ratio", "ldl_corrected", "systolic_corrected"]], [[0.9, 3, 130], [0.9, 2.1, 145]]
    )
