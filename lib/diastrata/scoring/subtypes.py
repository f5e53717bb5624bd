"""A classifier of subtypes with all that scoring adds: who is eligible, SAID, and how sure it is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from diastrata.methods import homa2
from diastrata.methods.gaussian import patterns
from diastrata.methods.measured import HORMONES, INSULIN_RELATED, meets_criteria, with_homa2
from diastrata.methods.resampling import cross_validation
from diastrata.methods.subtypes import SUBTYPES
from diastrata.methods.uncertainty import PARTS, THRESHOLD, conformal_sets, decide, floors_by_pattern, lacking
from diastrata.scoring.model import Needs, first_reason, pack, too_little, unpack
from diastrata.sources.columns import DERIVATIONS
from diastrata.variables.criteria import ADULT, DOUBTFUL_ONSET, FASTED_HOURS, TYPE_1_ONSET

PROBABILITIES = [f"p_{name.lower()}" for name in SUBTYPES]
# These decide who is scored and which of their values count, whatever the classifier.
CONTEXT = (
    *(
        "has_diabetes",
        "diabetes_type",
        "other_diabetes",
        "diagnosed",
        "gad_positive",
        "pregnant",
        "on_insulin",
        "on_pills",
    ),
    *("fasting_hours", "ogtt_glucose", "age", "waist", *PARTS[:-1], *INSULIN_RELATED),
)


@dataclass(frozen=True)
class SubtypeModel:
    classifier: Any  # has `hormone`, `inputs` and `predict_proba`
    floors: np.ndarray  # from `floors_by_pattern`
    threshold: float = THRESHOLD

    harmonised: ClassVar = True
    outputs: ClassVar = {
        **dict.fromkeys(["homa2_b", "homa2_s", "homa2_ir"], "double"),
        **dict.fromkeys(["homa2_from", "subtype"], "string"),
        **dict.fromkeys(PROBABILITIES, "double"),
        **dict.fromkeys(["subtype_set", "inferred", "reason"], "string"),
    }

    @classmethod
    def fit(
        cls,
        fit: Callable[[pd.DataFrame, np.ndarray], Any],
        people: pd.DataFrame,
        truth: np.ndarray,
        seed: int,
        coverage: float = 0.9,
        threshold: float = THRESHOLD,
    ) -> "SubtypeModel":
        """Fit on everyone, and calibrate the sets by cross-validation. A `truth` of -1 is unknown."""
        classifier = fit(people, truth)
        labelled = np.flatnonzero(truth >= 0)
        folds = cross_validation(truth, 3, seed)
        judges = [(fit(people.iloc[f.train], truth[f.train]), f.counts[labelled] == 0) for f in folds]

        def out_of_fold(shown: pd.DataFrame) -> np.ndarray:
            probabilities = np.empty((len(shown), len(SUBTYPES)))
            for judge, unseen in judges:
                probabilities[unseen] = judge.predict_proba(shown[unseen])
            return probabilities

        known = people.iloc[labelled].reindex(columns=list(dict.fromkeys([*CONTEXT, *classifier.inputs])))
        floors = floors_by_pattern(out_of_fold, known, truth[labelled], classifier.hormone, coverage)
        return cls(classifier, floors, threshold)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.classifier.inputs, *CONTEXT]))

    @property
    def needs(self) -> Needs:
        resistance = homa2.COLUMNS[self.classifier.hormone][1]
        return ("hba1c", "glucose"), ("age", "age_at_diagnosis"), ("bmi", "waist", *homa2.COLUMNS, resistance)

    def predict_proba(self, people: pd.DataFrame) -> np.ndarray:
        """For people whose values have been checked, such as the cohort's."""
        return self.classifier.predict_proba(people)

    def sets(self, people: pd.DataFrame, probabilities: np.ndarray) -> np.ndarray:
        pattern = lacking(people, self.classifier.hormone).astype(int)
        return conformal_sets(probabilities, self.floors[tuple(pattern.T)])

    def predict(self, people: pd.DataFrame) -> pd.DataFrame:
        refusals = _refusals(people)
        people, remarks = _usable(people)
        said = (people["gad_positive"] == 1).to_numpy()
        unless_said = _not_type_2(people) | too_little(people, self.needs)
        reason = first_reason(
            refusals | {text: rows & ~said for text, rows in unless_said.items()}, len(people)
        )
        said, scored = said & pd.isna(reason), ~said & pd.isna(reason)

        probabilities = np.full((len(people), len(SUBTYPES)), np.nan)
        if scored.any():
            probabilities[scored] = self.predict_proba(people[scored])
        hormone = self.classifier.hormone
        integrated = dict(zip([*PARTS[:-1], hormone], lacking(people, hormone).T, strict=True))
        if hormone == "insulin":
            remarks["extrapolated: the insulin labelling has no insulin users"] = people["on_insulin"] == 1
        in_set = dict(zip(SUBTYPES, self.sets(people, probabilities).T, strict=True))
        label = np.where(said, np.array("SAID", dtype=object), np.array(None))
        columns = {
            **_homa2(people, hormone),
            "subtype": np.where(scored, decide(probabilities, self.threshold), label),
            **dict(zip(PROBABILITIES, probabilities.T, strict=True)),
            "subtype_set": np.where(scored, _listed(in_set, "|"), label),
            "inferred": np.where(scored, _listed(integrated | remarks, "; "), np.array(None)),
            "reason": reason,
        }
        return pd.DataFrame(columns, index=people.index)

    def to_dict(self) -> dict[str, Any]:
        floors = self.floors.reshape(-1, len(SUBTYPES)).tolist()
        return {"classifier": pack(self.classifier), "floors": floors, "threshold": self.threshold}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "SubtypeModel":
        floors = np.reshape(saved["floors"], (*[2] * len(PARTS), len(SUBTYPES)))
        return cls(unpack(saved["classifier"]), floors, saved["threshold"])


def fully_measured(cohort: pd.DataFrame, hormone: homa2.Hormone) -> pd.DataFrame:
    """The people of a user's cohort who would be scored with nothing inferred, with their HOMA2."""
    people = cohort.reindex(columns=cohort.columns.union(CONTEXT))
    people = people.astype(dict.fromkeys(people.select_dtypes("boolean"), float))
    refusals = _refusals(people)
    people = _usable(people)[0]
    eligible = pd.isna(first_reason(refusals | _not_type_2(people), len(people))) & (
        people["gad_positive"] != 1
    )
    return people[eligible & ~lacking(people, hormone).any(axis=1)]


def _refusals(people: pd.DataFrame) -> dict[str, Any]:
    """A diabetes status is final. A "no" to diagnosis is not: blood tests may show undiagnosed diabetes."""
    status, diagnosed = people["has_diabetes"], people["diagnosed"]
    stated = (status == 1) | (diagnosed == 1) | people["diabetes_type"].notna()
    treated = (people["on_insulin"] == 1) | (people["on_pills"] == 1) | people["age_at_diagnosis"].notna()
    unproven = ~stated & ~meets_criteria(people)
    table_says_who = people.get("table_says_who", False)
    return {
        f"a child: the subtypes are for people aged {ADULT} or more": people["age"] < ADULT,
        "may be a child: needs age": people["age"].isna() & (people["age_at_diagnosis"] < ADULT),
        "no diabetes": (status == 0) | (people["diabetes_type"] == "none") | (unproven & (diagnosed == 0)),
        "not known to have diabetes": unproven & ~treated & table_says_who,
        "pregnant": people["pregnant"] == 1,
    }


def _not_type_2(people: pd.DataFrame) -> dict[str, Any]:
    insulin_alone = (people["on_insulin"] == 1) & (people["on_pills"] != 1)
    settled = (people["gad_positive"] == 0) | (people["diabetes_type"] == "type 2")
    return {
        "not type 2 diabetes": people["diabetes_type"].isin(["type 1", "other"])
        | (people["other_diabetes"] == 1),
        "likely type 1 diabetes": insulin_alone & (people["age_at_diagnosis"] < TYPE_1_ONSET) & ~settled,
    }


def _usable(people: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Set aside the values that `prepare` would, and add HOMA2. Also gives remarks on what was done."""
    age, onset, hours = people["age"], people["age_at_diagnosis"], people["fasting_hours"]
    injects = people["on_insulin"] == 1
    by_insulin, by_c_peptide = ([hormone, *columns] for hormone, columns in homa2.COLUMNS.items())
    doubts = {
        "not fasting": (
            (hours < FASTED_HOURS[0]) | (hours >= FASTED_HOURS[1]),
            ["glucose", *by_insulin, *by_c_peptide],
        ),
        "insulin is injected": (injects, by_insulin),
        "diagnosis age is above the age": (onset >= np.floor(age) + 1, ["age_at_diagnosis"]),
        f"diagnosis age is under {DOUBTFUL_ONSET}": (
            (onset < DOUBTFUL_ONSET) & ~injects,
            ["age_at_diagnosis"],
        ),
    }
    remarks = {text: people[text] for text in DERIVATIONS.values() if text in people}
    people = people.copy()
    for text, (rows, names) in doubts.items():
        if rows.any():
            remarks[f"value set aside: {text}"] = rows & people[names].notna().any(axis=1)
            people.loc[rows, names] = np.nan
    undiagnosed = (people["diagnosed"] == 0) & people["age_at_diagnosis"].isna() & age.notna()
    people["age_at_diagnosis"] = people["age_at_diagnosis"].mask(undiagnosed, age)
    remarks["age_at_diagnosis from age, as undiagnosed"] = undiagnosed
    return with_homa2(with_homa2(people, "insulin"), "c_peptide"), remarks


def _homa2(people: pd.DataFrame, preferred: homa2.Hormone) -> dict[str, np.ndarray]:
    """HOMA2 from measured values only: by the model's hormone, or failing that by the other."""
    order = sorted(HORMONES, key=lambda hormone: hormone != preferred)
    pairs = [people[list(homa2.COLUMNS[hormone])].to_numpy(float).T for hormone in order]
    known = [~np.isnan(pair).any(axis=0) for pair in pairs]
    b, ir = np.where(known[0], *pairs)
    origin = first_reason(dict(zip(order, known, strict=True)), len(people))
    return {"homa2_b": b, "homa2_s": 100 / ir, "homa2_ir": ir, "homa2_from": origin}


def _listed(flags: Mapping[str, Any], separator: str) -> np.ndarray:
    """For each row, the names of its true flags as one text, or None."""
    matrix, names = np.column_stack(list(flags.values())), np.array(list(flags))
    texts = np.empty(len(matrix), dtype=object)
    for pattern, rows in patterns(matrix):
        texts[rows] = separator.join(names[pattern]) or None
    return texts
