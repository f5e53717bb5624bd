"""Selectors by classifiers under cross-validation (Howlader et al. 2022)."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from scipy.special import expit
from sklearn.model_selection import ParameterGrid

from diastrata.estimators import selectors
from diastrata.estimators.binary import BinaryClassifier, BoostedClassifier
from diastrata.estimators.catalogue import MODELS, Model
from diastrata.stats import friedman, metrics
from diastrata.stats.predictors import CasesAndControls, FillAndScale, Term, matrix, terms
from diastrata.stats.resampling import Plan, Resample, Row, Study, cross_validation

MEASURES = ("accuracy", "kappa", "auroc", "sensitivity", "specificity", "log_loss")
SUMMARIES = ("min", "median", "mean", "max")
PAIR = ["selector", "classifier"]
CHOSEN = "chosen_in_fold"
Grid = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class ComparisonParameters:
    selectors: Sequence[str]
    classifiers: Sequence[str]
    grids: Mapping[str, Grid]  # in place of the catalogue's
    features_kept: int
    inside_folds: bool  # if not, select on all rows and tune on the folds that give the score
    inner_folds: int
    tune_by: str


def study(people: CasesAndControls, plan: Plan, parameters: ComparisonParameters) -> Study:
    columns = list(terms(people.predictors))
    fit = partial(
        _fold, matrix(people.predictors, columns), people.outcome, people.groups, columns, parameters
    )
    return Study({"dataset": people.name}, plan, fit, batch=1)


def _fold(
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    columns: list[Term],
    parameters: ComparisonParameters,
    fold: Resample,
) -> Iterator[Row]:
    seen = fold.train if parameters.inside_folds else np.arange(len(y))
    X = FillAndScale.of(X[seen])(X)
    training = selectors.TrainingSet(X[seen], y[seen])
    inner = cross_validation(y[fold.train], parameters.inner_folds, fold.seed, groups=groups[fold.train])
    inner_splits = [(fold.train[split.train], fold.train[split.test]) for split in inner]

    @cache  # selectors often agree
    def results(subset: tuple[int, ...], classifier: str) -> list[dict[str, Any]]:
        model, inputs = MODELS[classifier], X[:, subset]
        candidates = list(ParameterGrid(dict(parameters.grids.get(classifier, model.grid))))

        def held_out(train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
            return probabilities(model, candidates, fold.seed, inputs[train], y[train], inputs[test])

        merit = np.nan
        if parameters.inside_folds:
            truth = np.concatenate([y[test] for _, test in inner_splits])
            pooled = np.hstack([held_out(*split) for split in inner_splits])
            merits = [
                higher_is_better(parameters.tune_by) * metrics.binary(truth, p)[parameters.tune_by]
                for p in pooled
            ]
            merit, candidates = max(merits), [candidates[np.argmax(merits)]]
        return [
            {"tuning": json.dumps(candidate), "inner_merit": merit, **metrics.binary(y[fold.test], p)}
            for candidate, p in zip(candidates, held_out(fold.train, fold.test), strict=True)
        ]

    for selector in parameters.selectors:
        subset = tuple(sorted(getattr(selectors, selector)(training, parameters.features_kept)))
        features = [columns[j].name for j in subset]
        for classifier in parameters.classifiers:
            for row in results(subset, classifier):
                yield {"selector": selector, "classifier": classifier, "features": features, **row}


def probabilities(
    model: Model,
    candidates: Sequence[Mapping[str, Any]],
    seed: int,
    X: np.ndarray,
    y: np.ndarray,
    new: np.ndarray,
) -> list[np.ndarray]:
    """The `new` rows' probabilities under each candidate. Boosted candidates share their longest fit."""
    boosted: dict[str, BoostedClassifier] = {}
    answers = {}
    with sklearn.config_context(assume_finite=True), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a grid's extremes may not converge; their scores show it
        for number, candidate in sorted(
            enumerate(candidates), key=lambda item: -item[1].get("n_estimators", 0)
        ):
            family = repr({**candidate, "n_estimators": None})
            if family in boosted:
                answers[number] = expit(boosted[family].log_odds_after(new, candidate["n_estimators"]))
                continue
            fitted = model.build(seed, **candidate)
            if isinstance(fitted, BinaryClassifier):
                answers[number] = expit(fitted.fit_unchecked(X, y).log_odds(new))
            else:
                answers[number] = fitted.fit(X, y).predict_proba(new)[:, 1]
            if isinstance(fitted, BoostedClassifier) and "n_estimators" in candidate:
                boosted[family] = fitted
    return [answers[number] for number in range(len(candidates))]


def higher_is_better(measure: str) -> int:
    return -1 if measure == "log_loss" else 1


def tuned(rows: pd.DataFrame, parameters: ComparisonParameters) -> pd.DataFrame:
    """A row for each fold and pair of selector and classifier.

    With tuning inside the folds there is one more pair, CHOSEN: whichever did best within each fold's
    training rows. Unlike the best pair's, its score does not profit from the choice.
    """
    if parameters.inside_folds:
        winners = rows.loc[rows.groupby("resample")["inner_merit"].idxmax()]
        pairs = winners[[*PAIR, "tuning"]].agg(" ".join, axis=1)
        return pd.concat(
            [rows, winners.assign(selector=CHOSEN, classifier=CHOSEN, tuning=pairs)], ignore_index=True
        )
    means = rows.groupby([*PAIR, "tuning"], sort=False)[parameters.tune_by].mean() * higher_is_better(
        parameters.tune_by
    )
    best = means.groupby(PAIR, sort=False).idxmax()
    return rows[pd.MultiIndex.from_frame(rows[[*PAIR, "tuning"]]).isin(list(best))]


def distinct_subsets(folds: pd.DataFrame) -> pd.DataFrame:
    """The pairs' rows, less those of a selector that in every fold repeats an earlier one."""
    folds = folds[folds["selector"] != CHOSEN]
    picks = folds.sort_values("resample", kind="stable").groupby("selector", sort=False)["features"]
    return folds[
        folds["selector"].isin(
            picks.agg(lambda picked: repr(list(map(list, picked)))).drop_duplicates().index
        )
    ]


def spread(folds: pd.DataFrame) -> pd.DataFrame:
    """Each pair's SUMMARIES over folds, under a column for each measure."""
    return folds.groupby(PAIR, sort=False)[list(MEASURES)].agg(list(SUMMARIES))


def ranking(folds: pd.DataFrame, blocks: str, test: str) -> pd.DataFrame:
    """Each classifier's rank and its test against the best, on scores averaged over subsets.

    Blocks are the `folds`, ranked by AUROC, or as in the paper the six `measures`, each the average of
    its four summaries. The `test` is "paired_t" or "friedman"; measures allow only Friedman's.
    """
    folds = distinct_subsets(folds)
    if blocks == "folds":
        scores = folds.pivot_table("auroc", "resample", "classifier").dropna()
    else:
        averages = spread(folds).groupby("classifier").mean().T.groupby(level=0).mean()
        scores = averages.mul(averages.index.map(higher_is_better), axis=0)
    if min(scores.shape) < 2:
        return pd.DataFrame()
    ranks = friedman.mean_ranks(scores)
    if blocks == "folds" and test == "paired_t":
        tested = friedman.paired_against_the_best(scores).assign(test=test)
    else:
        tested = friedman.against_the_best(ranks, len(scores)).assign(test="friedman")
    overall = friedman.friedman(ranks, len(scores))
    return tested.assign(blocks=blocks, position=range(len(tested)), **overall).reset_index()
