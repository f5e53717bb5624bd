"""The guarantees of a run, by causing each fault, on toy steps that stand in for `prepare` and `cluster`."""

import errno
import json
import socket
import subprocess
import sys

import pandas as pd
import pytest
from deltalake import DeltaTable
from toy_jobs import LATER, LEFT, RIGHT, Killed, seeds, write_both

from diastrata import files, pipeline
from diastrata.cli import main
from diastrata.errors import InputError, NotApplicable
from diastrata.runtime import delta_jars, failures, lock, stores, tracking
from diastrata.runtime.rows import LocalRows
from diastrata.settings import Settings
from diastrata.settings.loading import load
from diastrata.stats.resampling import Study, draws, evaluate


@pytest.mark.parametrize("kind", ["delta", "parquet"])
def test_a_driver_killed_while_publishing_is_finished_by_the_next_run_exactly_once(job, monkeypatch, kind):
    format = f"tables.format={kind}"
    output = job("prepare", write_both, format, "seed=1")
    publish = type(output.store).publish

    def dies(store, name, *rest):
        if name == RIGHT.name:
            raise Killed
        publish(store, name, *rest)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(type(output.store), "publish", dies)
        job("prepare", write_both, format, "seed=2")
    assert output.collect(RIGHT.name)["seed"].tolist() == [1]
    if kind == "delta":  # someone tidies up first
        files.remove(f"{output.folder}/tables/{LEFT.name}")
    job("cluster", lambda run: run.write(LATER, run.rows(RIGHT)), format)
    assert seeds(output) == [[2], [2]] and output.collect(LATER.name)["seed"].tolist() == [2]
    assert sorted(output.collect("metrics")["estimate"]) == [1, 2]
    if kind == "delta":
        assert "format 1" in next(iter(DeltaTable(f"{output.folder}/tables/later").history()))["userMetadata"]


@pytest.mark.parametrize(
    "fault", [InputError("bad file"), OSError(errno.ENOSPC, "No space left on device"), Killed()]
)
def test_a_job_that_ends_early_changes_no_data_table(job, fault):
    def fails(run):
        write_both(run)
        raise fault

    output = job("prepare", write_both, "seed=1")
    with pytest.raises(type(fault)):
        job("prepare", fails, "seed=2")
    assert seeds(output) == [[1], [1]] and output.collect("metrics")["estimate"].tolist() == [1]
    failed = output.collect("runs").query("status == 'failed'")["error"]
    assert failed.str.contains("bad file|disk is full").sum() == (not isinstance(fault, Killed))


def test_stale_tables_are_refused_and_an_identical_rerun_makes_none_stale(job):
    job("prepare", write_both, "seed=1")
    output = job("cluster", lambda run: run.write(LATER, run.rows(LEFT)))
    read = json.loads(output.collect("runs").set_index("job").at["cluster", "read"])
    assert read == {LEFT.name: output.ledger.version(LEFT.name)}
    job("prepare", write_both, "seed=1")
    job("validate", lambda run: run.rows(LATER))
    job("prepare", write_both, "seed=2")
    with pytest.raises(InputError, match=r"later is stale.*Rerun cluster"):
        job("validate", lambda run: run.rows(LATER))


def test_a_rerun_keeps_finished_batches_and_counts_failed_fits(job, tmp_path):
    def step(run, then_die):
        def fit(resample):
            with open(tmp_path / "fitted", "a") as file:
                file.write("x")
            return [{"value": 1 / resample.number}]

        evaluate([Study({}, draws(4, 0), fit, batch=2)], run.fan_out)
        if then_die:
            raise Killed

    with pytest.raises(Killed):
        job("prepare", lambda run: step(run, then_die=True))
    runs = job("prepare", lambda run: step(run, then_die=False)).collect("runs")
    assert (tmp_path / "fitted").read_text() == "xxxx"
    assert runs["failed_fits"].tolist() == [1] and "ZeroDivisionError" in runs["notes"][0][0]


def test_a_table_that_is_no_longer_made_is_emptied(job):
    job("prepare", write_both, "seed=1")
    assert seeds(job("prepare", lambda run: run.write(LEFT, pd.DataFrame({"seed": [2]})))) == [[2], []]


def test_a_job_that_the_data_no_longer_allows_is_skipped_and_its_tables_emptied(job):
    def impossible(run):
        write_both(run)
        raise NotApplicable("There is nobody.")

    job("prepare", write_both, "seed=1")
    output = job("prepare", impossible, "skip_impossible=true")
    assert seeds(output) == [[], []] and output.collect("metrics")["estimate"].tolist() == [1]
    assert sorted(output.collect("runs")["status"]) == ["skipped", "succeeded"]


def test_other_peoples_files_are_left_alone(job, tmp_path):
    for path in ("tables/left_hand/mine.parquet", "report.html"):
        files.write(f"{tmp_path}/theirs/{path}", b"mine")
    with pytest.raises(InputError, match="did not write"):
        job("prepare", write_both, folder="theirs")
    with pytest.raises(InputError, match="not written by Diastrata"):
        job("report", lambda run: run.save("report.html", b"ours", b"ours"), folder="theirs")
    with pytest.raises(SystemExit):
        main(["simulate", "--data", f"{tmp_path}/theirs"])
    assert (tmp_path / "theirs/tables/left_hand/mine.parquet").read_bytes() == b"mine"
    assert (tmp_path / "theirs/report.html").read_bytes() == b"mine"


def test_a_later_format_or_another_kind_of_table_is_refused(job, tmp_path):
    job("prepare", write_both, folder="out")
    with pytest.raises(InputError, match="keeps its tables as parquet"):
        job("prepare", write_both, "tables.format=delta", folder="out")
    ledger = tmp_path / "out/_diastrata/ledger.json"
    ledger.write_text(json.dumps(json.loads(ledger.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="later Diastrata"):
        job("prepare", write_both, folder="out")


def test_delta_spark_and_deltalake_take_turns_on_one_table(job, spark, monkeypatch):
    def read(name, **options):
        return spark.read.format("delta").options(**options).load(f"{output.folder}/tables/{name}")

    for seed, store in enumerate([stores.DeltaFolder, stores.DeltaOnDisk] * 2):
        with monkeypatch.context() as patch:
            patch.setattr(stores, "DeltaOnDisk", store)
            output = job("prepare", write_both, "tables.format=delta", f"seed={seed}", folder="a 100% out")
        assert seeds(output) == [[seed], [seed]]
    assert [read(LEFT.name, versionAsOf=version).first().seed for version in (1, 3)] == [1, 3]
    assert sorted(row.estimate for row in read("metrics").collect()) == [0, 1, 2, 3]
    assert read("runs").where("started > '2020-01-01'").count() == 4


def test_a_disk_without_hard_links_still_gets_delta_tables(job, monkeypatch):
    def refused(*_):
        raise PermissionError

    monkeypatch.setattr(stores.os, "link", refused)
    output = job("prepare", write_both, "tables.format=delta", "seed=4", folder="out")
    assert seeds(output) == [[4], [4]]
    assert "Spark" in next(iter(DeltaTable(f"{output.folder}/tables/{LEFT.name}").history()))["engineInfo"]


def test_rows_from_spark_memory_and_executors_make_one_table_whose_columns_allow_gaps(job, spark):
    def step(run):
        gap, task = pd.DataFrame({"seed": [None]}), lambda: iter([pd.DataFrame({"seed": [2]})])
        run.write(LEFT, spark.sql("select 1 as seed"), gap)
        run.write(RIGHT, task, task, task)

    output = job("prepare", step, "tables.format=delta")
    assert output.collect(LEFT.name)["seed"].fillna(0).tolist() == [1, 0]
    assert DeltaTable(f"{output.folder}/tables/{LEFT.name}").schema().fields[0].nullable
    assert len(DeltaTable(f"{output.folder}/tables/{RIGHT.name}").file_uris()) == 3  # a Spark task each


def test_rows_that_a_user_hid_with_deletion_vectors_stay_hidden(job, spark):
    def write_three(run):
        run.write(LEFT, pd.DataFrame({"seed": [1, 2, 3]}))

    output = job("prepare", write_three, "tables.format=delta", folder="out")
    table = f"delta.`{output.folder}/tables/{LEFT.name}`"
    spark.sql(f"alter table {table} set tblproperties ('delta.enableDeletionVectors' = true)")
    spark.sql(f"delete from {table} where seed = 2")
    assert sorted(output.collect(LEFT.name)["seed"]) == [1, 3]
    job("prepare", write_both, "tables.format=delta", "seed=7", folder="out")
    assert seeds(output) == [[7], [7]]


def test_tables_in_a_catalog(job, spark, tmp_path):
    spark.sql(f"create schema study location '{tmp_path}/warehouse'")
    job("prepare", write_both, "tables.format=delta", "tables.database=study", "seed=3")
    assert spark.table("study.left_hand").first().seed == 3
    assert not (tmp_path / "out put[1]/tables").exists()


def test_an_unreachable_tracking_server_is_one_line_and_changes_nothing(job, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    output = job("prepare", write_both, "seed=1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"MLflow store at http://127\.0\.0\.1") as caught:
            job(
                "prepare",
                write_both,
                "seed=2",
                f"tracking.uri=http://me:secret@127.0.0.1:{closed.getsockname()[1]}",
            )
    assert "secret" not in str(caught.value) and seeds(output) == [[1], [1]]


def test_a_second_run_is_refused_until_the_first_is_killed(tmp_path):
    holds = f"from diastrata.runtime.lock import *\nwith exclusive({str(tmp_path)!r}, 0): print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", holds], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as first:
        first.stdout.readline()
        with pytest.raises(InputError, match="Another run"), lock.exclusive(str(tmp_path), 0):
            pass
        first.kill()
        with lock.exclusive(str(tmp_path), 0.1):
            assert first.wait() == -9


def test_a_lease_in_object_storage_excludes_others_until_it_expires(monkeypatch):
    monkeypatch.setattr(lock, "SETTLING", 0)
    with lock.exclusive("memory://out", 0), pytest.raises(InputError), lock.exclusive("memory://out", 0):
        pass
    files.write("memory://out/lock", b"someone 0")
    with lock.exclusive("memory://out", 0) as still_ours:
        assert still_ours()
        files.write("memory://out/lock", b"usurper 0")
        assert not still_ours()
    assert files.read("memory://out/lock") == b"usurper 0"


def test_remote_paths(monkeypatch):
    monkeypatch.setenv(files.DATABRICKS, "17.3")
    assert not files.is_local("hdfs:/study") and not files.is_local("dbfs:/mnt/study")
    files.write("memory://bucket/raw/a/DEMO.xpt", b"x")
    assert files.find("memory://bucket/raw/") == ["memory://bucket/raw/a/DEMO.xpt"]
    assert files.for_spark("s3a://bucket/out") == "s3a://bucket/out"
    assert files.absolute("dbfs:/Volumes/a/b/c/") == files.for_spark("/Volumes/a/b/c") == "/Volumes/a/b/c"
    with pytest.raises(InputError, match=r"needs --set tracking\.uri"):
        pipeline.execute("prepare", load(output="memory://bucket/out"))


def test_without_deltas_jars_the_error_gives_both_ways_out(tmp_path):
    with pytest.raises(InputError, match=r"spark\.jars=FOLDER.*tables\.format=parquet"):
        delta_jars.find(str(tmp_path))


def test_a_heap_that_is_too_small_names_its_setting():
    said = "Job aborted: org.apache.spark.memory.SparkOutOfMemoryError: There is not enough memory"
    assert "spark.driver_memory" in failures.cause(RuntimeError(said))


@pytest.mark.parametrize(("limit", "on_the_driver"), [(0, False), (3, False), (4, True)])
def test_only_a_table_under_the_limit_comes_to_the_driver(job, limit, on_the_driver):
    job("prepare", lambda run: run.write(LEFT, pd.DataFrame({"seed": [1, 2, 3]})))
    seen = []
    job("cluster", lambda run: seen.append(run.rows(LEFT)), f"spark.driver_rows={limit}")
    assert isinstance(seen[0], LocalRows) == on_the_driver
    assert sorted(seen[0].totals(["seed"])["seed"]) == [1, 2, 3]


def test_a_new_store_holds_nothing_of_the_folder_in_which_the_first_was_made(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CACHE", tmp_path / "cache")
    for study in ("first_study", "second_study"):
        (tmp_path / study).mkdir()
        monkeypatch.chdir(tmp_path / study)
        tracking.create_store(settings := Settings(output="output"))
        assert tracking.start(settings, "ingest")
    assert b"first_study" not in (tmp_path / "second_study/output/mlflow.db").read_bytes()
