"""Where jobs run, and where their results go."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, StringConstraints

from diastrata.section import Section

Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")]
Status = Annotated[int, Field(ge=0, le=125)]


class Spark(Section):
    master: str | None = None
    """Where Spark runs, unless spark-submit is given `--master`. If unset, the site's choice, or `local[*]`."""
    driver_memory: Annotated[str, StringConstraints(pattern=r"^\d+[mg]$")] | None = None
    """The driver's Java heap. If unset, the site's choice, or `1500m`."""
    jars: str | None = None
    """A folder of Delta's jars, for machines that cannot reach Maven Central."""
    log_level: Literal["OFF", "ERROR", "WARN", "INFO"] = "OFF"
    """Of Spark's own log on the driver and the executors, which may quote the rows of a task that fails."""
    driver_rows: NonNegativeInt = 250_000
    """The driver works on a table with fewer rows than this, if it is on its own disk. With 0, Spark does all."""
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
    keep_days: NonNegativeFloat | None = None
    """How long a table's earlier versions, with any patients since removed, are kept. If unset, for ever."""
    match_permissions: bool = True
    """On a disk, let nobody read patients' rows who cannot read the files that they came from."""


class Tracking(Section):
    uri: str | None = None
    """An MLflow tracking URI. Without it or `MLFLOW_TRACKING_URI`, SQLite under the output."""
    registry_uri: str | None = None
    """The model registry, if it is not the tracking store; `databricks-uc` for Unity Catalog."""
    experiment: str = "diastrata"
    """The MLflow experiment."""
    take_over: bool = False
    """Let this output replace a champion that another output made, and own that model from then on."""


class ExitStatus(Section):
    refused: Status = 0
    """The exit status of a job whose challenger failed a gate."""
    nothing_to_do: Status = 0
    """The exit status of a `retrain` that found no change."""
    bad_data: Status = 1
    """The exit status when an input cannot be used. Other failures give 1."""
    busy: Status = 75
    """The exit status when another run holds the output."""


class Common(Section):
    """The settings that belong to no one job."""

    data: str | None = None
    """The folder of raw survey files (`--data`)."""
    output: str = "output"
    """The folder for the tables, the report and the MLflow store (`--output`)."""
    input: str | None = None
    """A table of your own (`--input`)."""
    columns: str | None = None
    """A YAML file that maps variables to its columns (`--columns`)."""
    omop: str | None = None
    """An OMOP database: a folder of its tables, or `table:CATALOG.SCHEMA` (`--omop`)."""
    target: str | None = None
    """Its column to predict (`--target`)."""
    to: str | None = None
    """Where `score`, `inspect` or `export` writes (`--to`)."""
    people: bool = False
    """Let `export` write patients' rows too (`--people`)."""
    model: str = "andis"
    """The model that `score` applies: `andis`, `champion` or an MLflow URI; or that `rollback` restores (`--model`)."""
    as_json: bool = False
    """Let `status` print JSON (`--json`)."""
    seed: int = Field(2018, ge=0, lt=2**31)
    """Every random choice derives from it."""
    skip_impossible: bool = False
    """Let a job that the data does not allow end quietly, as it does within `run`: for graphs of tasks."""
    tracebacks: bool = False
    """Print where each fit that failed went wrong."""

    spark: Spark = Spark()
    tables: Tables = Tables()
    tracking: Tracking = Tracking()
    exit_status: ExitStatus = ExitStatus()
