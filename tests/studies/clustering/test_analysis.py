"""`cluster`, then `validate` and `train` on what it made, in memory."""

import re

import numpy as np
import pandas as pd
import pytest
from clinic import clinic
from figures import drawn

from diastrata import assign_subtypes, planning
from diastrata.clinical.subtypes import FIVE, SUBTYPES
from diastrata.errors import InputError, NotApplicable
from diastrata.report.parts import Grid
from diastrata.report.results import Results
from diastrata.runtime.in_memory import InMemory
from diastrata.scoring.centroids import ANDIS
from diastrata.settings.loading import from_python
from diastrata.sources.table import own_cohort
from diastrata.stats.resampling import serial
from diastrata.studies.clustering import report
from diastrata.studies.cohort.job import ingest
from diastrata.studies.training.job import train
from diastrata.studies.validation import report as validation_report
from diastrata.tables import METRICS

FEW = {
    "prepare.imputation": "none",
    "cluster.stability_resamples": 3,
    "cluster.null_datasets": 1,
    "cluster.strategies": False,
    "validate.bootstraps": 2,
    "validate.folds": 2,
    "validate.schemes": ["S1"],
    "train.models": ["integrated"],
}
PEOPLE = clinic(300)


class Serial(InMemory):
    def _compute(self, tasks):
        return serial(tasks)


class Study:
    """A table taken as far as `cluster`."""

    def __init__(self, people, **changes):
        self.settings, self.runs = from_python(["quick"], FEW | changes), []
        self.run("ingest", lambda run: ingest.load(run, releases=[own_cohort.release(people, None)]))
        self.run("prepare")
        self.run("cluster")

    def run(self, job, step=None):
        run = Serial(self.settings, planning.record(job, self.settings, {}), self.runs)
        self.runs.append(run)
        return (step or planning.step(job, self.settings))(run)

    def learnt(self):
        return list(self.run("train", lambda run: train.read_labellings(run, self.settings.train)))

    def table(self, name):
        parts = [
            rows.to_pandas() for run in self.runs for table, rows in run.tables.items() if table.name == name
        ]
        return pd.concat(parts, ignore_index=True) if parts else None

    def subtypes(self, labelling):
        return self.table("subtypes").query("labelling == @labelling").set_index("person_id")["subtype"]

    @property
    def results(self):
        used = self.settings.model_dump(by_alias=True)
        return Results(lambda table: self.table(table.name), self.table(METRICS.name), used)


@pytest.fixture(scope="module")
def study():
    values = PEOPLE.drop(columns="person_id")
    return Study(values.mask(np.random.default_rng(0).random(values.shape) < 0.05).join(PEOPLE["person_id"]))


def test_andis_is_scores_likeliest_subtype_whatever_is_missing_or_imputed():
    values = PEOPLE.drop(columns="person_id")
    people = values.mask(np.random.default_rng(1).random(values.shape) < 0.25).join(PEOPLE["person_id"])
    expected = assign_subtypes(people).set_index("person_id")["likeliest_subtype"].dropna()
    found = Study(people, **{"prepare.imputation": "boosted", "prepare.compare_imputation": False}).subtypes(
        "andis"
    )
    assert found.to_dict() == expected.to_dict() and 250 < len(found) < 300


def test_rescaled_is_the_nearest_andis_centroid_on_z_scores_within_sex(study):
    hormone = study.table("centroids").query("labelling == 'rescaled'")["hormone"].iloc[0]
    indices = ["homa2_b", "homa2_ir"] if hormone == "insulin" else ["homa2_b_c_peptide", "homa2_ir_c_peptide"]
    people = study.table("cohort").set_index("person_id")[["sex", *FIVE[:3], *indices]].dropna()
    five = people.drop(columns="sex").clip(upper=[np.inf, np.inf, np.inf, 300, 10], axis=1)
    z = five.groupby(people["sex"]).transform(lambda values: (values - values.mean()) / values.std(ddof=0))
    distances = np.linalg.norm(
        z.to_numpy()[:, None] - ANDIS.centroids[(people["sex"] == "male").astype(int)], axis=2
    )
    assert study.subtypes("rescaled").to_dict() == dict(
        zip(z.index, np.array(SUBTYPES)[distances.argmin(axis=1)], strict=True)
    )


def test_the_section_opens_with_the_cross_table_and_says_what_was_not_reproduced(study):
    subtypes, stability, _ = drawn(report.sections(study.results))
    both = pd.concat({name: study.subtypes(name) for name in ("andis", "rescaled")}, axis=1).dropna()
    assert f"{(both['andis'] == both['rescaled']).mean():.0%} with rescaled ANDIS" in subtypes.finding
    assert isinstance(subtypes.parts[0], Grid) and "κ" in subtypes.parts[0].rows
    assert any("did not reproduce MOD" in part for part in subtypes.parts if isinstance(part, str))
    assert stability.parts[0].rows["In cluster-free data"].str.match(r"\d").all()
    assert not re.search(r"[a-z]_[a-z]", subtypes.finding + subtypes.methods + stability.finding)


def test_train_learns_the_rescaled_centroids_unless_k_means_reproduces_all_four(study):
    assert study.learnt() == ["rescaled"]
    random = np.random.default_rng(0)
    onset, bmi, hba1c, glucose, c_peptide = np.repeat(
        [[56, 29, 11.5, 13, 0.6], [65, 33, 6.8, 6.8, 2.4], [45, 39, 7.2, 8, 1.1], [70, 26, 6.6, 7.2, 0.8]],
        40,
        axis=0,
    ).T * random.lognormal(0, 0.04, (5, 160))
    planted = {"age": onset + 1, "age_at_diagnosis": onset, "bmi": bmi, "hba1c": hba1c, "glucose": glucose}
    people = pd.DataFrame(planted | {"C-peptide (nmol/L)": c_peptide, "sex": ["female", "male"] * 80})
    assert Study(people).learnt() == ["c_peptide"]


def test_without_a_hormone_there_is_andis_alone_and_the_methods_claim_no_more():
    study = Study(PEOPLE.drop(columns=["insulin", "c_peptide"]))
    assert set(study.table("subtypes")["labelling"]) == {"andis"} and len(study.subtypes("andis")) == len(
        PEOPLE
    )
    subtypes, *others = drawn(report.sections(study.results))
    assert not any(others) and "k-means" not in subtypes.methods and "κ" not in subtypes.methods
    with pytest.raises(NotApplicable, match="all five variables"):
        study.learnt()


def test_k_and_the_variables_are_settings_and_validate_takes_any_names():
    study = Study(
        PEOPLE.drop(columns="insulin"), **{"cluster.k": 5, "cluster.variables": ["hdl", "bmi", "hba1c"]}
    )
    names = set(study.subtypes("kmeans"))
    assert len(names) == 5 and names & {"high HDL cholesterol", "low HDL cholesterol"}
    assert set(study.table("centroids").query("labelling == 'kmeans'")["variable"]) == {"hdl", "bmi", "hba1c"}
    study.run("validate")
    assert all(set(classes) == names for classes in study.table("validation_summary")["classes"])
    assert "k = 5" in report.sections(study.results)[0].methods
    assert "k-means labelling" in validation_report.sections(study.results)[0].finding


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"cluster.variables": ["bmi", "sex"]}, "sex is not a numeric variable"),
        ({"cluster.variables": ["bmi", "bmi"]}, "two or more"),
        ({"cluster.labellings.andis": {"hormone": "insulin"}}, "built in"),
        ({"cluster.k": 3, "cluster.labellings.insulin.force_names": True}, "needs k = 4"),
    ],
)
def test_a_labelling_that_cannot_be_made_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        from_python([], changes)
