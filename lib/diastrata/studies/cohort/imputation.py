"""Single imputation of body measures, blood tests and age at diagnosis, by two methods."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Protocol

import numpy as np
import pandas as pd

from diastrata.clinical import indices
from diastrata.clinical.dictionary import VARIABLES
from diastrata.stats.resampling import Resample, Row, Study, draws

BODY = ("weight", "height", "waist")
BLOOD = ("hba1c", "glucose", "insulin")
TARGETS = (*BODY, *BLOOD, "age_at_diagnosis")
AIDS = ("age", "bmi", "diagnosed", "on_insulin", "on_pills", "hdl", "triglycerides", "alt", "c_peptide")
COLUMNS = ("sex", *TARGETS, *AIDS)
FEWEST_TO_FIT = 30


def import_libraries() -> None:
    """Before fits run side by side: threads that import these at once can each find the other's half made."""
    for library in ("xgboost", "sklearn.ensemble", "sklearn.linear_model", "sklearn.neighbors"):
        import_module(library)


class Imputer(Protocol):
    def fill(self, people: pd.DataFrame) -> pd.DataFrame: ...


@dataclass(frozen=True)
class Boosted:
    """One XGBoost model for each variable, on whatever else is known of the person.

    Glucose and insulin go missing together, so a model that only ever saw one beside the other would fail
    where it is needed. Half of the training rows are therefore given the gaps of someone to be imputed.
    """

    models: dict[str, Any]

    ROWS = 25_000

    @classmethod
    def fit(cls, people: pd.DataFrame, seed: int) -> "Boosted":
        import xgboost

        random, models = np.random.default_rng(seed), {}
        settings = {"max_depth": 4, "eta": 0.25, "max_bin": 96, "min_child_weight": 10, "nthread": 1}
        for target in TARGETS:
            inputs, truth = _inputs(people, target), people[target].to_numpy(float)
            known = np.flatnonzero(~np.isnan(truth))[: cls.ROWS]
            if len(known) < FEWEST_TO_FIT:
                continue
            training, gaps = inputs[known], np.isnan(inputs[_reachable(people, target)])
            if len(gaps):
                hidden = gaps[random.integers(len(gaps), size=len(known))] & (
                    random.random((len(known), 1)) < 0.5
                )
                training[hidden] = np.nan
            data = xgboost.QuantileDMatrix(
                training, _forward(truth[known], people.iloc[known], target), max_bin=96
            )
            models[target] = xgboost.train(settings, data, 60)
        return cls(models)

    def fill(self, people: pd.DataFrame) -> pd.DataFrame:
        filled = people.copy()
        for target, model in self.models.items():
            if (wanted := _reachable(people, target)).any():
                guess = model.inplace_predict(_inputs(people[wanted], target)).astype(float)
                filled.loc[wanted, target] = _back(guess, people[wanted], target)
        return _consistent(filled, people)


def _reachable(people: pd.DataFrame, target: str) -> np.ndarray:
    """Lacks `target`, but has something close enough to it that a guess is more than an average."""
    related = [*BODY, "bmi"] if target in BODY else list(BLOOD)
    wanted = people[target].isna() & people["age"].notna() & people[related].notna().any(axis=1)
    return wanted.to_numpy()


def _inputs(people: pd.DataFrame, target: str) -> np.ndarray:
    # BMI is missing whenever weight or height is, and would give them away in training.
    left_out = {target, "bmi"} if target in BODY[:2] else {target}
    numbers = people[[name for name in (*TARGETS, *AIDS) if name not in left_out]].astype(np.float32)
    return np.column_stack([numbers, (people["sex"] == "male").to_numpy(np.float32)])


def _forward(values: np.ndarray, people: pd.DataFrame, target: str) -> np.ndarray:
    """Logarithms tame skew. Age at diagnosis is learnt as the time since."""
    if target == "age_at_diagnosis":
        return np.sqrt(np.fmax(people["age"].to_numpy(float) - values, 0))
    return np.log(values)


def _back(values: np.ndarray, people: pd.DataFrame, target: str) -> np.ndarray:
    return people["age"].to_numpy(float) - values**2 if target == "age_at_diagnosis" else np.exp(values)


# Ordoñez-Guillen's Appendix B: what is imputed, what must be known besides, and whether within sex.
STAGES = (
    (BODY, ("age",), True),
    (BODY[:2], ("age",), True),
    (("waist",), ("age", "weight", "height"), True),
    (BLOOD, ("age", "bmi"), True),
    (("age_at_diagnosis",), ("age", *BLOOD), False),
    (("age_at_diagnosis",), ("age", "hba1c"), False),
)


@dataclass(frozen=True)
class SixStages:
    """Each stage fills one gap with the median of Bayesian ridge, a tree, extra trees and nearest neighbours.

    Fully grown trees are hundreds of times the size of their data, so they are fitted where first needed.
    """

    sample: pd.DataFrame
    seed: int
    fitted: dict[tuple, list] = field(default_factory=dict)

    @classmethod
    def fit(cls, people: pd.DataFrame, seed: int) -> "SixStages":
        return cls(people, seed)

    def fill(self, people: pd.DataFrame) -> pd.DataFrame:
        filled = people.copy()
        for targets, given, by_sex in STAGES:
            for target in targets:
                inputs = [*given, *(name for name in targets if name != target)]
                for sex in ("female", "male") if by_sex else (None,):
                    wanted = filled[target].isna() & _complete(filled, inputs, sex)
                    if wanted.any() and (models := self._regressors(target, inputs, sex)):
                        values = filled.loc[wanted, inputs].to_numpy(float)
                        filled.loc[wanted, target] = np.median([m.predict(values) for m in models], axis=0)
            filled = _consistent(filled, people)
        return filled

    def _regressors(self, target: str, inputs: list[str], sex: str | None) -> list:
        from sklearn.ensemble import ExtraTreesRegressor
        from sklearn.linear_model import BayesianRidge
        from sklearn.neighbors import KNeighborsRegressor
        from sklearn.tree import DecisionTreeRegressor

        if (key := (target, *inputs, sex)) not in self.fitted:
            rows = self.sample[_complete(self.sample, [target, *inputs], sex)]
            models = [
                BayesianRidge(),
                DecisionTreeRegressor(max_features="sqrt", random_state=self.seed),
                ExtraTreesRegressor(10, random_state=self.seed),
                KNeighborsRegressor(15, weights="distance"),
            ]
            values, truth = rows[inputs].to_numpy(float), rows[target].to_numpy(float)
            self.fitted[key] = [model.fit(values, truth) for model in models if len(rows) >= FEWEST_TO_FIT]
        return self.fitted[key]


def _complete(people: pd.DataFrame, names: list[str], sex: str | None) -> pd.Series:
    return people[names].notna().all(axis=1) & (people["sex"] == sex if sex else True)


def _consistent(filled: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    """Guesses are kept possible, nobody is diagnosed in the future, and BMI follows weight and height."""
    guessed = {name: filled[name].clip(*VARIABLES[name].plausible or ()) for name in TARGETS}
    guessed["age_at_diagnosis"] = guessed["age_at_diagnosis"].clip(upper=people["age"])
    filled = filled.assign(**{name: people[name].fillna(values) for name, values in guessed.items()})
    return filled.assign(bmi=filled["bmi"].fillna(indices.bmi(filled)))


METHODS: dict[str, Any] = {"boosted": Boosted, "six_stages": SixStages}


def masked_errors(people: pd.DataFrame, seed: int) -> Iterator[Study]:
    """For each method: hide one known value in a fifth of the people, impute, and compare.

    Values are hidden only where both methods can fill them: among people who have the rest of their group.
    """
    for name, method in METHODS.items():

        def fit(resample: Resample, method: Any = method) -> Iterator[Row]:
            masked, hidden = _masked(people, np.random.default_rng(resample.seed))
            filled = method.fit(masked, resample.seed).fill(masked[hidden >= 0])
            for number, target in enumerate(TARGETS):
                errors = (filled[target] - people[target][hidden == number]).dropna()
                if len(errors) >= FEWEST_TO_FIT:
                    yield {
                        "features": target,
                        "metric": "mean_absolute_error",
                        "estimate": errors.abs().mean(),
                    }
                    yield {"features": target, "metric": "rmse", "estimate": np.sqrt((errors**2).mean())}

        yield Study({"model": name, "validation": "masked"}, draws(1, seed), fit)


def _masked(people: pd.DataFrame, random: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    hidden = random.integers(5 * len(TARGETS), size=len(people))
    masked = people.copy()
    for number, target in enumerate(TARGETS):
        group = BODY if target in BODY else (*BLOOD, "bmi") if target in BLOOD else ("hba1c", target)
        hidden[(hidden == number) & ~_complete(people, ["age", "sex", *group], None)] = -1
        masked.loc[hidden == number, [target, "bmi"] if target in BODY[:2] else target] = np.nan
    return masked, np.where(hidden < len(TARGETS), hidden, -1)
