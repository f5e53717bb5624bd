"""Real processes: a standalone cluster, Spark Connect, a killed driver, and installs. `./test.sh -m platform`"""

import json
import os
import shutil
import signal
import subprocess
import sys
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from clinic_jobs import ROOT, SCRIPT, configured, only_error, state, write_batch
from deltalake import DeltaTable
from servers import HOST, SPARK, connect_server, free_port, started, until
from test_demo import assert_whole_demo

from diastrata.runtime import delta_jars, registry
from diastrata.settings import Settings

pytestmark = pytest.mark.platform

SMALL = [
    "--config=quick",
    "--set=simulate.surveys=[nhanes]",
    "--set=simulate.size=0.05",
    "--set=spark.wave=4",
]
SMALL += [
    "--set=validate.schemes=[S2]",
    "--set=validate.bootstraps=2000",
    "--set=cluster.labellings.c_peptide=null",
]
SMALL += ["--set=train.models=[integrated]", "--set=compare.classifiers=[glm,nb]"]


def results(output):
    tables = {}
    for name in ("cohort", "subtypes", "metrics"):
        rows = (
            DeltaTable(output / "tables" / name)
            .to_pyarrow_dataset()
            .to_table()
            .to_pandas()
            .drop(columns="run_id", errors="ignore")
        )
        keys = [key for key in rows.select_dtypes(object) if rows[key].map(pd.api.types.is_scalar).all()]
        tables[name] = rows.sort_values(keys, ignore_index=True)
    return tables


def assert_same(one, other):
    for (name, first), second in zip(results(one).items(), results(other).values(), strict=True):
        pd.testing.assert_frame_equal(first, second, obj=name, rtol=1e-9)


def batches(output):
    return list(output.glob("_diastrata/batches/validate/*/[0-9]*"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Simulated files in data/, and their results on one core in local/."""
    folder = tmp_path_factory.mktemp("platforms")
    subprocess.check_call([SCRIPT, "simulate", "--data", folder / "data", *SMALL])
    subprocess.check_call([*run(folder, "local"), "--", "--master", "local[1]"])
    return folder


def run(folder, output):
    return [SCRIPT, "run", "--data", folder / "data", "--output", folder / output, *SMALL]


def test_two_cores_and_a_driver_killed_twice_give_the_results_of_one_core(folder):
    output, command = folder / "killed", [*run(folder, "killed"), "--", "--master", "local[2]"]
    ledger = output / "_diastrata/ledger.json"

    def publishing_clusters():
        saved = json.loads(ledger.read_text()) if ledger.exists() else {}
        return "subtypes" in (saved.get("pending") or {}).get("tables", ())

    for moment in (publishing_clusters, lambda: len(batches(output)) >= 4):
        with started(*command) as driver:
            until(moment)
            os.killpg(driver.pid, signal.SIGSTOP)
            assert moment()
            refused = subprocess.run(
                [sys.executable, "-m", "diastrata", "report", "--output", output], capture_output=True
            )
            assert b"Another run is using this output" in refused.stderr
        assert len(DeltaTable(output / "tables/cohort").to_pyarrow_dataset().to_table().to_pandas())
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "cluster: up to date" in said and "batches were already finished" in said
    assert_same(folder / "local", output)


@pytest.mark.parametrize(
    ("number", "send"), [(signal.SIGTERM, os.kill), (signal.SIGTERM, os.killpg), (signal.SIGINT, os.killpg)]
)
def test_a_signal_in_mid_job_is_one_line_and_marks_the_run(tmp_path, number, send):
    options = [*configured(tmp_path), "--input", write_batch(tmp_path / "clinic.csv"), "--output", tmp_path]
    with started(
        SCRIPT, "run", *options, "--set=cluster.stability_resamples=5000", output=subprocess.PIPE
    ) as driver:
        until(
            lambda: list(tmp_path.glob("_diastrata/batches/cluster/*/*")) or driver.poll() is not None,
            pause=0.2,
        )
        send(driver.pid, number)
        printed = driver.communicate(timeout=60)[0]
    assert driver.returncode == 128 + number and f"Stopped by {number.name}" in only_error(printed)
    found = state("--output", tmp_path, cwd=tmp_path)
    assert found["last_command"]["outcome"] == "stopped" and not found["locked"]
    assert (
        "stopped"
        in DeltaTable(tmp_path / "tables/runs").to_pyarrow_dataset().to_table()["outcome"].to_pylist()
    )


def test_a_standalone_cluster_that_loses_an_executor_gives_the_local_results(folder):
    port, ui, spark_class = free_port(), free_port(), f"{delta_jars.spark_home()}/bin/spark-class"
    master, output = f"spark://{HOST}:{port}", folder / "standalone"
    bare_python = Path(sys.base_prefix, "bin/python3")
    assert subprocess.run(
        [bare_python, "-s", "-c", "import diastrata"], capture_output=True, cwd=folder
    ).returncode
    with ExitStack() as stack:
        daemon = [
            spark_class,
            "org.apache.spark.deploy.master.Master",
            "-h",
            HOST,
            "-p",
            port,
            "--webui-port",
            ui,
        ]
        stack.enter_context(started(*daemon, port=port, **SPARK))
        for number in (1, 2):
            daemon = [
                spark_class,
                "org.apache.spark.deploy.worker.Worker",
                master,
                "-h",
                HOST,
                "-c",
                1,
                "-m",
                "1g",
            ]
            environment = {"DIASTRATA_PYTHON": str(bare_python), "SPARK_SCALA_VERSION": "2.13", **SPARK}
            worker = stack.enter_context(started(*daemon, "-d", folder / f"worker{number}", **environment))
        options = [
            "--master",
            master,
            "--conf",
            f"spark.driver.host={HOST}",
            "--conf",
            "spark.ui.enabled=false",
        ]
        options += ["--conf", "spark.sql.shuffle.partitions=4"]
        driver = stack.enter_context(
            started(*run(folder, "standalone"), "--", *options, output=None, **SPARK)
        )
        until(lambda: batches(output) or driver.poll() is not None)
        with urllib.request.urlopen(f"http://{HOST}:{ui}/json/") as status:
            assert json.load(status)["coresused"] == 2
        subprocess.check_call(["pkill", "-9", "-P", str(worker.pid)])
        assert driver.wait() == 0
    assert len(list(folder.glob("worker*/app-*/*"))) == 3
    assert_same(folder / "local", output)


def test_the_demo_over_spark_connect(tmp_path):
    with connect_server() as environment:
        command = [sys.executable, "-m", "diastrata", "demo", "--output", tmp_path]
        subprocess.check_call(command, env=os.environ | environment)
    assert_whole_demo(tmp_path)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_install_outside_the_checkout(tmp_path, source):
    subprocess.check_call([sys.executable, "-m", "venv", tmp_path / "venv"])
    pip = [tmp_path / "venv/bin/pip", "--quiet"]
    location = f"git+file://localhost{ROOT}"
    if source == "wheel":
        subprocess.check_call([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, location])
        location = next(tmp_path.glob("*.whl")).as_uri()
    subprocess.check_call([*pip, "install", "-c", ROOT / "constraints.txt", f"diastrata[spark] @ {location}"])
    subprocess.check_call([tmp_path / "venv/bin/diastrata", "demo"], cwd=tmp_path)
    assert_whole_demo(tmp_path / "output")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
def test_a_full_disk_is_one_line_and_leaves_the_tables_and_the_champion(folder):
    disk = folder / "disk"
    disk.mkdir()
    subprocess.check_call(["mount", "-t", "tmpfs", "-o", "size=64m", "none", disk])
    try:
        command = [SCRIPT, "retrain", "--data", folder / "data", "--output", disk, *SMALL]
        subprocess.check_call(command)
        before = results(disk)
        (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - 200_000))
        ended = subprocess.run([*command, "--set=seed=1"], capture_output=True, text=True)
        assert ended.returncode == 1 and "Traceback" not in ended.stdout + ended.stderr
        assert "error: The disk is full" in ended.stdout
        pd.testing.assert_frame_equal(results(disk)["cohort"], before["cohort"])
        assert registry.aliased(Settings(output=str(disk)), "diastrata_subtypes") == "1"
    finally:
        subprocess.check_call(["umount", "--lazy", disk])
