"""The detector as `score` applies it: plain coefficients, with no patient's row among them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic_core import to_jsonable_python

from diastrata.clinical.criteria import ADULT
from diastrata.clinical.measured import Flags, first_true
from diastrata.clinical.settings import Rules
from diastrata.errors import InputError
from diastrata.estimators.vote import VOTERS, Coefficients, Detector
from diastrata.scoring.model import Needs
from diastrata.sources.table.labelled import as_numbers, labels, never_zero
from diastrata.stats.predictors import (
    RARE,
    CasesAndControls,
    FillAndScale,
    Term,
    levels,
    matrix,
    terms,
    usual_range,
)

# Shares of the inputs' weight that may be missing.
NEGLIGIBLE = 0.05  # past this, a fallback that does without those inputs is preferred
MOST_INFERRED = 0.2  # past this, filled-in values would decide the result
# With this many values, and this share of them out of range, the column is in doubt and not just those rows.
ENOUGH_VALUES, MOST_OUTSIDE = 20, 0.25


@dataclass(frozen=True)
class DetectionModel:
    detector: Detector
    columns: list[Term]
    categories: dict[str, list[str]]  # the levels that it knows; any other counts as missing
    never_zero: list[str]
    youngest: float | None  # for a survey's model
    harmonised: bool
    ranges: dict[str, Sequence[float]] = field(default_factory=dict)  # outside which an input is refused
    shares: dict[str, float] = field(default_factory=dict)  # see `weights`
    feature_set: str = "columns"
    fallbacks: Sequence["DetectionModel"] = ()  # with fewer inputs, in order of preference

    outputs: ClassVar = {
        "p_diabetes": "double",
        "votes": "double",
        "screen_positive": "boolean",
        "inferred": "string",
        "feature_set": "string",
    }

    @classmethod
    def of(
        cls, detector: Detector, people: CasesAndControls, zeros_missing: bool, feature_set: str = "columns"
    ) -> Self:
        """The detector, with what it must know of the people's predictors to read new rows."""
        candidates = list(terms(people.predictors, people.knots))
        columns = [candidates[j] for j in detector.selected]
        used = {term.column: people.predictors[term.column] for term in columns}
        ranges: dict[str, Sequence[float]] = {}
        for name, cells in used.items():
            if cells.dtype != object:
                low, high = usual_range(cells)
                adults_only = people.variables.get(name) == "age" and (cells < ADULT).sum() < RARE
                ranges[name] = (max(low, ADULT) if adults_only else low, high)
        parts = detector.scaling(matrix(people.predictors, columns)) * _slopes(detector)
        variances = (
            pd.DataFrame(parts.T)
            .groupby(np.array([term.column for term in columns]), sort=False)
            .sum()
            .var(axis=1)
        )
        from_survey = people.persons is not None
        return cls(
            detector,
            columns,
            categories={name: levels(cells) for name, cells in used.items() if cells.dtype == object},
            never_zero=[name for name, cells in used.items() if zeros_missing and never_zero(cells)],
            youngest=used["age"].nsmallest(RARE).max() // 1 if from_survey and "age" in used else None,
            harmonised=from_survey,
            ranges=ranges,
            shares=(variances / variances.sum()).to_dict(),
            feature_set=feature_set,
        )

    @property
    def _alternatives(self) -> list["DetectionModel"]:
        return [self, *self.fallbacks]

    def with_feature_set(self, name: str) -> "DetectionModel":
        """This model, or that one of its fallbacks."""
        return next(model for model in self._alternatives if model.feature_set == name)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(term.column for model in self._alternatives for term in model.columns))

    @property
    def weights(self) -> pd.Series:
        """Each of its own inputs' share of the variance in the logistic member's log-odds."""
        if self.shares:
            return pd.Series(self.shares)
        # Version 0.2 stored none.
        squares = pd.Series(_slopes(self.detector) ** 2, [term.column for term in self.columns])
        return squares.groupby(level=0, sort=False).sum() / squares.sum()

    @property
    def needs(self) -> Needs:
        """Each input that neither it nor any fallback can do without."""
        essential = [set(model.weights.index[model.weights > MOST_INFERRED]) for model in self._alternatives]
        return tuple((name,) for name in self.inputs if name in set.intersection(*essential)) or (
            self.inputs,
        )

    def check_units(self, table: pd.DataFrame) -> None:
        """Refuse a table with a whole column out of range: its other values may be in range only by chance."""
        for name in (name for name in self.ranges if name in table):
            values = self._read(table[name]).dropna()
            outside = values[~values.between(*self.ranges[name])]
            if (
                len(values) >= ENOUGH_VALUES
                and len(outside) > MOST_OUTSIDE * len(values)
                and outside.nunique() > 1
            ):
                low, high = self.ranges[name]
                raise InputError(
                    f"Column {name!r} is often outside {low:g} to {high:g}, far from what the model was fitted on. "
                    "If it is in another unit, convert it to that of the training table."
                )

    def predict(self, people: pd.DataFrame, rules: Rules = Rules()) -> pd.DataFrame:
        """The `outputs`, or else a `reason`. Each row goes to the first alternative that has nearly all it needs."""
        alternatives = self._alternatives
        read = [pd.DataFrame({name: m._read(people[name]) for name in m.weights.index}) for m in alternatives]
        missing = np.array(
            [own.isna().to_numpy() @ m.weights.to_numpy() for m, own in zip(alternatives, read, strict=True)]
        )
        chosen = np.maximum(missing, NEGLIGIBLE).argmin(axis=0)
        parts = [
            model._predict(read[number][chosen == number]).set_axis(np.flatnonzero(chosen == number))
            for number, model in enumerate(alternatives)
            if (chosen == number).any()
        ]
        return pd.concat(parts).sort_index().set_axis(people.index)

    def _predict(self, read: pd.DataFrame) -> pd.DataFrame:
        read = read.reset_index(drop=True)
        p = self.detector.probabilities(matrix(read, self.columns))
        votes = np.sum([p[name] >= self.detector.thresholds[name] for name in VOTERS], axis=0)
        gaps = read.isna()
        inferred = (gaps @ (gaps.columns + ", ")).str.removesuffix(", ").to_numpy()
        reason = first_true(self._out_of_range(read), len(read))
        too_little = (gaps @ self.weights).to_numpy() > MOST_INFERRED
        reason[too_little] = "too little known: needs " + inferred[too_little]
        scored = pd.DataFrame(
            {
                "p_diabetes": p["vote"],
                "votes": votes.astype(float),
                "screen_positive": pd.Series(votes >= 2, dtype=object),
                "inferred": np.where(inferred == "", None, inferred),
                "feature_set": self.feature_set,
            }
        )
        scored.loc[pd.notna(reason)] = None
        return scored.assign(reason=reason)

    def _out_of_range(self, read: pd.DataFrame) -> Flags:
        refusals = {}
        if self.youngest is not None:
            refusals[f"under {self.youngest:.0f}, the youngest age that the model has seen"] = (
                read["age"] < self.youngest
            )
        for name, (low, high) in self.ranges.items():
            reason = f"{name} is outside {low:g} to {high:g}, far from what the model was fitted on"
            refusals[reason] = (read[name] < low) | (read[name] > high)
        return refusals

    def _read(self, cells: pd.Series) -> pd.Series:
        if cells.name in self.categories:
            text = labels(cells)
            return text.where(text.isin(self.categories[cells.name]))
        values = as_numbers(cells)
        return values.mask(values == 0) if cells.name in self.never_zero else values

    def to_dict(self) -> dict[str, Any]:
        return to_jsonable_python(self, fallback=lambda array: array.tolist())

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        parts = saved["detector"]
        members = {
            name: Coefficients(
                [np.array(layer) for layer in member["layers"]],
                None if member["frequencies"] is None else np.array(member["frequencies"]),
                member.get("activation", "selu"),
            )
            for name, member in parts["members"].items()
        }
        scaling = FillAndScale(**{name: np.array(values) for name, values in parts["scaling"].items()})
        rebuilt: dict[str, Any] = {
            "detector": Detector(**parts | {"members": members, "scaling": scaling}),
            "columns": [Term(**term) for term in saved["columns"]],
            "feature_set": saved.get("feature_set", "not recorded"),
            "fallbacks": [cls.from_dict(fallback) for fallback in saved.get("fallbacks", ())],
        }
        return cls(**saved | rebuilt)


def _slopes(detector: Detector) -> np.ndarray:
    """Of the logistic member, for each term's z-score."""
    logistic = detector.members["logistic"]
    assert isinstance(logistic, Coefficients)
    return logistic.layers[0][:-1, 0]
