"""What `score` asks of a model, and the plain JSON form in which one is kept."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np
import pandas as pd

from diastrata.clinical.settings import Rules
from diastrata.errors import InputError

# Raised whenever a saved model changes in a way that an older Diastrata would misread.
FORMAT_VERSION = 2
# What a saved model calls each class. A kind's name never changes, wherever its class moves.
KINDS = {
    "subtype_model": "diastrata.scoring.subtype_model:SubtypeModel",
    "integrated_rule": "diastrata.scoring.integrated:IntegratedRule",
    "imputed_forest": "diastrata.scoring.forests:ImputedForest",
    "boosted_trees": "diastrata.scoring.forests:BoostedTrees",
    "detector": "diastrata.scoring.detector:DetectionModel",
}
FORMAT_1_KINDS = {
    "diastrata.scoring.subtypes:SubtypeModel": "subtype_model",
    "diastrata.methods.integrated:IntegratedRule": "integrated_rule",
    "diastrata.methods.forests:ImputedForest": "imputed_forest",
    "diastrata.methods.forests:BoostedTrees": "boosted_trees",
    "diastrata.scoring.detector:DetectionModel": "detector",
}
Needs = tuple[tuple[str, ...], ...]


class Model(Protocol):
    """A class in KINDS, which also has `from_dict`, the inverse of `to_dict`."""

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

    def predict(self, people: pd.DataFrame, rules: Rules) -> pd.DataFrame:
        """The `outputs`, with NaN for a gap in numbers and None for one in any other column."""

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
    kinds = {path: kind for kind, path in KINDS.items()}
    return {"kind": kinds[f"{type(model).__module__}:{type(model).__name__}"], "parameters": model.to_dict()}


def unpack(saved: Mapping[str, Any]) -> Any:
    """Only the listed classes are built, so a model file cannot run code of its own."""
    kind = saved.get("kind") or FORMAT_1_KINDS.get(saved["class"], saved["class"])
    if kind not in KINDS:
        raise InputError(f"{kind} is not one of Diastrata's models.")
    return resolve_name(KINDS[kind]).from_dict(saved["parameters"])


def too_little(people: pd.DataFrame, needs: Needs) -> dict[str, np.ndarray]:
    return {
        f"too little known: needs {' or '.join(group)}": np.all(
            [people[name].isna() for name in group], axis=0
        )
        for group in needs
    }
