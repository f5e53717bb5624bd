"""Ordoñez-Guillen's input schemes, and the studies that validate classifiers of a labelling on each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid

from diastrata.clinical.subtypes import five_columns, in_order
from diastrata.estimators.catalogue import MODELS
from diastrata.estimators.knn import ResampledKnn, neighbour_counts
from diastrata.estimators.network import logits
from diastrata.estimators.svm import ResampledSvm
from diastrata.scoring.centroids import Scaling
from diastrata.stats import metrics
from diastrata.stats.resampling import Plan, Resample, Row, Study, cross_validation
from diastrata.studies.clustering import labelling
from diastrata.studies.clustering.settings import Labelling

THREE = ["age_at_diagnosis", "bmi", "hba1c"]
BASELINE = "baseline"
SCHEMES = {
    "S1": five_columns("c_peptide"),
    "S2": five_columns("insulin"),
    "S3": ["age_at_diagnosis", "bmi", "glucose", "homa2_b", "homa2_ir"],
    "S4": [*THREE, "glucose", "c_peptide"],
    "S5": [*THREE, "glucose", "insulin"],
    "S6": [*THREE, "homa1_b", "homa1_ir"],
    "S7": [*THREE, "mets_ir", "mets_vf"],
    BASELINE: THREE,
}
SVMS = ("svm_linear", "svm_polynomial", "svm_rbf")
NETWORKS = ("mlp", "snnn")
TUNING_FOLDS = 5
ROWS_IN_A_BATCH = 1_750_000  # people x resamples: a second or two of work


@dataclass(frozen=True)
class Problem:
    """One scheme's scaled inputs, for those people of one labelling who have them."""

    dataset: str
    scheme: str
    points: np.ndarray
    labels: np.ndarray
    classes: tuple[str, ...]
    scaling: Scaling
    tuned: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by model

    @classmethod
    def of(cls, dataset: str, scheme: str, people: pd.DataFrame, spec: Labelling, limit: int) -> "Problem":
        scaling, classes = labelling.scaling_of(people, SCHEMES[scheme], spec), in_order(people["subtype"])
        people = people.dropna(subset=SCHEMES[scheme]).head(limit)
        labels = pd.Index(classes).get_indexer(people["subtype"])
        return cls(
            dataset,
            scheme,
            labelling.scaled(people, SCHEMES[scheme], spec, scaling),
            labels,
            classes,
            scaling,
        )

    def key(self, validation: str, **more: Any) -> dict[str, Any]:
        return {"dataset": self.dataset, "features": self.scheme, "validation": validation, **more}

    def parameters(self, model: str) -> dict[str, Any]:
        """`knn_57` is the catalogue's `knn` with K = 57."""
        if model.startswith("knn"):
            return {"n_neighbors": int(model[4:] or neighbour_counts(len(self.labels))[3])}
        return dict(self.tuned.get(model, {}))

    def build(self, model: str, seed: int, **parameters: Any) -> Any:
        return MODELS["knn" if model.startswith("knn") else model].build(
            seed, **self.parameters(model) | parameters
        )

    def scored(self, model: str, resample: Resample, predicted: np.ndarray) -> Row:
        matrix = metrics.confusion(self.labels[resample.test], predicted, len(self.classes))
        return {"model": model, "confusion": matrix.ravel().tolist()}


def out_of_bag(problem: Problem, plan: Plan) -> Iterator[Study]:
    """Each SVM, the seven KNNs and the networks, judged on the rows that each bootstrap leaves out."""
    batch = max(1, ROWS_IN_A_BATCH // len(problem.labels))
    yield Study(problem.key("bootstrap", model="svm"), plan, partial(_svms, problem), batch, together=True)
    neighbours = partial(ResampledKnn, problem.points, problem.labels, neighbour_counts(len(problem.labels)))
    yield Study(problem.key("bootstrap", model="knn"), plan, partial(_knn, problem), 3 * batch, neighbours)
    networks = partial(_networks, problem, {model: problem.build(model, 0) for model in NETWORKS})
    yield Study(problem.key("bootstrap", model="network"), plan, networks, batch)


def _svms(problem: Problem, resamples: list[Resample]) -> Iterator[Row]:
    counts = np.array([resample.counts for resample in resamples])
    for model in SVMS:
        predictions = ResampledSvm(problem.points, problem.labels, problem.build(model, 0)).predict(counts)
        for resample, predicted in zip(resamples, predictions, strict=True):
            yield {"resample": resample.number, **problem.scored(model, resample, predicted[resample.test])}


def _knn(problem: Problem, knn: ResampledKnn, resample: Resample) -> Iterator[Row]:
    for k, predicted in zip(knn.ks, knn.out_of_bag(resample.counts), strict=True):
        yield problem.scored(f"knn_{k}", resample, predicted)


def _networks(problem: Problem, networks: Mapping[str, Any], resample: Resample) -> Iterator[Row]:
    left_out = problem.points.take(resample.test, axis=0).astype(np.float32)
    for model, network in networks.items():
        network.random_state = resample.seed
        layers = network.train(problem.points, problem.labels, resample.counts, len(problem.classes))
        yield problem.scored(model, resample, logits(layers, network.activation, left_out).argmax(axis=1))


def folds(problem: Problem, models: list[str], count: int, seed: int) -> Study:
    """Stratified cross-validation of catalogue models, with each class's AUROC and the mean ROC curve."""

    def fit(model: str, resample: Resample) -> Row:
        predicted, scores = _fit_predict(problem, problem.build(model, resample.seed), resample)
        truth = problem.labels[resample.test]
        each = [(truth == number, score) for number, score in enumerate(scores.T)]
        curves = [metrics.roc_curve(*pair) for pair in each if 0 < pair[0].sum() < len(truth)]
        extra = {
            "aurocs": [metrics.auroc(*pair) for pair in each],
            "roc": np.mean(curves, axis=0) if curves else None,
        }
        return {**problem.scored(model, resample, predicted), **extra}

    plan = cross_validation(problem.labels, count, seed)
    return Study(
        problem.key("cross_validation"), plan, lambda resample: [fit(m, resample) for m in models], count
    )


def grid_search(problem: Problem, seed: int) -> Iterator[Study]:
    plan = cross_validation(problem.labels, TUNING_FOLDS, seed)
    for model in (*SVMS, *NETWORKS):

        def fit(resample: Resample, model: str = model) -> Iterator[Row]:
            for number, parameters in enumerate(candidates(model)):
                predicted, _ = _fit_predict(
                    problem, problem.build(model, resample.seed, **parameters), resample
                )
                yield {"candidate": number, "accuracy": np.mean(predicted == problem.labels[resample.test])}

        yield Study(problem.key("tuning", model=model), plan, fit)


def candidates(model: str) -> list[dict[str, Any]]:
    return list(ParameterGrid(dict(MODELS[model].grid)))


def _fit_predict(problem: Problem, estimator: Any, resample: Resample) -> tuple[np.ndarray, np.ndarray]:
    """Predictions and class scores for the held-out rows. A class that training lacks scores zero."""
    seen, labels = np.unique(problem.labels[resample.train], return_inverse=True)
    estimator.fit(problem.points[resample.train], labels)
    points = problem.points[resample.test]
    own = (
        estimator.predict_proba(points)
        if hasattr(estimator, "predict_proba")
        else estimator.decision_function(points)
    )
    scores = np.zeros((len(points), len(problem.classes)))
    scores[:, seen] = own if own.ndim == 2 else np.column_stack([-own, own])
    return seen[estimator.predict(points)], scores
