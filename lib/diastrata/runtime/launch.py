"""spark-submit's options: our defaults, then the site's, then the settings, then the user's own options."""

import argparse
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from diastrata.errors import InputError, Unavailable
from diastrata.runtime import delta_jars, shipping
from diastrata.runtime.settings import Common

TASK_ATTEMPTS = 3
# Most of a job is planning, run a few times. At its usual thresholds the JVM's optimising compiler spends a
# core on that and never repays it; at a hundred times those, it keeps to the loops over rows.
JVM = (
    "-XX:Tier4InvocationThreshold=500000",
    "-XX:Tier4MinInvocationThreshold=60000",
    "-XX:Tier4CompileThreshold=1500000",
    "-XX:Tier4BackEdgeThreshold=2000000",
    "-XX:+UseParallelGC",
)
DEFAULTS = {
    "spark.app.name": "diastrata",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    # Otherwise each column expression inspects the Python stack, and errors are logged with their values.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    # The JVM never compiles a longer method, and a row of our hundred columns makes Spark write them.
    "spark.sql.codegen.hugeMethodLimit": "8000",
    "spark.ui.showConsoleProgress": "false",
    "spark.executor.syncLogLevel.enabled": "true",
    "spark.databricks.delta.snapshotPartitions": "1",
    # A table's log would keep each column's least and greatest value after the rows were removed.
    "spark.databricks.delta.stats.collect": "false",
}
DELTA = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
LOCAL = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.executorEnv.PYTHONSAFEPATH": "1",  # or a folder here named diastrata hides the package from workers
    "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
}
# Lists, to which each layer adds.
JOINED = ("spark.jars", "spark.archives", "spark.files", "spark.sql.extensions")
JAVA_OPTIONS, EXECUTOR_JAVA_OPTIONS = "spark.driver.defaultJavaOptions", "spark.executor.defaultJavaOptions"
# On every machine that has Spark. A JVM that is given no configuration loads this late, and loses our log level.
SPARKS_LOG = "-Dlog4j2.configurationFile=classpath:org/apache/spark/log4j2-defaults.properties"
FLAGS = {
    "--master": "spark.master",
    "--deploy-mode": "spark.submit.deployMode",
    "--jars": "spark.jars",
    "--archives": "spark.archives",
    "--files": "spark.files",
}
UNPACKED = "environment"  # the archive's name in each executor's working folder


@dataclass(frozen=True)
class Request:
    """What the site's spark-defaults.conf and the user's spark-submit options ask for."""

    site: dict[str, str]
    user: dict[str, str]
    other_options: list[str]

    @classmethod
    def of(cls, options: Sequence[str]) -> Self:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        for flag, key in FLAGS.items():
            parser.add_argument(flag, dest=key)
        parser.add_argument("--conf", "-c", action="append", default=[])
        parser.add_argument("--properties-file")
        known, rest = parser.parse_known_args(options)
        user = {key: value for key, _, value in (pair.partition("=") for pair in known.conf)}
        user |= {key: value for key in FLAGS.values() if (value := getattr(known, key))}
        if known.properties_file:
            if not Path(known.properties_file).is_file():
                raise InputError(f"There is no file {known.properties_file}.")
            rest += ["--properties-file", known.properties_file]
        return cls(_properties(Path(known.properties_file or _site_file())), user, rest)

    @property
    def in_cluster_mode(self) -> bool:
        """Whether the driver runs on one of the cluster's machines."""
        return (self.site | self.user).get("spark.submit.deployMode") == "cluster"


def spark_options(settings: Common, request: Request) -> list[str]:
    """All of spark-submit's options. Also sets the environment that it inherits."""
    if not shutil.which("java") and "JAVA_HOME" not in os.environ:
        raise Unavailable("Spark needs Java 17 or later: install openjdk-17-jre-headless, or set JAVA_HOME.")
    theirs, master = _theirs(settings, request), master_of(settings, request)
    ours = session_options(settings) | {"spark.driver.memory": "1500m", EXECUTOR_JAVA_OPTIONS: SPARKS_LOG}
    ours[JAVA_OPTIONS] = " ".join(_java_options(settings, request, theirs))
    if settings.tables.format == "delta" and not _has_delta(settings, request.site):
        ours["spark.jars"] = ",".join(delta_jars.find(settings.spark.jars))
    if master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        ours |= LOCAL
        python = sys.executable
    elif not (python := request.user.get("spark.pyspark.python", "")):
        ours |= _shipped(request)
        python = f"./{UNPACKED}/python"
    if master == "yarn":
        # A second attempt would meet the same bad data, or hide a refusal behind "nothing to do".
        ours |= {"spark.yarn.appMasterEnv.PYSPARK_PYTHON": python, "spark.yarn.maxAppAttempts": "1"}
    os.environ["PYSPARK_PYTHON"] = python
    os.environ.setdefault("SPARK_HOME", delta_jars.spark_home())
    options = layered(ours, theirs) | {
        # Plain local[N] gives up on a task's first failure, such as a Python worker that was killed.
        "spark.master": re.sub(r"^local\[([\d*]+)]$", rf"local[\1,{TASK_ATTEMPTS}]", master),
        "spark.pyspark.python": python,
    }
    # spark-submit reads the site's file itself, so its secrets stay off the command line.
    changed = [f"{key}={value}" for key, value in options.items() if request.site.get(key) != value]
    return [*(part for pair in changed for part in ("--conf", pair)), *request.other_options]


def master_of(settings: Common, request: Request) -> str:
    return _theirs(settings, request).get("spark.master", "local[*]")


def session_options(settings: Common) -> dict[str, str]:
    """Those that can be set after the JVM has started."""
    options = DEFAULTS | {"spark.log.level": settings.spark.log_level}
    return options | DELTA if settings.tables.format == "delta" else options


def layered(*layers: Mapping[str, str]) -> dict[str, str]:
    """Later layers win, but add to a list."""
    options: dict[str, str] = {}
    for key, value in (pair for layer in layers for pair in layer.items()):
        if key in options and key in JOINED:
            value = ",".join(dict.fromkeys(f"{options[key]},{value}".split(",")))
        elif key in options and key in (JAVA_OPTIONS, EXECUTOR_JAVA_OPTIONS):
            value = f"{options[key]} {value}"
        options[key] = value
    return options


def _theirs(settings: Common, request: Request) -> dict[str, str]:
    chosen = {"spark.master": settings.spark.master, "spark.driver.memory": settings.spark.driver_memory}
    return layered(request.site, {key: value for key, value in chosen.items() if value}, request.user)


def _java_options(settings: Common, request: Request, theirs: Mapping[str, str]) -> list[str]:
    # The JVM refuses to start with two garbage collectors.
    given = " ".join([theirs.get(JAVA_OPTIONS, ""), theirs.get("spark.driver.extraJavaOptions", "")])
    tuning = [] if re.search(r"-XX:\+Use\w+GC", given) else list(JVM)
    if request.in_cluster_mode:  # that machine does not have our file
        return [SPARKS_LOG, *tuning]
    logs = f"-Dlog4j2.configurationFile={delta_jars.LOG_CONFIGURATION}"
    return [logs, f"-Ddiastrata.log={settings.spark.log_level}", *tuning]


def _has_delta(settings: Common, site: Mapping[str, str]) -> bool:
    """A second copy of Delta's jars, of another version, would clash with the site's."""
    return not settings.spark.jars and DELTA["spark.sql.extensions"] in site.get("spark.sql.extensions", "")


def _shipped(request: Request) -> dict[str, str]:
    archive = shipping.archive(with_driver=request.in_cluster_mode)
    options = {"spark.archives": f"{archive.as_uri()}#{UNPACKED}"}
    if interpreter := request.site.get("spark.pyspark.python"):
        for place in ("spark.executorEnv", "spark.yarn.appMasterEnv"):
            options[f"{place}.DIASTRATA_PYTHON"] = interpreter
    return options


def _site_file() -> Path:
    return Path(os.environ.get("SPARK_CONF_DIR") or f"{delta_jars.spark_home()}/conf", "spark-defaults.conf")


def _properties(path: Path) -> dict[str, str]:
    """Spark's keys in a Java properties file."""
    text = re.sub(r"\\\n\s*", "", path.read_text(encoding="utf-8")) if path.is_file() else ""
    pairs = re.findall(r"^[ \t]*(spark\.[^\s=:]+)[ \t]*[=:]?[ \t]*(.*?)[ \t]*$", text, re.MULTILINE)
    return {key: re.sub(r"\\(.)", r"\1", value) for key, value in pairs}
