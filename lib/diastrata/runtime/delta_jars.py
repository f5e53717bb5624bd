"""Delta's jars: from a folder that the user names, or fetched once from Maven Central and kept."""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata, resources
from pathlib import Path

from filelock import FileLock

from diastrata.errors import Unavailable
from diastrata.files import CACHE

log = logging.getLogger(__name__)

LOG_CONFIGURATION = Path(str(resources.files("diastrata.conf") / "log4j2.properties")).as_uri()
# Delta's dependencies that Spark already has, in its own versions.
SUPPLIED = (
    "com.fasterxml.jackson.core",
    "org.apache.hadoop",
    "org.apache.logging.log4j",
    "org.apache.parquet",
    "org.roaringbitmap",
    "org.slf4j",
)
WAYS_OUT = "Put the jars in a folder and pass --set spark.jars=FOLDER, or use --set tables.format=parquet."


def spark_home() -> str:
    """Found without importing PySpark, which takes a second."""
    return os.environ.get("SPARK_HOME") or str(metadata.distribution("pyspark").locate_file("pyspark"))


def spark_submit() -> str:
    return f"{spark_home()}/bin/spark-submit"


def coordinate() -> str:
    spark, delta = metadata.version("pyspark"), metadata.version("delta-spark")
    series = "" if delta.startswith("4.0.") else "_" + ".".join(spark.split(".")[:2])
    return f"io.delta:delta-spark{series}_2.13:{delta}"


def hadoop_version() -> str:
    """Of the Hadoop in Spark, which its connectors must match."""
    jars = Path(spark_home(), "jars").glob("hadoop-client-api-*.jar")
    return next((jar.stem.removeprefix("hadoop-client-api-") for jar in jars), "HADOOP_VERSION")


def find(folder: str | None) -> list[str]:
    jars = sorted(Path(folder or _fetched()).resolve().glob("*.jar"))
    if not any("delta-spark" in jar.name for jar in jars):
        raise Unavailable(f"{folder} has no delta-spark jar ({coordinate()}). {WAYS_OUT}")
    return [jar.as_uri() for jar in jars]


def _fetched() -> Path:
    kept = CACHE / coordinate().replace(":", "-")
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{kept}.lock"):
        if not kept.exists():
            log.info("Fetching Delta's jars (once)")
            # Maven honours the mirrors and proxies in its settings, and Spark reads Maven's repository first.
            if not _resolve(kept) and not (_through_maven() and _resolve(kept)):
                raise Unavailable(f"Could not fetch {coordinate()} from Maven Central. {WAYS_OUT}")
    return kept


def _resolve(kept: Path) -> bool:
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        nothing = Path(scratch, "nothing.py")
        nothing.touch()
        options = ["--packages", coordinate(), "--conf", f"spark.jars.ivy={scratch}"]
        options += ["--exclude-packages", ",".join(f"{group}:*" for group in SUPPLIED)]
        options += ["--conf", f"spark.pyspark.python={sys.executable}"]
        options += ["--master", "local", "--deploy-mode", "client"]  # whatever the site's defaults say
        resolved = _succeeds(spark_submit(), *options, str(nothing))
        if resolved:
            Path(scratch, "jars").rename(kept)
        return resolved


def _through_maven() -> bool:
    return bool(shutil.which("mvn")) and _succeeds(
        "mvn", "-q", "dependency:get", f"-Dartifact={coordinate()}"
    )


def _succeeds(*command: str) -> bool:
    environment = {
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        "SPARK_HOME": spark_home(),
    }
    return subprocess.run(command, capture_output=True, env=os.environ | environment).returncode == 0
