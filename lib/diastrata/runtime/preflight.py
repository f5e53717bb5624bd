"""What a job will need, tried before any work, so that a failure is one line that names the thing."""

import re

from diastrata import files
from diastrata.errors import Unavailable
from diastrata.runtime import champions, delta_jars, failures, session, stores, tracking
from diastrata.runtime.output import Output
from diastrata.runtime.settings import Common

MISSING_CONNECTOR = re.compile(r"Class org\.apache\.hadoop\.fs\.\S+ not found|No FileSystem for scheme")
CONNECTORS = {"s3a": "hadoop-aws", "abfs": "hadoop-azure", "abfss": "hadoop-azure", "wasbs": "hadoop-azure"}


def sources(settings: Common) -> None:
    """Python can reach the remote data."""
    for uri in filter(None, (settings.data, settings.input, settings.omop)):
        if not files.is_local(uri):
            with failures.needing(f"Cannot read {uri}"):
                files.exists(uri)


def registry(settings: Common, model: str) -> None:
    """A shared registry answers, and can hold a model of this name."""
    if tracking.is_shared(settings):
        if tracking.registry_uri(settings).startswith("databricks-uc") and model.count(".") != 2:
            raise Unavailable(f"Unity Catalog needs a model's name as catalog.schema.name, not {model}.")
        champions.registered(settings, model)


def artifacts(settings: Common, run_id: str) -> None:
    """A shared store accepts a model's files."""
    if tracking.is_shared(settings):
        with failures.needing(f"The MLflow store at {tracking.uri(settings)} does not accept files"):
            tracking.client(settings).log_text(run_id, "", "writable")


def spark(output: Output) -> None:
    """The schema exists, and executors share the output with this process and can write its tables."""
    store = output.store
    if isinstance(store, stores.Catalog):
        with failures.needing(f"Cannot open the schema {store.location}"):
            if not output.spark.catalog.databaseExists(store.location):
                raise Unavailable(f"There is no schema {store.location}. Create it first.")
    if files.on_disk(output.folder) and session.is_local(output.settings):
        return
    spark, probe = output.spark, output.staging("preflight", "probe")
    with failures.needing(f"Spark cannot write to {output.folder}"):
        try:
            writer = spark.range(0, 1, 1, 1).write.format(output.settings.tables.format)
            writer.mode("overwrite").save(files.for_spark(probe))
        except Exception as error:
            if MISSING_CONNECTOR.search(str(error)):
                raise Unavailable(_connector_advice(output.folder)) from None
            raise
    if not any(path.endswith(".parquet") for path in files.find(probe)):
        raise Unavailable(
            f"Spark's executors and the driver do not see the same {output.folder}. "
            "Choose storage that all of them share, and give Spark and Python the same endpoint."
        )
    files.remove(output.staging("preflight", ""))


def _connector_advice(folder: str) -> str:
    scheme = folder.partition(":")[0]
    if scheme == "s3":
        return f"This Spark opens S3 only as s3a://, not as {folder}."
    if scheme not in CONNECTORS:
        return f"Spark has no connector for {folder}. Add its jar with `-- --jars`."
    coordinate = f"org.apache.hadoop:{CONNECTORS[scheme]}:{delta_jars.hadoop_version()}"
    return f"Spark has no connector for {folder}. Add `-- --packages {coordinate}` to spark-submit.sh."
