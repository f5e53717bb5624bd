"""Type 2 diabetes subtypes and detection models from health surveys or a clinic's own table."""

import os
from importlib import import_module
from typing import Any

# MLflow reads this once, when it is first imported.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")

__version__ = "0.4.0"
__all__ = ["assign_subtypes", "homa2", "run_study"]

_HOMES = {
    "assign_subtypes": "diastrata.assignment",
    "run_study": "diastrata.study",
    "homa2": "diastrata.clinical.homa2",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'diastrata' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
