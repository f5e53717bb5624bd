"""scikit-learn in the place of our kernels, so that a peer does the very same study."""

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import ElasticNetCV
from sklearn.svm import LinearSVC


def kmeans(points, k, seed, starts, weights=None):
    used = slice(None) if weights is None else weights > 0
    model = KMeans(k, n_init=starts, random_state=seed)
    model.fit(points[used], sample_weight=None if weights is None else weights[used])
    return SimpleNamespace(labels=model.predict(points), inertia=model.inertia_)


@dataclass
class Forest:
    model: object

    @classmethod
    def fit(cls, values, targets, trees, seed, max_samples=1, out_of_bag=False, **options):
        kind = RandomForestClassifier if targets.ndim == 1 else RandomForestRegressor
        model = kind(
            trees, random_state=seed, max_samples=float(max_samples), oob_score=out_of_bag, **options
        )
        return cls(model.fit(values, np.squeeze(targets)))

    importances = property(lambda self: self.model.feature_importances_)
    out_of_bag = property(lambda self: self.model.oob_decision_function_)

    def apply(self, values):
        return self.model.apply(values).T

    def predict(self, values):
        return getattr(self.model, "predict_proba", self.model.predict)(values).reshape(len(values), -1)


def elastic_net(X, y, tests, l1_ratios):
    folds = [(np.delete(np.arange(len(y)), test), test) for test in tests]
    return ElasticNetCV(l1_ratio=list(l1_ratios), cv=folds).fit(X, y).coef_


def linear_svm(X, y, cost):
    model = LinearSVC(C=cost, dual=False, tol=1e-3, class_weight="balanced").fit(X, y)
    return np.append(model.coef_, model.intercept_)


STAND_INS = {
    "cluster_evidence.kmeans": kmeans,
    "forests.Forest": Forest,
    "boruta.Forest": Forest,
    "vote.slopes_at_best_penalty": elastic_net,
    "vote.linear_svm": linear_svm,
}


@contextmanager
def standing_in():
    with ExitStack() as stack:
        for name, stand_in in STAND_INS.items():
            stack.enter_context(patch(f"diastrata.methods.{name}", stand_in))
        yield
