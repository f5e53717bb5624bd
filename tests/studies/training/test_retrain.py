"""One clinic's life with `retrain`."""

import logging
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from diastrata import pipeline
from diastrata.errors import InputError
from diastrata.runtime import registry
from diastrata.runtime.output import Output
from diastrata.settings.loading import load
from diastrata.sources.surveys.simulate.people import draw
from diastrata.studies.training.job import lineage
from diastrata.studies.training.settings import Train

HEADERS = {"glucose": "glucose (mmol/L)", "insulin": "insulin (pmol/L)", "hba1c": "hba1c (%)"}


@pytest.fixture
def clinic(spark, tmp_path_factory, tracking_uri):
    folder = tmp_path_factory.mktemp("clinic")
    chosen = ["tables.format=parquet", f"tracking.uri={tracking_uri}", "train.model_name=retrained"]
    chosen += ["train.models=[integrated]", "train.map_people=0", "train.folds=2", "train.trees=10"]
    chosen += ["prepare.imputation=none", "cluster.labellings.c_peptide=null", "cluster.null_datasets=1"]

    def job(name, batch=None, spoil=lambda people: people):
        flags = {"output": str(folder / "output")}
        if batch:
            people = draw(9000, np.random.default_rng(batch)).dropna(subset=["planted", "glucose"])
            people = people[["sex", "age", "age_at_diagnosis", "bmi", *HEADERS]].round(2)
            flags["input"] = str(folder / f"batch {batch}.csv")
            spoil(people).rename(columns=HEADERS).set_axis(f"{batch}-" + people.index.astype(str)).to_csv(
                flags["input"], index_label="id"
            )
        settings = load(["quick"], chosen, **flags)
        pipeline.execute(name, settings)
        return registry.aliased(settings, "retrained"), Output(settings)

    return job


@pytest.fixture
def caplog(caplog, monkeypatch):
    """Listens on our own logger, since MLflow 3.0 replaces the root logger's handlers."""
    monkeypatch.setattr(logging.getLogger("diastrata"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("diastrata"), "propagate", False)
    return caplog


def test_a_clinics_life(clinic, caplog):
    the_first_run_makes_a_champion_and_the_same_again_does_nothing(clinic, caplog)
    a_batch_with_a_shuffled_column_moves_nothing(clinic)
    a_good_batch_is_added_without_the_bad_one_and_its_challenger_wins(clinic, caplog)
    the_demo_leaves_real_results_alone(clinic)
    rollback_goes_to_the_last_champion_and_stays_there(clinic)
    training_on_corrected_data_replaces_the_champion_and_on_added_data_does_not(clinic, caplog)


def the_first_run_makes_a_champion_and_the_same_again_does_nothing(clinic, caplog):
    champion, output = clinic("retrain", 1)
    runs = len(output.collect("runs"))
    with caplog.at_level(logging.INFO, "diastrata"):
        assert clinic("retrain", 1)[0] == clinic("retrain")[0] == champion == "1"
    assert caplog.text.count("Nothing to do") == 2 and len(output.collect("runs")) == runs
    assert output.last_run("retrain").outcome == "promoted"


def a_batch_with_a_shuffled_column_moves_nothing(clinic):
    champion, output = clinic(
        "retrain", 2, lambda people: people.assign(hba1c=people["hba1c"].to_numpy()[::-1])
    )
    assert champion == "1" and output.last_command()["outcome"] == "refused"
    assert "hba1c with glucose" in set(output.collect("drift").query("passed == False")["variable"])


def a_good_batch_is_added_without_the_bad_one_and_its_challenger_wins(clinic, caplog):
    with caplog.at_level(logging.INFO, "diastrata"):
        champion, output = clinic("retrain", 3)
    assert "reading own batch 3\n" in caplog.text
    assert set(output.collect("participants")["cycle"]) == {"batch 1", "batch 3"}
    assert champion == "3" and output.collect("gates")["passed"].all()
    made = registry.load(output.settings, "retrained").provenance
    assert made["data"]["cohort"] == output.ledger.version("cohort") and made["seed"] == output.settings.seed
    clinic("report")
    with open(f"{output.folder}/report.html", encoding="utf-8") as report:
        assert "Version 3 passed every gate" in report.read()


def the_demo_leaves_real_results_alone(clinic):
    with pytest.raises(InputError, match="holds results on real data"):
        clinic("demo")


def test_a_champion_of_simulated_people_is_no_rival_to_a_model_of_real_ones(monkeypatch):
    monkeypatch.setattr(registry, "champion", lambda *_: SimpleNamespace(provenance={"simulated": True}))
    for data_is_simulated in (True, False):
        run = SimpleNamespace(
            settings=None, collect=lambda _, s=data_is_simulated: pd.DataFrame({"simulated": [s]})
        )
        assert bool(lineage.champion_to_beat(run, Train())) == data_is_simulated


def rollback_goes_to_the_last_champion_and_stays_there(clinic):
    assert clinic("rollback")[0] == clinic("retrain")[0] == "1"
    with pytest.raises(InputError, match="first champion"):
        clinic("rollback")


def training_on_corrected_data_replaces_the_champion_and_on_added_data_does_not(clinic, caplog):
    champion, output = clinic("train")
    registry.load(output.settings, "retrained")
    assert champion == "1" and "Version 1 of retrained was not fitted on the cohort" in caplog.text
    clinic("ingest", 1, lambda people: people.assign(bmi=people["bmi"] + 1))
    clinic("prepare")
    clinic("cluster")
    assert clinic("train")[0] == "5"
    assert clinic("rollback")[0] == "1"
