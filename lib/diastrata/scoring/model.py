"""What `score` asks of a model, and the plain JSON form in which one is kept."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np
import pandas as pd

from diastrata.errors import InputError

# Raised whenever a saved model changes in a way that an older Diastrata would misread.
FORMAT_VERSION = 1
Needs = tuple[tuple[str, ...], ...]


class Model(Protocol):
    """A class in this package that also has `from_dict`, the inverse of `to_dict`."""

    @property
    def harmonised(self) -> bool:
        """Whether `inputs` are our variables, in our units and with yes as 1, or a user's own columns."""

    @property
    def inputs(self) -> tuple[str, ...]: ...

    @property
    def needs(self) -> Needs:
        """A row is scored only if it has a value from each of these groups of inputs."""

    @property
    def outputs(self) -> Mapping[str, str]:
        """Each column's Spark type. A model with a `reason` column checks `needs` itself."""

    def predict(self, people: pd.DataFrame) -> pd.DataFrame: ...

    def to_dict(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Loaded:
    model: Any
    name: str
    version: str
    provenance: Mapping[str, Any]  # the data versions, settings and seed that made it

    def to_json(self) -> str:
        document = {"format_version": FORMAT_VERSION, "name": self.name, "version": self.version}
        return json.dumps(document | {"provenance": self.provenance, "model": pack(self.model)})

    @classmethod
    def from_json(cls, text: str | bytes) -> "Loaded":
        saved = json.loads(text)
        if saved["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"The model {saved['name']} needs a later Diastrata (format {saved['format_version']})."
            )
        return cls(unpack(saved["model"]), saved["name"], saved["version"], saved["provenance"])


def andis() -> Loaded:
    return Loaded.from_json(resources.files("diastrata.conf").joinpath("andis.json").read_bytes())


def pack(model: Any) -> dict[str, Any]:
    return {"class": f"{type(model).__module__}:{type(model).__name__}", "parameters": model.to_dict()}


def unpack(saved: Mapping[str, Any]) -> Any:
    """Only this package's classes are built, so a model file cannot run code of its own."""
    module, _, name = saved["class"].partition(":")
    if not module.startswith("diastrata.") or not name.isidentifier():
        raise InputError(f"{saved['class']} is not one of Diastrata's models.")
    return resolve_name(saved["class"]).from_dict(saved["parameters"])


def first_reason(rules: Mapping[str, Any], rows: int) -> np.ndarray:
    """For each row, the name of the first rule that is true of it, or None."""
    applies = np.vstack([*rules.values(), np.ones(rows, dtype=bool)])
    return np.array([*rules, None], dtype=object)[applies.argmax(axis=0)]


def too_little(people: pd.DataFrame, needs: Needs) -> dict[str, np.ndarray]:
    return {
        f"too little known: needs {' or '.join(group)}": people[list(group)].isna().to_numpy().all(axis=1)
        for group in needs
    }
