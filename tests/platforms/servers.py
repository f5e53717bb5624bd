"""Servers for the platform tests, each on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from diastrata import files
from diastrata.runtime import delta_jars, launch
from diastrata.settings import Settings

HOST = "127.0.0.1"
SPARK = {"SPARK_HOME": delta_jars.spark_home(), "SPARK_LOCAL_IP": HOST}


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


@contextmanager
def started(*command, port=None, output=subprocess.DEVNULL, **environment):
    options = {"env": os.environ | environment, "stdout": output, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            if port:
                until(lambda: process.poll() is not None or _listens(port), pause=0.2)
                assert process.poll() is None, f"{command[0]} ended before it opened its port"
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0


def until(condition, seconds=300, pause=0.002):
    """By default it looks often, since a job publishes in hundredths of a second."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)


@contextmanager
def connect_server():
    """Gives the environment in which a client uses it."""
    port = free_port()
    binding = [f"--conf=spark.connect.grpc.binding.{pair}" for pair in (f"address={HOST}", f"port={port}")]
    server = [delta_jars.spark_submit(), "--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    server += launch.spark_options(Settings(), launch.Request.of(binding))
    with started(*server, "spark-internal", port=port, PYSPARK_PYTHON=sys.executable, **SPARK):
        yield {"SPARK_REMOTE": f"sc://{HOST}:{port}"}


def installed(name, install):
    """The folder of a server's software, which `install(folder)` fills once."""
    folder = files.CACHE / "tests" / name
    if not (done := folder.with_suffix(".installed")).exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        install(folder)
        done.touch()
    return folder


@contextmanager
def mlflow_server(folder):
    """Gives its host and port. It keeps the models' files itself."""
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", port, "--workers", 1]
    command += ["--backend-store-uri", f"sqlite:///{folder}/server.db"]
    command += ["--artifacts-destination", folder / "server_artifacts"]
    with started(*command, port=port, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"):
        yield f"{HOST}:{port}"
