"""The cohort's Methods, both ways: each step that touched someone is there, and no other."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from clinic import clinic
from matplotlib.text import Text

from diastrata import planning
from diastrata.report.results import Results
from diastrata.runtime.in_memory import InMemory
from diastrata.settings import Settings
from diastrata.sources.release import Accounted, Release
from diastrata.sources.table.own_cohort import ONE_ROW_EACH
from diastrata.studies.cohort import report
from diastrata.studies.cohort.job import ingest
from diastrata.studies.cohort.tables import PREPARATION
from diastrata.tables import METRICS

PLAIN = clinic(60)[["person_id", "sex", "age", "age_at_diagnosis", "bmi", "hba1c"]].assign(
    survey="own", cycle="clinic", has_diabetes=True
)
SOME = np.arange(60) < 12
# A phrase of the Methods, and the columns that call for it.
STEPS = {
    "pregnant women": {"pregnant": SOME},
    "GAD antibodies": {"gad_positive": SOME},
    "Impossible values of systolic pressure": {"systolic": np.where(SOME, 999, 120)},
    "BMI was computed from weight and height": {"bmi": np.nan, "weight": 90.0, "height": 170.0},
    "hours of fasting": {"glucose": 8.0, "fasting_hours": np.where(SOME, 2, 10)},
    "people who inject it": {"insulin": 80.0, "on_insulin": np.ones(60, bool)},
    "above the person's age": {"age_at_diagnosis": PLAIN["age_at_diagnosis"].mask(SOME, 110)},
    "this filled HbA1c in 10 people": {"hba1c": PLAIN["hba1c"].mask(SOME), "glucose": 8.0},
    "glucose with fasting C-peptide, by a polynomial": {"glucose": 8.0, "c_peptide": 1.0},
    "HOMA2 values in the source": {"homa2_b": 80.0, "homa2_ir": 2.0},
    "Codes for a missing value of waist": {"remarks": np.where(SOME, "missing code in waist", None)},
    "age was computed from dates": {"remarks": "age from dates"},
    "an impossible value of a variable that defines": {
        "fault": np.where(SOME, "impossible value of bmi", None)
    },
    "CKD-EPI": {"creatinine": 0.9},
    "bridging equations": {"survey": "nhanes", "cycle": "2013-2014", "alt": 20.0},
}


def tables_of(people, left_out=(), **prepare):
    settings = Settings(prepare={"compare_imputation": False, **prepare})
    release = Release(*people.loc[0, ["survey", "cycle"]], (), lambda _: Accounted(people, dict(left_out)))
    runs = []
    for job, step in {"ingest": partial(ingest.load, releases=[release]), "prepare": None}.items():
        runs.append(InMemory(settings, planning.record(job, settings, {}), runs))
        (step or planning.step(job, settings))(runs[-1])
    tables = {table: rows.to_pandas() for run in runs for table, rows in run.tables.items()}
    return tables, runs[-1].record.settings


def section(tables, used):
    return report.section(Results(tables.get, pd.DataFrame(columns=[*METRICS.types]), used))


def test_a_clean_table_is_said_to_have_had_nothing_done_to_it():
    made = section(*tables_of(PLAIN))
    assert made.methods == (
        "The data were one table of the study cohort. "
        "We studied people aged 18 or more whom the source lists as having diabetes."
    )
    assert not made.software


@pytest.mark.parametrize("phrase", STEPS)
def test_a_step_is_described_when_it_touched_someone_and_the_others_are_not(phrase):
    imputation = "boosted" if "filled" in phrase else "none"
    methods = section(*tables_of(PLAIN.assign(**STEPS[phrase]), imputation=imputation)).methods
    assert [step for step in STEPS if step in methods] == [phrase]


def test_a_step_that_is_turned_off_is_not_described():
    people = PLAIN.assign(**STEPS["bridging equations"], pregnant=SOME)
    methods = section(*tables_of(people, bridge_assays=False, exclude_pregnant=False)).methods
    assert "bridging" not in methods and "pregnant" not in methods


def test_only_a_surveys_diagnoses_are_called_self_reported():
    tested = PLAIN.assign(diagnosed=SOME, hba1c=7.0)
    own, survey = (
        section(*tables_of(tested.assign(survey=name, cycle="2017-2018"))).methods
        for name in ("own", "nhanes")
    )
    assert "a known diagnosis and HbA1c of 6.5% or more" in own
    assert "self-reported" in survey and "self-reported" not in own


def test_an_output_that_has_no_record_of_its_steps_says_so():
    tables, used = tables_of(PLAIN)
    del tables[PREPARATION]
    assert "rerun prepare" in section(tables, used).methods


def test_joined_visits_are_described():
    assert "first visit" in section(*tables_of(PLAIN, {ONE_ROW_EACH: 30})).methods


def test_the_flow_diagram_accounts_for_every_row_and_shows_no_small_count():
    people = PLAIN.assign(pregnant=np.arange(60) < 1, has_diabetes=np.arange(60) < 39)
    made = section(*tables_of(people, {"Not a total": 2}))
    drawn = " ".join(" ".join(text.get_text() for text in made.parts[0].draw().axes[0].findobj(Text)).split())
    assert drawn.startswith(
        "Rows in the source n = 60 Rows left out or joined: • A total (n ≤7) People in the study cohort n = 60 "
        "Excluded: • No diabetes (n = 20) • Pregnant (n ≤7) Eligible n = 40"
    )
    assert made.finding.startswith("In all, 40 of 60 people in the study cohort were eligible.")
