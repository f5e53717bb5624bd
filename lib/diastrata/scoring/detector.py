"""The detector as `score` applies it: plain coefficients, with no patient's row among them."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic_core import to_jsonable_python

from diastrata.methods.predictors import Labelled, Scaling, Term, levels, matrix, terms
from diastrata.methods.vote import VOTERS, Coefficients, Detector
from diastrata.scoring.model import Needs, first_reason
from diastrata.sources.labelled import labels, never_zero, numbers

ALWAYS_KNOWN = 0.995  # the model has not seen what it means for such an input to be missing


@dataclass(frozen=True)
class DetectionModel:
    detector: Detector
    columns: list[Term]
    categories: dict[str, list[str]]  # the levels that it knows; any other counts as missing
    required: list[str]
    never_zero: list[str]
    youngest: float | None  # for a survey's model
    harmonised: bool

    outputs: ClassVar = {
        "p_diabetes": "double",
        "votes": "double",
        "screen_positive": "boolean",
        "inferred": "string",
    }

    @classmethod
    def of(cls, detector: Detector, people: Labelled, zeros_missing: bool) -> Self:
        candidates = list(terms(people.predictors))
        columns = [candidates[j] for j in detector.selected]
        used = {term.column: people.predictors[term.column] for term in columns}
        from_survey = people.persons is not None
        return cls(
            detector,
            columns,
            categories={name: levels(cells) for name, cells in used.items() if cells.dtype == object},
            required=[
                name
                for name, cells in used.items()
                if cells.dtype != object and cells.notna().mean() >= ALWAYS_KNOWN
            ],
            never_zero=[name for name, cells in used.items() if zeros_missing and never_zero(cells)],
            youngest=people.predictors["age"].min() if from_survey and "age" in used else None,
            harmonised=from_survey,
        )

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(term.column for term in self.columns))

    @property
    def input_types(self) -> dict[str, str]:
        return dict.fromkeys(self.categories, "string")

    @property
    def needs(self) -> Needs:
        return tuple((name,) for name in self.required) or (self.inputs,)

    def predict(self, people: pd.DataFrame) -> pd.DataFrame:
        read = pd.DataFrame({name: self._read(people[name]) for name in self.inputs})
        p = self.detector.probabilities(matrix(read, self.columns))
        votes = sum(p[name] >= self.detector.thresholds[name] for name in VOTERS)
        gaps = read.isna()
        inferred = (gaps @ (gaps.columns + ", ")).str.removesuffix(", ").replace("", None)
        rules = {f"too little known: needs {name}": gaps[name] for name in self.required}
        rules["too little known: most inputs are missing"] = gaps.mean(axis=1) > 0.5
        if self.youngest is not None:
            rules[f"under {self.youngest:.0f}, the youngest age that the model has seen"] = (
                read["age"] < self.youngest
            )
        reason = first_reason(rules, len(read))
        scored = pd.DataFrame(
            {"p_diabetes": p["vote"], "votes": votes, "screen_positive": votes >= 2, "inferred": inferred}
        )
        return scored[pd.isna(reason)].reindex(read.index).assign(reason=reason)

    def _read(self, cells: pd.Series) -> pd.Series:
        if cells.name in self.categories:
            text = labels(cells)
            return text.where(text.isin(self.categories[cells.name]))
        values = numbers(cells)
        return values.mask(values == 0) if cells.name in self.never_zero else values

    def to_dict(self) -> dict[str, Any]:
        return to_jsonable_python(self, fallback=lambda array: array.tolist())

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        parts = saved["detector"]
        members = {
            name: Coefficients([*map(np.array, m["layers"])], m["frequencies"] and np.array(m["frequencies"]))
            for name, m in parts["members"].items()
        }
        scaling = Scaling(**{name: np.array(values) for name, values in parts["scaling"].items()})
        detector = Detector(**parts | {"members": members, "scaling": scaling})
        columns = [Term(**term) for term in saved["columns"]]
        return cls(**dict(saved, detector=detector, columns=columns))
