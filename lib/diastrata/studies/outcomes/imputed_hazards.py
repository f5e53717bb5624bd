"""Hazard ratios for everyone, with the gaps behind their subtypes and in their covariates multiply imputed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from diastrata.clinical.measured import numbers, with_columns
from diastrata.stats.incidence import nelson_aalen
from diastrata.stats.multiple_imputation import imputations_needed, mice
from diastrata.stats.resampling import Resample, Row, Study, draws
from diastrata.studies.outcomes.assignments import Assignment
from diastrata.studies.outcomes.endpoints import AGE_AND_SEX
from diastrata.studies.outcomes.ratios import Comparison, pooled

# They tell of the hormone, and are often measured when it is not.
AUXILIARY = ("waist", "hdl", "glucose")
FEWEST_DONORS = 30
LEAST_KNOWN = 0.25  # a variable that fewer have is left to `andis`, which integrates over it
DURATION = ("diabetes_duration", "")
DATASETS_A_TASK = 5


@dataclass(frozen=True)
class Imputation:
    comparison: Comparison
    assignment: Assignment  # with the subtypes of those who have no gap
    people: pd.DataFrame  # the endpoint's, with what the assignment reads
    defining: list[str]  # the variables behind the subtype that can be imputed

    @classmethod
    def of(cls, comparison: Comparison, lead: Assignment, people: pd.DataFrame) -> "Imputation | None":
        """None if there is too little to impute from."""
        people = people.loc[comparison.endpoint.people.index]
        known = people[lead.columns].count()
        fewest = max(FEWEST_DONORS, LEAST_KNOWN * len(people)) if lead.is_published else FEWEST_DONORS
        defining = list(known.index[known >= min(fewest, len(people))])
        if not lead.is_published and defining != lead.columns:
            return None
        read = [*(lead.classifier.inputs if lead.classifier else ()), *defining, *AUXILIARY, "age", "sex"]
        settled = lead.labelled[["subtype"]].reindex(people.dropna(subset=defining).index).dropna()
        names = [name for name in dict.fromkeys(read) if name != "sex"]
        needed = pd.DataFrame(numbers(people, names), people.index, names)
        needed["sex"] = people["sex"].astype("category")
        return cls(comparison, replace(lead, labelled=settled), needed, defining)

    @property
    def has_gaps(self) -> bool:
        frames = (self.people[self.defining], self.comparison.endpoint.covariates)
        return any(frame.isna().any(axis=None) for frame in frames)

    def study(self, datasets: range, seed: int) -> Study:
        """These of the data sets, or one if there are no gaps. Each has the same seed whenever it is made."""
        key = {"labelling": self.assignment.labelling, **self.comparison.endpoint.key}
        plan, count = draws(datasets.stop, seed), len(datasets) if self.has_gaps else 1
        return Study(
            key,
            draws(count, seed),
            lambda draw: self.log_ratios(plan[datasets[draw.number]]),
            DATASETS_A_TASK,
        )

    def needed(self, fits: pd.DataFrame) -> int:
        """How many data sets it takes, given the fits to the first few."""
        key = self.comparison.endpoint.key
        ratios = pooled(fits[(fits["survey"] == key["survey"]) & (fits["outcome"] == key["outcome"])])
        if "estimate" not in ratios:
            return 0
        return imputations_needed(ratios["missing_information"].max(), ratios["datasets"].max())

    def log_ratios(self, draw: Resample) -> Iterator[Row]:
        """One data set: fill the gaps, assign subtypes anew, and fit."""
        people, covariates = self.completed(draw.seed)
        assignment = self.assignment
        if assignment.is_published:
            subtype = assignment.likeliest(people)
        else:
            subtype = pd.Series(assignment.rule.label(people), people.index)
        basic = covariates.columns.isin(AGE_AND_SEX, level="variable")
        for analysis, adjustment in {
            "imputed": covariates.loc[:, basic],
            "imputed_adjusted": covariates,
        }.items():
            for row in self.comparison.log_ratios(subtype, adjustment):
                yield {"analysis": analysis, "resample": draw.number, **row}

    @cached_property
    def _logged(self) -> list[str]:
        """The variables that are imputed as logarithms."""
        auxiliary = [name for name in AUXILIARY if self.people[name].count() >= FEWEST_DONORS]
        return list(dict.fromkeys([*self.defining, *auxiliary]))

    @cached_property
    def _follows(self) -> np.ndarray:
        """Whether each covariate is one of those, or is the duration and follows from the age at diagnosis."""
        has_duration = "age_at_diagnosis" in self._logged and self.people["age"].notna().any()
        columns = self.comparison.endpoint.covariates.columns
        return np.array([c[0] in self._logged or (has_duration and c == DURATION) for c in columns], bool)

    @cached_property
    def _incomplete(self) -> pd.DataFrame:
        """What MICE is given: those variables, the other covariates, and the outcome.

        The event and the Nelson-Aalen hazard are predictors (White and Royston 2009): without them the imputed
        values would be unrelated to survival, and would pull every hazard ratio towards 1.
        """
        endpoint = self.comparison.endpoint
        time, event, competing = (endpoint.people[name] for name in ("time", "event", "competing"))
        logged, others = np.log1p(self.people[self._logged]), endpoint.covariates.loc[:, ~self._follows]
        return pd.DataFrame(np.column_stack([logged, others, event, competing, nelson_aalen(time, event)]))

    def completed(self, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The people and their covariates, with the gaps filled by MICE."""
        filled, age = mice(self._incomplete, seed).to_numpy().T, self.people["age"].to_numpy()
        logged, others = np.split(filled, [len(self._logged)])
        drawn = dict(zip(self._logged, np.expm1(logged), strict=True))
        if "age_at_diagnosis" in drawn:
            drawn["age_at_diagnosis"] = np.fmin(drawn["age_at_diagnosis"], age)
        defining = {name: _filled(self.people[name].to_numpy(), drawn[name]) for name in self.defining}
        people = with_columns(self.people, defining)

        given = self.comparison.endpoint.covariates
        covariates = np.array(given, order="F")
        covariates[:, ~self._follows] = others[: (~self._follows).sum()].T
        for place in np.flatnonzero(self._follows):
            column = given.columns[place]
            value = age - people["age_at_diagnosis"].to_numpy() if column == DURATION else drawn[column[0]]
            covariates[:, place] = _filled(covariates[:, place], value)
        return people, pd.DataFrame(covariates, given.index, given.columns)


def _filled(values: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), drawn, values)
