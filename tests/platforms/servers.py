"""Spark's own processes, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from diastrata.runtime import delta_jars, session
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
                until(lambda: socket.socket().connect_ex((HOST, port)) == 0)
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)  # a job publishes in hundredths of a second


@contextmanager
def connect_server():
    """Gives the environment in which a client uses it."""
    port = free_port()
    options = session.launch_options(Settings(), "local[*]")
    options |= {"spark.connect.grpc.binding.address": HOST, "spark.connect.grpc.binding.port": port}
    server = [delta_jars.spark_submit(), "--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    server += [part for key, value in options.items() for part in ("--conf", f"{key}={value}")]
    with started(*server, "spark-internal", port=port, PYSPARK_PYTHON=sys.executable, **SPARK):
        yield {"SPARK_REMOTE": f"sc://{HOST}:{port}"}
