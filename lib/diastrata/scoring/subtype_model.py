"""A classifier of subtypes with all that scoring adds: who is eligible, SAID, and how sure it is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from diastrata.clinical import eligibility, homa2
from diastrata.clinical.cleansing import cleanse
from diastrata.clinical.criteria import ADULT
from diastrata.clinical.derivation import DERIVATIONS
from diastrata.clinical.measured import (
    HORMONES,
    INSULIN_RELATED,
    Flags,
    first_true,
    is_yes,
    listed,
    with_columns,
    with_homa2,
    with_hormones,
)
from diastrata.clinical.settings import Rules
from diastrata.clinical.subtypes import SUBTYPES
from diastrata.parallel import on_threads
from diastrata.scoring import cautions
from diastrata.scoring.centroids import CentroidRule
from diastrata.scoring.model import Needs, pack, too_little, unpack
from diastrata.scoring.uncertainty import (
    PARTS,
    THRESHOLD,
    UNDECIDABLE,
    conformal_sets,
    floors_by_pattern,
    lacking,
    with_runner_up,
)
from diastrata.scoring.variation import labels_by_assay
from diastrata.stats.resampling import cross_validation

PROBABILITIES = [f"p_{name.lower()}" for name in SUBTYPES]
# These decide who is scored and which of their values count, whatever the classifier.
# fmt: off
CONTEXT = ("has_diabetes", "diabetes_type", "other_diabetes", "diagnosed", "gad_positive", "pregnant",
           "on_insulin", "on_pills", "fasting_hours", "ogtt_glucose", "age", "waist", *PARTS[:-1],
           *INSULIN_RELATED)
# fmt: on


@dataclass(frozen=True)
class SubtypeModel:
    classifier: Any  # has `hormone`, `inputs` and `predict_proba`
    floors: np.ndarray  # from `floors_by_pattern`
    threshold: float = THRESHOLD
    limits: np.ndarray = field(default_factory=cautions.NO_LIMITS.copy)  # from `reference_limits`

    harmonised: ClassVar = True
    outputs: ClassVar = {
        **dict.fromkeys(["homa2_b", "homa2_s", "homa2_ir"], "double"),
        **dict.fromkeys(["homa2_from", "subtype", "likeliest_subtype"], "string"),
        **dict.fromkeys(PROBABILITIES, "double"),
        **dict.fromkeys(["subtype_set", "cautions", "inferred", "reason"], "string"),
    }

    @classmethod
    def fit(
        cls,
        fit: Callable[[pd.DataFrame, np.ndarray], Any],
        people: pd.DataFrame,
        truth: np.ndarray,
        rule: CentroidRule,
        seed: int,
        coverage: float = 0.9,
        threshold: float = THRESHOLD,
    ) -> "SubtypeModel":
        """Fit on everyone, and calibrate the sets by cross-validation.

        `truth` holds the positions in SUBTYPES that `rule` gives, or -1 for someone whom it cannot place.
        """
        labelled, folds = np.flatnonzero(truth >= 0), list(cross_validation(truth, 3, seed))
        fits = (partial(fit, people.iloc[fold.train], truth[fold.train]) for fold in folds)
        classifier = fit(people, truth)  # alone, so that no two threads import a library at once
        judges = list(zip(on_threads(fits), (fold.counts[labelled] == 0 for fold in folds), strict=True))

        def out_of_fold(shown: pd.DataFrame) -> np.ndarray:
            probabilities = np.empty((len(shown), len(SUBTYPES)))
            for judge, unseen in judges:
                probabilities[unseen] = judge.predict_proba(shown[unseen])
            return probabilities

        known = people.iloc[labelled].reindex(columns=list(dict.fromkeys([*CONTEXT, *classifier.inputs])))
        known = with_hormones(known)
        labels = labels_by_assay(known, truth[labelled], rule)
        floors = floors_by_pattern(out_of_fold, known, labels, rule.hormone, coverage)
        subtypes = np.where(truth >= 0, truth, classifier.predict_proba(people).argmax(axis=1))
        return cls(classifier, floors, threshold, cautions.reference_limits(people, subtypes, rule.hormone))

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.classifier.inputs, *CONTEXT]))

    @property
    def needs(self) -> Needs:
        resistance = (columns[1] for columns in homa2.COLUMNS.values())
        return ("hba1c", "glucose"), ("age", "age_at_diagnosis"), ("bmi", "waist", *HORMONES, *resistance)

    def predict_proba(self, people: pd.DataFrame) -> np.ndarray:
        """For people whose values have been checked, such as the cohort's."""
        return self.classifier.predict_proba(people)

    def sets(self, people: pd.DataFrame, probabilities: np.ndarray) -> np.ndarray:
        """Whether each subtype is in each person's conformal set."""
        return self._conformal_sets(lacking(with_hormones(people), self.classifier.hormone), probabilities)

    def assign(self, people: pd.DataFrame) -> pd.DataFrame:
        """The subtype, likeliest subtype, probabilities, set and cautions, as `score` gives them.

        It is for eligible people whose values have been cleansed, such as the cohort's after
        `without_imputed`. Everything is null for someone of whom too little is known.
        """
        people = people.reindex(columns=list(self.inputs))
        scored = ~np.any(list(too_little(people, self.needs).values()), axis=0)
        return pd.DataFrame(self._assigned(people, scored, {}), index=people.index).drop(columns="inferred")

    def predict(self, people: pd.DataFrame, rules: Rules = Rules()) -> pd.DataFrame:
        """The added columns, for people in our variables and units whose values have not been cleansed."""
        people, remarks = _usable(people, rules)
        refusals = _refusals(people, rules) | too_little(people, self.needs)
        reason, scored = first_true(refusals, len(people)), ~np.any(list(refusals.values()), axis=0)
        if self.classifier.hormone == "insulin":
            remarks["extrapolated: the insulin labelling has no insulin users"] = is_yes(people, "on_insulin")
        columns = _homa2(people, self.classifier.hormone) | self._assigned(people, scored, remarks)
        autoimmune = np.flatnonzero(~scored)[reason[~scored] == eligibility.AUTOIMMUNE]
        columns["subtype"][autoimmune] = columns["subtype_set"][autoimmune] = "SAID"
        reason[autoimmune] = None
        return pd.DataFrame(columns | {"reason": reason}, index=people.index, copy=False)

    def _assigned(self, people: pd.DataFrame, scored: np.ndarray, remarks: Flags) -> dict[str, np.ndarray]:
        """The columns that depend on the classifier, null where a row is not `scored`."""
        hormone = self.classifier.hormone
        people = with_homa2(with_hormones(people if scored.all() else people[scored]), hormone)
        probabilities = self.predict_proba(people) if len(people) else np.empty((0, len(SUBTYPES)))
        likeliest, gaps = probabilities.argmax(axis=1), lacking(people, hormone)
        beyond = cautions.beyond_limits(people, likeliest, self.limits, hormone)
        undecidable = (probabilities.max(axis=1) < self.threshold) | np.any(list(beyond.values()), axis=0)
        sets = with_runner_up(self._conformal_sets(gaps, probabilities), probabilities, undecidable)
        integrated = dict(zip([*PARTS[:-1], hormone], gaps.T, strict=True))
        names = np.array([*SUBTYPES, UNDECIDABLE], dtype=object)
        found = {
            "subtype": names[np.where(undecidable, -1, likeliest)],
            "likeliest_subtype": names[likeliest],
            **dict(zip(PROBABILITIES, probabilities.T, strict=True)),
            "subtype_set": listed(dict(zip(SUBTYPES, sets.T, strict=True)), len(people), "|"),
            "cautions": listed(beyond | cautions.lesser_doubts(people, hormone), len(people)),
            "inferred": listed(
                integrated | {text: rows[scored] for text, rows in remarks.items()}, len(people)
            ),
        }
        if scored.all():
            return found
        columns = {name: np.full(len(scored), None, values.dtype) for name, values in found.items()}
        for name, values in found.items():
            columns[name][scored] = values
        return columns

    def _conformal_sets(self, gaps: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return conformal_sets(probabilities, self.floors[tuple(gaps.astype(int).T)])

    def to_dict(self) -> dict[str, Any]:
        floors = self.floors.reshape(-1, len(SUBTYPES)).tolist()
        return {
            "classifier": pack(self.classifier),
            "floors": floors,
            "threshold": self.threshold,
            "limits": self.limits.tolist(),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "SubtypeModel":
        floors = np.reshape(saved["floors"], (*[2] * len(PARTS), len(SUBTYPES)))
        return cls(
            unpack(saved["classifier"]),
            floors,
            saved["threshold"],
            np.array(saved.get("limits", cautions.NO_LIMITS)),
        )


def fully_measured(cohort: pd.DataFrame, hormone: homa2.Hormone, rules: Rules) -> pd.DataFrame:
    """The people of a user's cohort who would be scored with nothing inferred, with their HOMA2."""
    people = _usable(cohort.reindex(columns=cohort.columns.union(CONTEXT)), rules)[0]
    eligible = pd.isna(first_true(_refusals(people, rules), len(people)))
    return people[eligible & ~lacking(people, hormone).any(axis=1)].astype({"sex": object})


def _usable(people: pd.DataFrame, rules: Rules) -> tuple[pd.DataFrame, Flags]:
    """The people as `prepare` would have them before it imputes, with HOMA2; and remarks on what was done."""
    remarks = {text: people[text].to_numpy() for text in DERIVATIONS.values() if text in people}
    # As a category, sex is compared as text once and not at each use.
    people, set_aside = cleanse(with_columns(people, {"sex": people["sex"].astype("category")}), rules)
    remarks |= {f"value set aside: {cause}": rows for cause, rows in set_aside.items()}
    people = eligibility.with_diabetes(people, rules)
    remarks["age_at_diagnosis from age, as undiagnosed"] = eligibility.newly_found(people, rules)
    people = eligibility.with_onset_of_undiagnosed(people, rules)
    return with_homa2(with_homa2(people, "insulin"), "c_peptide"), remarks


def _refusals(people: pd.DataFrame, rules: Rules) -> Flags:
    """Each reason for having no subtype, in order, and whom it applies to."""
    minimum, too_young = (
        eligibility.minimum_age(rules, in_survey=False),
        ~eligibility.is_old_enough(people, rules),
    )
    child = "a child" if minimum <= ADULT else "too young"
    return {
        f"{child}: the subtypes are for people aged {minimum} or more": too_young & people["age"].notna(),
        f"may be {child}: needs age": too_young & people["age_at_diagnosis"].notna(),
        **{exclusion.reason: exclusion.rows for exclusion in eligibility.exclusions(people, rules)},
    }


def _homa2(people: pd.DataFrame, preferred: homa2.Hormone) -> dict[str, np.ndarray]:
    """HOMA2 from measured values only: by the model's hormone, or failing that by the other."""
    order = sorted(HORMONES, key=lambda hormone: hormone != preferred)
    pairs = [people[list(homa2.COLUMNS[hormone])].to_numpy(float).T for hormone in order]
    known = [~np.isnan(pair).any(axis=0) for pair in pairs]
    b, ir = np.where(known[0], *pairs)
    origin = first_true(dict(zip(order, known, strict=True)), len(people))
    return {"homa2_b": b, "homa2_s": 100 / ir, "homa2_ir": ir, "homa2_from": origin}
