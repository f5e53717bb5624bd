"""Where jobs run, and where their results go."""

from typing import Annotated, Literal

from pydantic import NonNegativeFloat, PositiveInt, StringConstraints

from diastrata.settings.section import Section

Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")]


class Spark(Section):
    master: str = "local[*]"
    """Used unless spark-submit is given `--master`, or a session is already running."""
    driver_memory: Annotated[str, StringConstraints(pattern=r"^\d+[mg]$")] = "1500m"
    """The driver's Java heap."""
    jars: str | None = None
    """A folder of Delta's jars, for machines that cannot reach Maven Central."""
    log_level: Literal["OFF", "ERROR", "WARN", "INFO"] = "OFF"
    """Of Spark's own log, which may quote the rows of a task that fails."""
    wave: PositiveInt = 16
    """Batches of resamples in one Spark job. Two jobs run at once, so set it to at least the cluster's cores."""


class Tables(Section):
    format: Literal["delta", "parquet"] = "delta"
    """How tables are stored. An output keeps the format that it was started with."""
    catalog: Identifier | None = None
    """With `database`, the catalog that holds the tables."""
    database: Identifier | None = None
    """The schema that holds the tables, in place of `tables/` under the output."""
    wait_minutes: NonNegativeFloat = 0
    """How long to wait for another run on the same output before giving up."""


class Tracking(Section):
    uri: str | None = None
    """An MLflow tracking URI. Without it or `MLFLOW_TRACKING_URI`, SQLite under the output."""
    registry_uri: str | None = None
    """The model registry, if it is not the tracking store; `databricks-uc` for Unity Catalog."""
    experiment: str = "diastrata"
    """The MLflow experiment."""
