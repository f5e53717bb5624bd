"""A job's row in `runs`, whether it succeeded or not."""

import json
import platform
import time
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata

import pandas as pd

from diastrata import __version__
from diastrata.runtime import failures, tracking
from diastrata.runtime.ledger import Publication
from diastrata.runtime.run import Run
from diastrata.runtime.workspace import Workspace
from diastrata.tables import FORMAT_VERSION, RUNS

LIBRARIES = ("numpy", "pandas", "scikit-learn", "scipy", "numba", "xgboost")


def write_run(run: Workspace, started: float, spark_version: str | None, error: str | None = None) -> None:
    record = run.record
    versions = {"diastrata": __version__, "code": record.code, "spark": spark_version}
    versions |= {"python": platform.python_version(), **_library_versions()}
    documents = {
        "settings": record.settings,
        "inputs": record.inputs,
        "read": record.read,
        "versions": versions,
    }
    status = "skipped" if record.outcome == "skipped" else "succeeded"
    row = record.model_dump(include={"run_id", "job", "notes", "failed_fits", "outcome"})
    row |= {name: json.dumps(document) for name, document in documents.items()}
    row |= {"status": "failed" if error else status, "error": error}
    row |= {"version": record.version, "format_version": FORMAT_VERSION}
    row |= {"started": datetime.fromtimestamp(started, UTC), "seconds": time.time() - started}
    run.write(RUNS, pd.DataFrame([row]))


def _library_versions() -> dict[str, str]:
    """XGBoost comes in two distributions."""
    versions = {}
    for name in (*LIBRARIES, "xgboost-cpu"):
        with suppress(metadata.PackageNotFoundError):
            versions[name.removesuffix("-cpu")] = metadata.version(name)
    return versions


def write_failure(run: Run, started: float, error: BaseException) -> None:
    """As far as can be: what broke the job may break this too, and its error is the one to show."""
    run.record.outcome = failures.outcome(error)
    with suppress(Exception):
        tracking.end(run.settings, run.id, "KILLED" if run.record.outcome == "stopped" else "FAILED")
    with suppress(Exception):
        if not run.output.ledger.pending:
            write_run(run, started, run.output.spark_version, failures.cause(error) or type(error).__name__)
            run.output.commit(Publication(run_id=run.id, tables={RUNS.name: True}))
