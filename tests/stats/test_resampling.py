import logging

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from pyspark import TaskContext

from diastrata.runtime.fan_out import fan_out
from diastrata.runtime.in_memory import InMemory
from diastrata.runtime.ledger import Record
from diastrata.runtime.settings import Common
from diastrata.stats import metrics
from diastrata.stats.resampling import Study, bootstrap, cross_validation, evaluate


@given(st.integers(2, 200), st.integers(0, 2**31 - 1))
def test_a_bootstrap_depends_only_on_seed_and_number(rows, seed):
    one, other = bootstrap(rows, 5, seed)[3], bootstrap(rows, 50, seed)[3]
    assert one.seed == other.seed and (one.counts == other.counts).all()
    assert len(one.train) == rows and sorted({*one.train, *one.test}) == list(range(rows))
    assert not set(one.train) & set(one.test)


@given(st.lists(st.integers(0, 3), min_size=20, max_size=120), st.integers(2, 10))
def test_folds_cover_everyone_once_and_share_each_class_evenly(labels, k):
    labels = np.array(labels)
    tests = [fold.test for fold in cross_validation(labels, k, seed=1)]
    assert sorted(np.concatenate(tests)) == list(range(len(labels)))
    assert np.ptp([np.bincount(labels[test], minlength=4) for test in tests], axis=0).max() <= 1


def test_a_group_never_straddles_folds():
    groups = np.arange(90) // 3
    for fold in cross_validation(groups % 2, 5, seed=0, repeats=2, groups=groups):
        assert not set(groups[fold.train]) & set(groups[fold.test])


def means(batch):
    values = np.arange(40.0)

    def fit(resample):
        if resample.number == 4:
            raise ValueError("a patient's value: 123")
        return [{"mean": values[resample.train].mean()}]

    return [Study({"name": "mean"}, bootstrap(40, 12, 7), fit, batch)]


def test_batching_changes_nothing_and_a_failed_fit_keeps_its_cause_but_no_values():
    rows = evaluate(means(batch=1))
    pd.testing.assert_frame_equal(rows, evaluate(means(batch=5)))
    assert rows["error"].dropna().to_dict() == {4: "ValueError in fit: a patient's value: ..."}


def test_spark_gives_the_serial_result_and_keeps_finished_batches(spark, tmp_path):
    rows = evaluate(means(batch=2), lambda tasks: fan_out(spark, tasks, str(tmp_path), wave=4))
    pd.testing.assert_frame_equal(rows, evaluate(means(batch=2)))
    (tmp_path / "5").unlink()
    again = fan_out(spark, [lambda: pd.DataFrame({"redone": [True]})] * 6, str(tmp_path), wave=4)
    assert ["redone" in batch for batch in again] == [False] * 5 + [True]


def test_each_batch_is_a_task_of_its_own_with_adaptive_execution_on(spark, tmp_path):
    assert spark.conf.get("spark.sql.adaptive.enabled") == "true"
    tasks = [lambda: pd.DataFrame({"task": [TaskContext.get().taskAttemptId()]})] * 7
    assert pd.concat(fan_out(spark, tasks, str(tmp_path), wave=16))["task"].nunique() == 7


def test_a_killed_worker_costs_a_retry_and_no_result(spark, tmp_path):
    def dies_once():
        import os

        if TaskContext.get().attemptNumber() == 0:
            os.kill(os.getpid(), 9)
        return pd.DataFrame({"attempt": [TaskContext.get().attemptNumber()]})

    assert fan_out(spark, [dies_once], str(tmp_path), wave=4)[0]["attempt"].item() == 1


def test_failed_fits_are_told_with_their_cause_and_on_request_their_traceback(caplog):
    def noted(tracebacks):
        record = Record(run_id="", job="test", code="", settings={}, inputs={})
        run = InMemory(Common(tracebacks=tracebacks), record)
        with caplog.at_level(logging.INFO, "diastrata"), parallel_config("sequential"):
            evaluate(means(batch=5), run.fan_out)
        return record

    record = noted(tracebacks=False)
    assert record.failed_fits == 1 and "ValueError in fit: a patient's value" in record.notes[0]
    assert "tracebacks=true" in caplog.text and "test_resampling.py" not in caplog.text
    noted(tracebacks=True)
    assert "test_resampling.py" in caplog.text


def test_an_interval_is_kept_to_its_metrics_range_and_not_to_the_values_seen():
    values = np.array([0, 0, 0.01, 0.05, 0])
    assert metrics.estimate(values, "accuracy_over_rf15", "folds", 5)["lower"] == pytest.approx(
        -0.028, abs=5e-4
    )
    assert metrics.estimate(values, "sensitivity", "folds", 5)["lower"] == 0
    assert metrics.estimate(1 - values, "log_loss", "folds", 5)["upper"] > 1
    assert metrics.estimate(1 - values, "auroc", "folds", 5)["upper"] == 1


def test_of_resamples_that_are_fitted_together_only_the_one_at_fault_fails():
    def fit(resamples):
        for resample in resamples:
            yield {"resample": resample.number, "value": 1 / (resample.number - 5)}

    rows = evaluate([Study({}, bootstrap(10, 12, seed=0), fit, batch=8, together=True)])
    assert list(rows["resample"]) == list(range(12)) and list(rows["error"].dropna().index) == [5]
    assert rows["value"][7] == 0.5
