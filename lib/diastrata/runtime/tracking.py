"""MLflow: one run for each job, with its settings and overall estimates, and never a patient's row."""

import os
import re
import sqlite3
import tempfile
import time
from contextlib import AbstractContextManager, closing, suppress
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from diastrata import files
from diastrata.errors import InputError, without_secrets
from diastrata.runtime import failures
from diastrata.runtime.ledger import Ledger, Record
from diastrata.runtime.settings import Common
from diastrata.section import flattened

if TYPE_CHECKING:
    from mlflow import MlflowClient

CHAMPION = "champion"
# The columns in which MLflow keeps the absolute path of an artifact.
STORED_PATHS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def uri(settings: Common) -> str:
    """The tracking store: the one that the user names, or else SQLite in the output."""
    if chosen := _named(settings):
        return chosen
    if not files.on_disk(settings.output):
        raise InputError("SQLite needs a local disk, so a remote --output needs --set tracking.uri=URI.")
    return _sqlite(_own_database(settings))


def registry_uri(settings: Common) -> str:
    """The model registry, found as MLflow finds it: beside a Databricks workspace it is Unity Catalog."""
    from_environment = os.environ.get("MLFLOW_REGISTRY_URI") if _named(settings) else None
    beside = re.sub(r"^databricks(?=:|$)", "databricks-uc", uri(settings))
    return settings.tracking.registry_uri or from_environment or beside


def is_shared(settings: Common) -> bool:
    """Whether other outputs may use the same models, which is so unless the store is inside this one."""
    return bool(settings.tracking.registry_uri) or _database(settings) != _own_database(settings)


def client(settings: Common) -> "MlflowClient":
    # MLflow's own patience with a server that is down is four minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    # When a run ends, it would print the server's address with the password.
    os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    from mlflow import MlflowClient

    return MlflowClient(uri(settings), registry_uri(settings))


def create_store(settings: Common) -> None:
    """An output's own store starts as a copy of an empty one: MLflow takes over a second to replay its migrations."""
    if not _named(settings) and not _own_database(settings).exists():
        with suppress(OSError, metadata.PackageNotFoundError):  # MLflow then makes the store itself
            files.write(str(_own_database(settings)), _empty_store().read_bytes())


def explained(settings: Common) -> AbstractContextManager[None]:
    """Turns an error into one line that names the store, less any password."""
    stores = " and ".join(dict.fromkeys([uri(settings), registry_uri(settings)]))
    return failures.needing(f"The MLflow store at {stores} failed")


def follow_move(settings: Common) -> None:
    """Point an output's own store at its own artifacts, after the folder was moved or copied.

    MLflow has no call that changes these paths. A read-only store is left as it is.
    """
    database = _database(settings)
    if not (database and database.exists() and files.exists(Ledger.path(str(database.parent)))):
        return
    here = str(database.with_name("artifacts"))
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(database)) as store, store:
        places = "select artifact_location from experiments where artifact_location like '/%/artifacts'"
        for there in {place for (place,) in store.execute(places)} - {here}:
            for table, column in STORED_PATHS:
                store.execute(
                    f"update {table} set {column} = :here || substr({column}, length(:there) + 1) "
                    f"where instr({column} || '/', :there || '/') = 1",
                    {"here": here, "there": there},
                )


def start(settings: Common, job: str) -> str:
    """A new run's ID, which the tables use too."""
    with explained(settings):
        store, name = client(settings), settings.tracking.experiment
        if found := store.get_experiment_by_name(name):
            experiment = found.experiment_id
        else:
            database = _database(settings)
            artifacts = str(database.with_name("artifacts")) if database else None
            experiment = store.create_experiment(name, artifacts)
        return store.create_run(experiment, run_name=job, tags={"job": job}).info.run_id


def log_results(settings: Common, record: Record, estimates: pd.DataFrame | None) -> None:
    from mlflow.entities import Metric, Param, RunTag

    metrics = []
    if estimates is not None:
        whole = estimates[estimates["subgroup"].isna() & estimates["estimate"].notna()]
        for row in whole.itertuples():
            parts = (row.dataset, row.features, row.model, row.validation, row.metric)
            key = "/".join(
                re.sub(r"[^\w-]+", "_", part)[:45] for part in parts if isinstance(part, str) and part
            )
            metrics.append(Metric(key, row.estimate, int(time.time() * 1000), 0))
    parameters = [
        Param(re.sub(r"[^\w.-]", "_", key), without_secrets(str(value))[:500])
        for key, value in flattened(record.settings)
    ]
    tags = {f"read.{table}": version for table, version in record.read.items()}
    tags |= {"code": record.code, "outcome": record.outcome}
    with explained(settings):
        given = [RunTag(key, value) for key, value in tags.items() if value]
        client(settings).log_batch(record.run_id, metrics, parameters, given)


def end(settings: Common, run_id: str, status: str) -> None:
    with explained(settings):
        client(settings).set_terminated(run_id, status)


def set_champion(settings: Common, model: str, version: str, alias: str = CHAMPION) -> None:
    with failures.needing(f"The registry did not make version {version} the champion of {model}"):
        client(settings).set_registered_model_alias(model, alias, version)


def _named(settings: Common) -> str | None:
    return settings.tracking.uri or os.environ.get("MLFLOW_TRACKING_URI")


def _database(settings: Common) -> Path | None:
    """The file of a SQLite store."""
    if not (named := _named(settings)):
        return _own_database(settings)
    if not named.startswith("sqlite:"):
        return None
    from sqlalchemy import make_url

    return Path(files.absolute(make_url(named).database or ""))


def _own_database(settings: Common) -> Path:
    return Path(files.absolute(settings.output), "mlflow.db")


def _sqlite(database: Path) -> str:
    from sqlalchemy import URL

    return str(URL.create("sqlite", database=str(database)))


def _empty_store() -> Path:
    if not (kept := files.CACHE / f"mlflow-{metadata.version('mlflow-skinny')}.db").exists():
        from mlflow import MlflowClient

        with tempfile.TemporaryDirectory() as scratch:
            MlflowClient(_sqlite(draft := Path(scratch, "mlflow.db")))
            with closing(sqlite3.connect(draft)) as store, store:
                store.execute("pragma secure_delete = on")
                store.execute("delete from experiments")  # the default one, which names the working folder
            files.write(str(kept), draft.read_bytes())
    return kept
