"""The Spark session: the platform's own if there is one, else one that we start."""

import logging
import os
import shlex
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from diastrata import files
from diastrata.errors import Unavailable
from diastrata.runtime import failures, launch
from diastrata.runtime.settings import Common

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)

# PySpark starts its JVM by running spark-submit with this variable's options, which end with SHELL.
SUBMIT_OPTIONS, SHELL = "PYSPARK_SUBMIT_ARGS", "pyspark-shell"
UNDER_SPARK_SUBMIT, IN_YARN_CONTAINER = "PYSPARK_GATEWAY_PORT", "SPARK_YARN_STAGING_DIR"
REMOTE = "SPARK_REMOTE"

_starting: "list[Future[SparkSession]]" = []  # by `start_early`, and not yet waited for


def session(settings: Common) -> "SparkSession":
    while _starting:
        _starting.pop().result()
    return _running() or _started(settings)


def start_early(settings: Common, then: Callable[["SparkSession"], object]) -> None:
    """Start Spark while this thread does other work; `session` waits for it, and raises any error.

    `then` only gets ahead with later work, so may fail unseen.
    """
    if _starting or _running():
        return
    _starting.append(started := Future["SparkSession"]())

    def start() -> None:
        try:
            started.set_result(_started(settings))
        except Exception as error:
            started.set_exception(error)
        with suppress(Exception):
            then(started.result())

    threading.Thread(target=start, daemon=True).start()


def is_local(settings: Common) -> bool:
    """Whether any session will be one of our own, with its executors on this machine."""
    if {files.DATABRICKS, REMOTE, UNDER_SPARK_SUBMIT} & set(os.environ):
        return False
    running = _running() if "pyspark" in sys.modules and not _starting else None
    master = running.conf.get("spark.master", "") if running else launch.master_of(settings, _request())
    return str(master).startswith("local")


def _running() -> "SparkSession | None":
    try:
        from pyspark.errors import PySparkRuntimeError
        from pyspark.sql import SparkSession
    except ModuleNotFoundError:
        raise Unavailable("This job needs Spark: install Diastrata with its `spark` extra.") from None
    logging.getLogger("DataFrameQueryContextLogger").disabled = True
    with suppress(PySparkRuntimeError):
        return SparkSession.active()
    on_platform = files.DATABRICKS in os.environ or REMOTE in os.environ
    return SparkSession.builder.getOrCreate() if on_platform else None


def _started(settings: Common) -> "SparkSession":
    from pyspark.sql import SparkSession

    with _same_interrupt_handler(), _options(settings) as options, failures.needing("Spark did not start"):
        log.info("Starting Spark")
        if settings.spark.log_level == "OFF" and UNDER_SPARK_SUBMIT not in os.environ:
            _start_silent_jvm()
        return SparkSession.builder.config(map=dict(options)).getOrCreate()


def _request() -> launch.Request:
    theirs = [option for option in shlex.split(os.environ.get(SUBMIT_OPTIONS, "")) if option != SHELL]
    return launch.Request.of([*theirs, "--deploy-mode", "client"])


@contextmanager
def _options(settings: Common) -> Iterator[dict[str, str]]:
    """Those to give the session's builder. A JVM that has yet to start gets all of them from spark-submit."""
    ours = launch.session_options(settings)
    if UNDER_SPARK_SUBMIT in os.environ:
        from pyspark.java_gateway import launch_gateway

        system = launch_gateway().jvm.System
        yield launch.layered(ours, {key: value for key in ours if (value := system.getProperty(key))})
        return
    given = os.environ.get(SUBMIT_OPTIONS, SHELL)
    os.environ[SUBMIT_OPTIONS] = shlex.join([*launch.spark_options(settings, _request()), SHELL])
    try:
        yield {}
    finally:
        os.environ[SUBMIT_OPTIONS] = given


def _start_silent_jvm() -> None:
    """Its standard error is a scratch file: no flag turns its warnings off."""
    from pyspark import SparkContext
    from pyspark.java_gateway import launch_gateway

    with tempfile.TemporaryFile("a+", errors="replace") as printed:
        try:
            gateway = SparkContext._gateway or launch_gateway(popen_kwargs={"stderr": printed})
        except RuntimeError as error:  # PySpark says only that the JVM has gone
            printed.seek(0)
            lines = [line for line in printed if not line.startswith(("WARNING", "Picked up"))]
            raise RuntimeError("".join(lines) or str(error)) from None
    SparkContext._ensure_initialized(gateway=gateway)


@contextmanager
def _same_interrupt_handler() -> Iterator[None]:
    """PySpark replaces the handler of Ctrl-C. One that the program chose is put back."""
    before = signal.getsignal(signal.SIGINT)
    yield
    if before is not signal.default_int_handler and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, before)
