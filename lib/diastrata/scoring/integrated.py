"""The centroid rule, integrated over whatever is missing and over the blood tests' day-to-day variation.

Transformed clinical variables are taken to be jointly normal, so any of them can be predicted from any
others. A gap takes evenly spread values from its conditional distribution, and a measured blood test from
its spread on retesting. A subtype's probability is the share of these points that lie nearest its centroid.
With nothing missing, the likeliest subtype is the centroid rule's own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from diastrata.clinical import homa2
from diastrata.clinical.measured import numbers, with_homa2, with_hormones
from diastrata.clinical.subtypes import five_columns
from diastrata.errors import NotApplicable
from diastrata.scoring.centroids import CentroidRule, Scaling
from diastrata.scoring.lattice import GLUCOSE, HBA1C, HORMONE, OFFSETS, TERMS, Lattice
from diastrata.scoring.variation import RETEST_CV
from diastrata.stats.gaussian import Gaussian, patterns

FEWEST_VALUES = 25
SEX = TERMS  # its position, after the terms that are integrated over
LOGGED = ("waist", "triglycerides", "hdl", "creatinine", "alt", "uric_acid")
YES_NO = ("diagnosed", "on_insulin", "on_pills")


def _log_hormone(level: np.ndarray, hormone: str) -> np.ndarray:
    """Values far outside HOMA2's range, such as those below detection, would only stretch the variance."""
    low, high = homa2.LIMITS[hormone]
    return np.log(np.clip(level, low / 2, high * 2) + OFFSETS[hormone])


def _terms(people: pd.DataFrame, hormone: homa2.Hormone) -> dict[str, np.ndarray]:
    """The jointly normal terms: six that are integrated over, sex, and others that only inform."""
    other = "insulin" if hormone == "c_peptide" else "c_peptide"
    names = ["age", "age_at_diagnosis", "bmi", "hba1c", "glucose", "sex", hormone, other, *LOGGED, *YES_NO]
    value = dict(zip(names, numbers(people, names).T, strict=True))
    return {
        hormone: _log_hormone(value[hormone], hormone),
        "glucose": np.log(value["glucose"]),
        "root_duration": np.sqrt(np.maximum(value["age"] - value["age_at_diagnosis"], 0)),
        "hba1c": np.log(value["hba1c"]),
        "bmi": np.log(value["bmi"]),
        "age": value["age"],
        "sex": value["sex"],
        other: _log_hormone(value[other], other),
        # Insulin rises with glucose until the beta cells fail, and then falls.
        "glucose_squared": np.log(value["glucose"] / 8) ** 2,
        "hba1c_squared": np.log(value["hba1c"] / 7) ** 2,
        "bmi_squared": np.log(value["bmi"] / 30) ** 2,
        **{name: np.log(value[name]) for name in LOGGED},
        **{name: value[name] for name in YES_NO},
    }


@dataclass(frozen=True)
class IntegratedRule:
    rule: CentroidRule
    terms: tuple[str, ...]
    joint: Gaussian
    retest: tuple[float, ...]  # coefficients of variation of the hormone, glucose and HbA1c

    @classmethod
    def fit(cls, people: pd.DataFrame, rule: CentroidRule) -> "IntegratedRule":
        """Needs no labels, and learns from people with gaps too."""
        if np.isfinite(numbers(people, ["age"])).sum() < FEWEST_VALUES:  # a table of the five variables alone
            people = people.assign(age=people["age_at_diagnosis"])
        terms = _terms(with_hormones(people), rule.hormone)
        scarce = [name for name, values in terms.items() if np.isfinite(values).sum() < FEWEST_VALUES]
        if vital := [name for name in list(terms)[: SEX + 1] if name in scarce]:
            raise NotApplicable(f"Fewer than {FEWEST_VALUES} people have a value of {', '.join(vital)}.")
        kept = tuple(name for name in terms if name not in scarce)
        retest = tuple(RETEST_CV[name] for name in (rule.hormone, "glucose", "hba1c"))
        return cls(rule, kept, Gaussian.fit(np.column_stack([terms[name] for name in kept])), retest)

    @property
    def hormone(self) -> homa2.Hormone:
        return self.rule.hormone

    @property
    def inputs(self) -> tuple[str, ...]:
        plain = (name for name in self.terms if name != "root_duration" and not name.endswith("_squared"))
        return tuple(dict.fromkeys([*five_columns(self.hormone), *plain]))

    def predict_proba(self, people: pd.DataFrame) -> np.ndarray:
        """Each subtype's probability, in the order of the rule's names."""
        people = with_homa2(with_hormones(people), self.hormone)
        five, terms = numbers(people, self.rule.columns), _terms(people, self.hormone)
        values = np.ascontiguousarray(np.array([terms[name] for name in self.terms]).T)
        male = values[:, SEX].copy()
        unknown = np.flatnonzero(np.isnan(male))
        for gaps, rows in patterns(np.isnan(values[unknown])):
            male[unknown[rows]] = self.joint.given(values[unknown[rows]], gaps)[0][:, SEX].clip(0.05, 0.95)
        probabilities = np.zeros((len(people), len(self.rule.names)))
        for sex, weight in enumerate((1 - male, male)):
            values[:, SEX] = sex
            rows = np.flatnonzero(weight > 0)
            shares = self._shares(five.take(rows, axis=0), values.take(rows, axis=0), sex)
            probabilities[rows] += weight[rows, None] * shares
        return probabilities

    @cached_property
    def _lattices(self) -> list[Lattice]:
        return [Lattice(self.rule, sex) for sex in (0, 1)]

    def _shares(self, five: np.ndarray, values: np.ndarray, sex: int) -> np.ndarray:
        expected, factor = self._spread(values)
        counts = np.empty((len(five), len(self.rule.names)))
        for _, rows in patterns(np.isnan(five[:, :2])):
            counts[rows] = self._lattices[sex].counts(
                *(a.take(rows, axis=0) for a in (five, expected, factor))
            )
        complete = ~np.isnan(five).any(axis=1)
        nearest = self.rule.nearest(five[complete], np.full(complete.sum(), sex))
        counts[complete] = _led_by(counts[complete], nearest)
        return counts / counts.sum(axis=1, keepdims=True)

    def _spread(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's integrated terms: their mean, and the Cholesky factor of their covariance."""
        shift, factor = np.empty((len(values), TERMS)), np.empty((len(values), TERMS, TERMS), np.float32)
        unknown = np.isnan(values)
        centred = np.where(unknown, 0, values - self.joint.mean)
        for gaps, rows in patterns(unknown):
            slopes, factor[rows] = self._regression(gaps)
            shift[rows] = centred.take(rows, axis=0) @ slopes
        expected = np.where(unknown[:, :TERMS], self.joint.mean[:TERMS] + shift, values[:, :TERMS])
        # A coefficient of variation is of the hormone itself, and the term is of the hormone plus an offset.
        factor[:, HORMONE, HORMONE] *= np.nan_to_num(
            1 - OFFSETS[self.hormone] / np.exp(values[:, HORMONE]), nan=1
        )
        return expected, factor

    def _regression(self, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For one pattern of gaps: the integrated terms' slopes on each term, and the factor of what is left."""
        if (pattern := gaps.tobytes()) not in self._regressions:
            unit_steps = self.joint.mean + np.eye(len(gaps))
            filled, residual = self.joint.given(unit_steps, gaps)
            retest = np.zeros(TERMS)
            retest[[HORMONE, GLUCOSE, HBA1C]] = self.retest
            variances = (retest * ~gaps[:TERMS]) ** 2 + 1e-12
            factor = np.linalg.cholesky(residual[:TERMS, :TERMS] + np.diag(variances))
            self._regressions[pattern] = (filled - self.joint.mean)[:, :TERMS], factor
        return self._regressions[pattern]

    @cached_property
    def _regressions(self) -> dict[bytes, tuple[np.ndarray, np.ndarray]]:
        return {}

    def to_dict(self) -> dict[str, Any]:
        rule = self.rule
        return {
            "hormone": rule.hormone,
            "names": list(rule.names),
            "centroids": rule.centroids.tolist(),
            "scaling": {name: np.nan_to_num(values).tolist() for name, values in vars(rule.scaling).items()},
            "terms": list(self.terms),
            "joint": {name: values.tolist() for name, values in vars(self.joint).items()},
            "retest": list(self.retest),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "IntegratedRule":
        scaling, joint = ({k: np.array(v) for k, v in saved[part].items()} for part in ("scaling", "joint"))
        rule = CentroidRule(
            saved["hormone"], Scaling(**scaling), np.array(saved["centroids"]), (*saved["names"],)
        )
        # A model of format 1 took measured values as exact, and its sets were calibrated so.
        return cls(rule, tuple(saved["terms"]), Gaussian(**joint), tuple(saved.get("retest", (0, 0, 0))))


def _led_by(counts: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """The counts, with the centroid that is nearest the measured values in the lead.

    Right at a boundary others can be a few points ahead. It then shares their points equally with them, and a
    tenth of a point settles the tie.
    """
    rows = np.arange(len(counts))
    level = counts >= counts[rows, nearest, None]
    counts = np.where(level, counts.mean(axis=1, where=level, keepdims=True), counts)
    counts[rows, nearest] += 0.1
    return counts
